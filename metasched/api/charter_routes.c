/* Accounts, queues, licences and the share tree. */
#include "common/log.h"
#include "common/request.h"
#include "common/units.h"
#include "metasched/api/amount.h"
#include "metasched/api/ask.h"
#include "metasched/api/handlers.h"
#include "metasched/api/routes.h"
#include "metasched/store/licences.h"
#include "metasched/store/money.h"
#include "metasched/store/queues.h"

enum { TIER_MAX = 1000 };

/* From the body for a new one, and else from the path. */
static const char *read_name(const struct call *call, struct reader *in, enum saving saving)
{
    if (saving == SAVE_EXISTING)
        return call->parameter;
    reader_require(in, "name");
    return reader_text(in, "name", SIZE_MAX);
}

static bool end_reading(struct reader *in, const char *name, enum saving saving, GError **error)
{
    return reader_end(in, UNKNOWN_REFUSED) &&
           (saving == SAVE_EXISTING || text_check_name(name, error));
}

static bool reply_saved(struct call *call, const char *name, json_t *found, GError **error)
{
    g_autoptr(json_t) list = found;

    log_info(NULL, NULL, "%s: %s %s: %s", call->caller.name, call->route->method, call->route->path,
             name);
    if (list && json_array_size(list) == 0)
        return fail(error, ERR_NOT_FOUND, _("\"%s\" has just been removed"), name);
    return reply(call, json_incref(json_array_get(list, 0)));
}

static bool reply_removed(struct call *call)
{
    log_info(NULL, NULL, "%s: DELETE %s: %s", call->caller.name, call->route->path,
             call->parameter);
    return reply_done(call);
}

static bool save_account(struct call *call, enum saving saving, GError **error)
{
    static const char *const periods[] = {"total", "month", "year", NULL};
    struct reader in = reader_begin(call->json, error);
    const char *name = read_name(call, &in, saving);
    const int period = reader_enum(&in, "budget_period", periods, -1);
    struct account_change change;

    change.parent = reader_text(&in, "parent", NAME_MAX_LENGTH);
    change.shares = reader_int(&in, "shares", 1, SHARES_MAX, 0);
    change.description = reader_text(&in, "description", DESCRIPTION_MAX_BYTES);
    change.home_site = reader_text(&in, "home_site", NAME_MAX_LENGTH);
    change.budget = read_amount(&in, "budget");
    change.budget_period = period < 0 ? NULL : periods[period];
    return end_reading(&in, name, saving, error) &&
           account_save(call->store, saving, name, &change, error) &&
           (!(change.budget || change.budget_period) || budgets_review(call->store, error)) &&
           reply_saved(call, name, accounts_list(call->store, name, error), error);
}

bool list_accounts(struct call *call, GError **error)
{
    return reply_field(call, "accounts", accounts_list(call->store, NULL, error));
}

bool add_account(struct call *call, GError **error)
{
    return save_account(call, SAVE_NEW, error);
}

bool change_account(struct call *call, GError **error)
{
    return save_account(call, SAVE_EXISTING, error);
}

bool remove_account(struct call *call, GError **error)
{
    return account_remove(call->store, call->parameter, error) && reply_removed(call);
}

static void read_queue_numbers(struct reader *in, json_t *fields)
{
    static const struct {
        const char *field;
        int64_t max;
    } numbers[] = {
        {"default_cpus", REQUEST_MAX_CPUS},
        {"default_time_s", DURATION_MAX_S},
        {"default_memory_mib_per_cpu", SIZE_MAX_MIB},
        {"max_cpus", INT32_MAX},
        {"max_gpus", INT32_MAX},
        {"max_memory_mib", SIZE_MAX_MIB},
        {"max_time_s", DURATION_MAX_S},
        {"user_max_jobs", INT32_MAX},
        {"user_max_cpus", INT32_MAX},
        {"user_max_gpus", INT32_MAX},
        {"account_max_jobs", INT32_MAX},
        {"account_max_cpus", INT32_MAX},
        {"account_max_gpus", INT32_MAX},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        const int64_t number = reader_int(in, numbers[i].field, 0, numbers[i].max, -1);

        if (number >= 0)
            json_object_set_new(fields, numbers[i].field, json_from_count(number));
    }
}

