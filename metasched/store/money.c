/* What a budget has spent is always summed from the usage, so no counter can drift. */
#include "metasched/store/money.h"

#include "common/calendar.h"
#include "common/periods.h"
#include "common/units.h"
#include "metasched/store/charter.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"
#include "metasched/store/posting.h"
#include "metasched/store/sql.h"

/* The accounts that the user $1 may charge, and those above them. */
#define OPEN_TO_USER                                                                               \
    "(SELECT above.id FROM (SELECT account_id FROM members WHERE id = $1 UNION SELECT target_id"   \
    " FROM grants WHERE user_id = $1 AND kind = 'account') own, accounts_above(account_id) above)"

bool price_set(struct store *store, const struct price *price, GError **error)
{
    struct member site = {0};
    int64_t account = NO_ACCOUNT;

    if ((price->account &&
         !charter_find(store, CHARTER_ACCOUNT, price->account, &account, error)) ||
        (price->site && !member_find(store, MEMBER_SITE, price->site, &site, error)))
        return false;
    g_autoptr(json_t) added = sql_row(
        store, error,
        "INSERT INTO prices (account_id, site_id, cpu_hour, gpu_hour)"
        " SELECT $1, $2, CASE WHEN stands THEN coalesce($3, cpu_hour, 0) END,"
        " CASE WHEN stands THEN coalesce($4, gpu_hour, 0) END"
        " FROM (SELECT coalesce($3::numeric, $4::numeric) IS NOT NULL AS stands) wish"
        " LEFT JOIN (SELECT * FROM prices WHERE account_id = $1::bigint AND site_id = $2::bigint"
        "  ORDER BY since DESC LIMIT 1) old ON true"
        " WHERE stands OR cpu_hour IS NOT NULL RETURNING since",
        "iiss", account, site.id, price->cpu_hour, price->gpu_hour);

    if (!json_is_null(added))
        return added != NULL;
    error_set(error, ERR_NOT_FOUND, _("there is no such price"));
    error_hint(error, _("\"grid prices\" lists them."));
    return false;
}

json_t *prices_list(struct store *store, const struct member *viewer, GError **error)
{
    return sql_rows(
        store, error,
        "SELECT a.name AS account, s.name AS site, cpu_hour, gpu_hour, since"
        " FROM (SELECT DISTINCT ON (account_id, site_id) * FROM prices"
        "  ORDER BY account_id, site_id, since DESC) p"
        " LEFT JOIN accounts a ON a.id = p.account_id LEFT JOIN members s ON s.id = site_id"
        " WHERE cpu_hour IS NOT NULL AND a.removed_at IS NULL AND s.removed_at IS NULL"
        " AND ($2 OR p.account_id = 0 OR p.account_id IN " OPEN_TO_USER ")"
        " ORDER BY a.name COLLATE \"C\" NULLS FIRST, s.name COLLATE \"C\" NULLS FIRST",
        "ib", viewer->id, viewer->is_operator);
}

/* Its periods 1 to 3 are the earlier years, this year's earlier months, and this month. */
static json_t *find_edges(struct store *store, GError **error)
{
    struct tunables settings;
    g_autoptr(GTimeZone) zone = live_settings_load(store, &settings, error)
                                    ? zone_find(settings.accounting.zone, error)
                                    : NULL;
    const int64_t now = time_now();

    return zone ? json_pack("[i, I, I, I, I]", 0, (json_int_t)period_start(PERIOD_YEAR, now, zone),
                            (json_int_t)period_start(PERIOD_MONTH, now, zone),
                            (json_int_t)period_end(PERIOD_MONTH, now, zone),
                            (json_int_t)period_end(PERIOD_YEAR, now, zone))
                : NULL;
}

json_t *budgets_list(struct store *store, const struct member *viewer, GError **error)
{
    g_autoptr(json_t) edges = find_edges(store, error);
    owned(transaction) transaction = edges ? transaction_begin_snapshot(store, error) : NULL;

    if (!transaction || !sql_script(store, PLAN_FOR_SUMS, error))
        return NULL;
    /* clang-format off */
    return sql_rows(
        store, error,
        "WITH budgets AS MATERIALIZED (SELECT *,"
        "  array_position('{total,year,month}', budget_period) AS first FROM accounts"
        "  WHERE budget IS NOT NULL AND removed_at IS NULL AND ($2 OR id IN " OPEN_TO_USER ")),"
        " given AS MATERIALIZED (SELECT edges, edges[earliest:] AS needed, earliest"
        "  FROM (SELECT " EDGES_OF("$3") " AS edges, min(first) AS earliest FROM budgets) e"
        "  WHERE earliest IS NOT NULL),"
        " charges AS MATERIALIZED (SELECT account_id, period + earliest - 1 AS period,"
        "  sum(charge) AS charge FROM given, usage_between(needed, 0) GROUP BY 1, 2),"
        " spent AS (SELECT id, sum(charge) AS charge FROM charges, accounts_above(account_id)"
        "  JOIN budgets USING (id) WHERE period >= first GROUP BY id)"
        " SELECT name AS account, budget, budget_period AS period, money_of(charge) AS spent,"
        " greatest(budget - money_of(charge), 0) AS remaining,"
        " coalesce(charge, 0) >= budget * 3600000 AS exhausted,"
        " CASE WHEN first > 1 THEN from_ms(edges[7 - first]) END AS renews_at"
        " FROM given, budgets LEFT JOIN spent USING (id) ORDER BY name COLLATE \"C\"",
        "ibj", viewer->id, viewer->is_operator, edges);
    /* clang-format on */
}

/* One that an operator has changed since it was summed is left for the next review. */
#define MISMARKED                                                                                  \
    "a.name = b.account AND a.removed_at IS NULL AND a.budget = b.budget"                          \
    " AND a.budget_period = b.period AND a.exhausted <> b.exhausted"
#define GIVEN_BUDGETS                                                                              \
    "jsonb_to_recordset($1) AS b(account text, budget numeric, period text, exhausted boolean)"

static bool mark_exhausted(struct store *store, const json_t *budgets, GError **error)
{
    g_autoptr(json_t) due =
        sql_row(store, error, "SELECT a.id FROM accounts a, " GIVEN_BUDGETS " WHERE " MISMARKED,
                "j", budgets);

    if (!json_is_object(due))
        return due != NULL;
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && charter_lock(store, error) &&
           sql_run(store, error,
                   "UPDATE accounts a SET exhausted = b.exhausted FROM " GIVEN_BUDGETS
                   " WHERE " MISMARKED,
                   "j", budgets) &&
           transaction_commit(transaction, error);
}

bool budgets_review(struct store *store, GError **error)
{
    g_autoptr(json_t) any = sql_row(
        store, error,
        "SELECT id FROM accounts WHERE budget IS NOT NULL AND removed_at IS NULL LIMIT 1", "");

    if (!json_is_object(any))
        return any != NULL;
    g_autoptr(json_t) budgets = budgets_list(store, &(struct member){.is_operator = true}, error);

    return budgets && mark_exhausted(store, budgets, error);
}

json_t *exhausted_accounts_load(struct store *store, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT coalesce(json_object_agg(a.name, e.name), '{}') AS names"
                " FROM accounts a, exhausted_above(a.id) e"
                " WHERE removed_at IS NULL AND EXISTS (SELECT FROM accounts WHERE exhausted)",
                "");

    return json_incref(json_object_get(row, "names"));
}
