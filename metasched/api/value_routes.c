/* User value: its criteria, imported scores, and what they come to. */
#include "common/csv.h"
#include "common/log.h"
#include "metasched/api/handlers.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/user_value.h"
#include "metasched/value/criteria.h"
#include "metasched/value/scores.h"

#include <math.h>

static json_t *describe_users(const json_t *users, double weight)
{
    json_t *list = json_array();
    json_t *user;
    size_t index;

    json_array_foreach (users, index, user) {
        const double value = json_number_value(json_object_get(user, "value"));
        json_t *measures = json_object_get(user, "measures");

        /* PostgreSQL writes whole numbers without a point. */
        for (void *at = json_object_iter(measures); at; at = json_object_iter_next(measures, at))
            json_object_iter_set_new(measures, at,
                                     json_real(json_number_value(json_object_iter_value(at))));
        json_object_set_new(user, "favour", json_real(pow(1 + weight, value)));
        json_array_append(list, user);
    }
    return list;
}

static bool reply_appraisal(struct call *call, json_t *criteria, GError **error)
{
    struct tunables settings;
    g_autoptr(json_t) users = criteria && live_settings_load(call->store, &settings, error)
                                  ? users_appraise(call->store, criteria, &settings, error)
                                  : NULL;

    return users &&
           reply(call, json_pack("{s:f, s:O, s:o}", "weight", settings.value_weight, "criteria",
                                 criteria, "users", describe_users(users, settings.value_weight)));
}

bool show_value(struct call *call, GError **error)
{
    g_autoptr(json_t) criteria = criteria_load(call->store, error);

    return reply_appraisal(call, criteria, error);
}

static const char *read_csv(const struct call *call, bool *dry_run, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "csv");
    const char *csv = reader_text(&in, "csv", CSV_MAX_BYTES);

    *dry_run = reader_bool(&in, "dry_run", false);
    return reader_end(&in, UNKNOWN_REFUSED) ? csv : NULL;
}

bool set_criteria(struct call *call, GError **error)
{
    bool dry_run;
    const char *csv = read_csv(call, &dry_run, error);
    g_autoptr(json_t) criteria = csv ? criteria_read(csv, error) : NULL;

    if (!criteria || (!dry_run && !criteria_save(call->store, criteria, error)))
        return false;
    if (!dry_run)
        log_info(NULL, NULL, "%s set the criteria of user value", call->caller.name);
    return reply_appraisal(call, criteria, error);
}

bool import_scores(struct call *call, GError **error)
{
    bool dry_run;
    const char *csv = read_csv(call, &dry_run, error);
    g_autoptr(json_t) criteria = csv ? criteria_load(call->store, error) : NULL;
    g_autoptr(json_t) known = criteria ? score_holders_load(call->store, error) : NULL;
    g_autoptr(json_t) sheet = known ? scores_read(csv, criteria, known, error) : NULL;

    if (!sheet || (!dry_run && !scores_save(call->store, sheet, error)))
        return false;
    if (!dry_run)
        log_info(NULL, NULL, "%s imported scores for user value", call->caller.name);
    return reply(call, g_steal_pointer(&sheet));
}
