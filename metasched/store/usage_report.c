/* Usage is summed by ids first, and by names only when few rows are left. */
#include "metasched/store/usage_report.h"

#include "metasched/store/posting.h"
#include "metasched/store/sql.h"

const char *const dimension_names[] = {"user", "account", "site", "home", NULL};

/* The ids that the query's names stand for, as arrays in PostgreSQL's text. */
static json_t *find_ids(struct store *store, const struct usage_query *query, GError **error)
{
    g_autoptr(json_t) ids = sql_row(
        store, error,
        "WITH RECURSIVE under AS (SELECT id FROM accounts WHERE name = $2"
        "  UNION SELECT a.id FROM accounts a JOIN under ON parent_id = under.id)"
        " SELECT users, CASE cardinality(users) WHEN 1 THEN users[1] END AS only_user,"
        " (SELECT array_agg(id) FROM under) AS accounts,"
        " (SELECT array_agg(id) FROM members WHERE kind = 'site' AND name = $3) AS sites"
        " FROM (SELECT array_agg(id) AS users FROM members WHERE kind = 'user' AND name = $1) u",
        "sss", query->user, query->account, query->site);
    const struct {
        const char *name, *column, *format;
    } filters[] = {
        {query->user, "users", N_("there is no user \"%.100s\"")},
        {query->account, "accounts", N_("there is no account \"%.100s\"")},
        {query->site, "sites", N_("there is no site \"%.100s\"")},
    };

    for (size_t i = 0; ids && i < G_N_ELEMENTS(filters); i++) {
        if (filters[i].name && !json_get_text(ids, filters[i].column)) {
            error_set(error, ERR_NOT_FOUND, _(filters[i].format), filters[i].name);
            return NULL;
        }
    }
    return g_steal_pointer(&ids);
}

/* Usage from before its user had a home site counts for the present one. */
static json_t *sum_usage(struct store *store, const struct usage_query *query, const json_t *ids,
                         GError **error)
{
    /* clang-format off */
    return sql_rows(
        store, error,
        "WITH given AS MATERIALIZED (SELECT " EDGES_OF("$1") " AS edges),"
        " sums AS MATERIALIZED (SELECT period,"
        "  CASE WHEN $6 OR ($9 AND home_id = 0) THEN user_id END AS user_id,"
        "  CASE WHEN $7 OR ($9 AND home_id = 0) THEN account_id END AS account_id,"
        "  CASE WHEN $8 THEN site_id END AS site_id, CASE WHEN $9 THEN home_id END AS home_id,"
        "  sum(cpu_ms) AS cpu_ms, sum(gpu_ms) AS gpu_ms, sum(lost_cpu_ms) AS lost_cpu_ms,"
        "  sum(lost_gpu_ms) AS lost_gpu_ms, sum(attempts) AS attempts, sum(wait_ms) AS wait_ms,"
        "  max(max_wait_ms) AS max_wait_ms, sum(preemptions) AS preemptions, sum(charge) AS charge"
        "  FROM given, usage_between(edges, $2) WHERE ($3::bigint[] IS NULL OR user_id = ANY ($3))"
        "  AND ($4::bigint[] IS NULL OR account_id = ANY ($4))"
        "  AND ($5::bigint[] IS NULL OR site_id = ANY ($5)) GROUP BY 1, 2, 3, 4, 5),"
        " homes AS MATERIALIZED (SELECT *, home_of(user_id, account_id) AS present"
        "  FROM (SELECT DISTINCT user_id, account_id, home_id FROM sums WHERE home_id = 0) o),"
        " named AS (SELECT sums.*,"
        "  (SELECT name FROM members WHERE $6 AND id = user_id) COLLATE \"C\" AS \"user\","
        "  (SELECT name FROM accounts WHERE $7 AND id = account_id) COLLATE \"C\" AS account,"
        "  (SELECT name FROM members WHERE id = site_id) COLLATE \"C\" AS site,"
        "  (SELECT name FROM members WHERE id = coalesce(present, home_id)) COLLATE \"C\" AS home"
        "  FROM sums LEFT JOIN homes USING (user_id, account_id, home_id))"
        " SELECT period, \"user\", account, site, home,"
        " coalesce(sum(cpu_ms) / 3600000, 0)::float8 AS cpu_hours,"
        " coalesce(sum(gpu_ms) / 3600000, 0)::float8 AS gpu_hours,"
        " coalesce(sum(attempts), 0)::bigint AS attempts,"
        " (sum(wait_ms) / nullif(sum(attempts), 0) / 1000)::float8 AS mean_wait_s,"
        " (max(max_wait_ms) / 1000.0)::float8 AS max_wait_s,"
        " coalesce(sum(preemptions), 0)::bigint AS preemptions,"
        " coalesce(sum(lost_cpu_ms) / 3600000, 0)::float8 AS lost_cpu_hours,"
        " coalesce(sum(lost_gpu_ms) / 3600000, 0)::float8 AS lost_gpu_hours,"
        " money_of(sum(charge)) AS cost"
        " FROM named GROUP BY GROUPING SETS ((period, \"user\", account, site, home), ())"
        " ORDER BY period NULLS FIRST, \"user\", account, site, home LIMIT $10",
        "jisssbbbbn", query->edges,
        query->user_id ? query->user_id : json_get_int(ids, "only_user"),
        json_get_text(ids, "users"), json_get_text(ids, "accounts"), json_get_text(ids, "sites"),
        query->by >> BY_USER & 1, query->by >> BY_ACCOUNT & 1, query->by >> BY_SITE & 1,
        query->by >> BY_HOME & 1, USAGE_MAX_ROWS + 2);
    /* clang-format on */
}

json_t *usage_report(struct store *store, const struct usage_query *query, GError **error)
{
    g_autoptr(json_t) ids = find_ids(store, query, error);
    owned(transaction) transaction = ids ? transaction_begin_snapshot(store, error) : NULL;
    g_autoptr(json_t) rows = transaction && sql_script(store, PLAN_FOR_SUMS, error)
                                 ? sum_usage(store, query, ids, error)
                                 : NULL;

    if (json_array_size(rows) <= USAGE_MAX_ROWS + 1)
        return g_steal_pointer(&rows);
    error_set(error, ERR_TOO_LARGE, _("the report would have more than %d rows"), USAGE_MAX_ROWS);
    error_hint(error, _("Ask for a shorter time, or for fewer kinds of rows."));
    return NULL;
}
