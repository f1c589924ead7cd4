/* Reports of usage, prices and budgets. */
#include "common/calendar.h"
#include "common/log.h"
#include "common/periods.h"
#include "common/units.h"
#include "metasched/api/amount.h"
#include "metasched/api/handlers.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/money.h"
#include "metasched/store/usage_report.h"

enum { DAYS_MAX = 3660, DAY_MS = 24 * 3600 * 1000 };

struct report_form {
    GTimeZone *zone;
    unsigned by; /* as in struct usage_query */
    enum period period;
    int64_t from;
    int64_t to;
};

static bool read_by(const char *list, struct report_form *form, GError **error)
{
    g_auto(GStrv) words = g_strsplit(list ? list : dimension_names[BY_USER], ",", -1);

    for (char **word = words; *word; word++) {
        const int dimension = enum_from_name(dimension_names, g_strstrip(*word));
        const enum period period = enum_from_name(period_names, *word);

        if (dimension >= 0) {
            form->by |= 1U << dimension;
        } else if (period != PERIOD_NONE && form->period == PERIOD_NONE) {
            form->period = period;
        } else {
            error_set(error, ERR_INVALID_INPUT, _("cannot report by \"%.100s\""), list);
            error_hint(error, _("Choose among user, account, site and home, and at most one of "
                                "day, month and year."));
            return false;
        }
    }
    return true;
}

/* It ends with today and not now, since whole days are quicker to sum. */
static bool read_range(const struct call *call, struct report_form *form, GError **error)
{
    const char *from = query_text(call, "from"), *to = query_text(call, "to");

    form->to = period_end(PERIOD_DAY, time_now(), form->zone);
    if (to && !parse_bound(to, BOUND_TO, form->zone, &form->to, error))
        return false;
    form->from = period_start(PERIOD_MONTH, form->to - 1, form->zone);
    if (from && !parse_bound(from, BOUND_FROM, form->zone, &form->from, error))
        return false;
    if (form->from >= form->to)
        return fail(error, ERR_INVALID_INPUT, _("the report must begin before it ends"));
    if (form->period != PERIOD_NONE && form->to - form->from > (int64_t)DAYS_MAX * DAY_MS)
        return fail(error, ERR_TOO_LARGE, _("a report by period can span at most %d days"),
                    DAYS_MAX);
    return true;
}

static json_t *list_by(const struct report_form *form)
{
    json_t *names = json_array();

    if (form->period != PERIOD_NONE)
        json_array_append_new(names, json_string(period_names[form->period]));
    for (enum dimension i = 0; i < DIMENSION_COUNT; i++)
        if (form->by >> i & 1)
            json_array_append_new(names, json_string(dimension_names[i]));
    return names;
}

/* Leaves the row with the dimensions that were asked for, and its period's name. */
static void label_row(json_t *row, const struct report_form *form, const json_t *edges)
{
    for (enum dimension i = 0; i < DIMENSION_COUNT; i++)
        if (!(form->by >> i & 1))
            json_object_del(row, dimension_names[i]);
    if (form->period == PERIOD_NONE) {
        json_object_del(row, "period");
        return;
    }
    const json_t *start = json_array_get(edges, json_get_int(row, "period") - 1);
    g_autofree char *label = period_label(form->period, json_integer_value(start), form->zone);

    json_object_set_new(row, "period", json_string(label));
}

static json_t *currency_of(const struct tunables *settings)
{
    return json_from_text(*settings->accounting.currency ? settings->accounting.currency : NULL);
}

static json_t *make_report(const struct call *call, const struct report_form *form, GError **error)
{
    g_autoptr(json_t) edges = period_edges(form->period, form->from, form->to, form->zone);
    const struct usage_query query = {edges,
                                      form->by,
                                      call->caller.is_operator ? 0 : call->caller.id,
                                      query_text(call, "user"),
                                      query_text(call, "account"),
                                      query_text(call, "site")};
    g_autoptr(json_t) rows = usage_report(call->store, &query, error);

    if (!rows)
        return NULL;
    json_t *total = json_incref(json_array_get(rows, 0));

    json_array_remove(rows, 0);
    label_row(total, &(struct report_form){.period = PERIOD_NONE}, edges);
    for (size_t i = 0; i < json_array_size(rows); i++)
        label_row(json_array_get(rows, i), form, edges);
    return json_pack("{s:o, s:o, s:s, s:o, s:O, s:o}", "from", json_from_time(form->from), "to",
                     json_from_time(form->to), "zone", g_time_zone_get_identifier(form->zone), "by",
                     list_by(form), "usage", rows, "total", total);
}

bool show_usage(struct call *call, GError **error)
{
    const char *user = query_text(call, "user"), *zone_name = query_text(call, "zone");
    struct tunables settings;

    if (user && !call->caller.is_operator && !g_str_equal(user, call->caller.name))
        return fail(error, ERR_FORBIDDEN, _("only operators may see other users' usage"));
    if (!live_settings_load(call->store, &settings, error))
        return false;
    g_autoptr(GTimeZone) zone = zone_find(zone_name ? zone_name : settings.accounting.zone, error);
    struct report_form form = {zone, .period = PERIOD_NONE};
    json_t *report =
        zone && read_by(query_text(call, "by"), &form, error) && read_range(call, &form, error)
            ? make_report(call, &form, error)
            : NULL;

    json_object_set_new(report, "currency", currency_of(&settings));
    return reply(call, report);
}

/* Takes `list`. */
static bool reply_with_currency(struct call *call, const char *field, json_t *list, GError **error)
{
    g_autoptr(json_t) items = list;
    struct tunables settings;

    return items && live_settings_load(call->store, &settings, error) &&
           reply(call, json_pack("{s:O, s:o}", field, items, "currency", currency_of(&settings)));
}

bool list_budgets(struct call *call, GError **error)
{
    return reply_with_currency(call, "budgets", budgets_list(call->store, &call->caller, error),
                               error);
}

bool list_prices(struct call *call, GError **error)
{
    return reply_with_currency(call, "prices", prices_list(call->store, &call->caller, error),
                               error);
}

static bool save_price(struct call *call, const struct price *price, GError **error)
{
    if (!price_set(call->store, price, error))
        return false;
    log_info(NULL, price->site, "%s changed a price for %s", call->caller.name,
             price->account ? price->account : "all accounts");
    return list_prices(call, error);
}

static const char *read_rate(struct reader *in, const char *field)
{
    const char *amount = read_amount(in, field);

    if (amount && !*amount)
        reader_reject(in, field, _("must not be empty"));
    return amount;
}

bool set_price(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    struct price price;

    price.account = reader_text(&in, "account", NAME_MAX_LENGTH);
    price.site = reader_text(&in, "site", NAME_MAX_LENGTH);
    price.cpu_hour = read_rate(&in, "cpu_hour");
    price.gpu_hour = read_rate(&in, "gpu_hour");
    if (!price.gpu_hour)
        reader_require(&in, "cpu_hour");
    return reader_end(&in, UNKNOWN_REFUSED) && save_price(call, &price, error);
}

bool remove_price(struct call *call, GError **error)
{
    return save_price(call, &(struct price){query_text(call, "account"), query_text(call, "site")},
                      error);
}