static json_t *read_queue(struct reader *in)
{
    static const char *const checked[] = {"tier",    "restricted", "preempt",
                                          "borrows", "sites",      "default"};
    const char *description = reader_text(in, "description", DESCRIPTION_MAX_BYTES);
    json_t *fields = json_object();

    if (description)
        json_object_set_new(fields, "description",
                            json_from_text(*description ? description : NULL));
    reader_int(in, "tier", -TIER_MAX, TIER_MAX, 0);
    reader_bool(in, "restricted", false);
    reader_bool(in, "borrows", false);
    reader_enum(in, "preempt", (const char *const[]){"requeue", "suspend", NULL}, 0);
    g_strfreev(reader_strings(in, "sites", REQUEST_MAX_SITES, NAME_MAX_LENGTH));
    if (!reader_bool(in, "default", true))
        reader_reject(in, "default", _("can only be given to another queue"));
    for (size_t i = 0; i < G_N_ELEMENTS(checked); i++)
        if (reader_any(in, checked[i]))
            json_object_set(fields, checked[i], reader_any(in, checked[i]));
    read_queue_numbers(in, fields);
    return fields;
}

static bool save_queue(struct call *call, enum saving saving, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const char *name = read_name(call, &in, saving);
    g_autoptr(json_t) fields = read_queue(&in);

    return end_reading(&in, name, saving, error) &&
           queue_save(call->store, saving, name, fields, error) &&
           reply_saved(call, name, queues_list(call->store, name, error), error);
}

bool list_queues(struct call *call, GError **error)
{
    return reply_field(call, "queues", queues_list(call->store, NULL, error));
}

bool add_queue(struct call *call, GError **error)
{
    return save_queue(call, SAVE_NEW, error);
}

bool change_queue(struct call *call, GError **error)
{
    return save_queue(call, SAVE_EXISTING, error);
}

bool remove_queue(struct call *call, GError **error)
{
    return queue_retire(call->store, call->parameter, error) && reply_removed(call);
}

static bool save_licence(struct call *call, enum saving saving, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const char *given = read_name(call, &in, saving);
    const char *description = reader_text(&in, "description", DESCRIPTION_MAX_BYTES);
    const int64_t total = reader_int(&in, "total", 0, LICENCE_MAX_COUNT, -1);

    g_strfreev(reader_strings(&in, "sites", REQUEST_MAX_SITES, NAME_MAX_LENGTH));
    if (saving == SAVE_NEW)
        reader_require(&in, "total");
    if (!end_reading(&in, given, saving, error))
        return false;
    g_autofree char *name = g_ascii_strdown(given, -1);
    g_autoptr(json_t) fields =
        json_pack("{s:o*, s:O*, s:o*}", "total", total >= 0 ? json_integer(total) : NULL, "sites",
                  reader_any(&in, "sites"), "description",
                  description ? json_from_text(*description ? description : NULL) : NULL);

    return licence_save(call->store, saving, name, fields, error) &&
           reply_saved(call, name, licences_list(call->store, name, error), error);
}

bool list_licences(struct call *call, GError **error)
{
    return reply_field(call, "licences", licences_list(call->store, NULL, error));
}

bool add_licence(struct call *call, GError **error)
{
    return save_licence(call, SAVE_NEW, error);
}

bool change_licence(struct call *call, GError **error)
{
    return save_licence(call, SAVE_EXISTING, error);
}

bool remove_licence(struct call *call, GError **error)
{
    g_autofree char *name = g_ascii_strdown(call->parameter, -1);

    return licence_remove(call->store, name, error) && reply_removed(call);
}

bool show_shares(struct call *call, GError **error)
{
    json_t *answer;
    const enum asking asking = ask_firmly(call, json_pack("{s:b}", "shares", true), &answer, error);

    return asking == ASK_PARKED || reply(call, answer);
}
