/* An attempt leaves `unposted` in the transaction that enters it, so a report counts it once. Its
 * price and its home site are fixed from then on. */
#include "metasched/store/posting.h"

#include "common/calendar.h"
#include "common/periods.h"
#include "metasched/store/sql.h"

#define ATTEMPTS_AT_ONCE "5000"
#define EDGES "(SELECT " EDGES_OF("$1") " AS edges) e"

static bool add_days(struct store *store, const json_t *edges, GError **error)
{
    return sql_run(store, error,
                   "INSERT INTO usage_days (start, stop) SELECT edges[n], edges[n + 1]"
                   " FROM " EDGES ","
                   " generate_series(1, cardinality(edges) - 1) n WHERE NOT EXISTS ("
                   "  SELECT FROM usage_days WHERE (start, stop) = (edges[n], edges[n + 1]))",
                   "j", edges);
}

static bool add_spells(struct store *store, const json_t *edges, const char *tokens, GError **error)
{
    return sql_run(
        store, error,
        "WITH given AS MATERIALIZED (SELECT edges, ARRAY(SELECT (SELECT id FROM usage_days"
        "   WHERE (start, stop) = (edges[n], edges[n + 1]))"
        "  FROM generate_series(1, cardinality(edges) - 1) n) AS ids"
        "  FROM " EDGES "),"
        " cut AS MATERIALIZED (SELECT user_id, account_id, site_id, home_id, p.start, p.stop, cpus,"
        "  gpus, CASE WHEN opens THEN wait_ms END AS wait_ms, ids[period] AS day_id, lost,"
        "  preemption, rate, CASE WHEN opens THEN reliability END AS reliability,"
        "  p.stop - p.start AS ms"
        "  FROM given, spells_of($2, 0) s, pieces_of(s.start, s.stop, edges) p),"
        " kept AS (INSERT INTO spells SELECT user_id, account_id, site_id, home_id, start, stop,"
        "  cpus, gpus, wait_ms, day_id, lost, preemption, rate FROM cut)"
        " INSERT INTO usage_totals AS t SELECT day_id, user_id, account_id, site_id, home_id,"
        "  sum(ms * cpus), sum(ms * gpus), sum(ms * cpus * lost::int), sum(ms * gpus * lost::int),"
        "  count(wait_ms), coalesce(sum(wait_ms), 0), max(wait_ms), sum(preemption::int),"
        "  count(reliability), coalesce(sum(reliability), 0), sum(ms * rate)"
        " FROM cut GROUP BY 1, 2, 3, 4, 5"
        " ON CONFLICT (day_id, user_id, account_id, site_id, home_id) DO UPDATE"
        " SET cpu_ms = t.cpu_ms + excluded.cpu_ms, gpu_ms = t.gpu_ms + excluded.gpu_ms,"
        "  lost_cpu_ms = t.lost_cpu_ms + excluded.lost_cpu_ms,"
        "  lost_gpu_ms = t.lost_gpu_ms + excluded.lost_gpu_ms,"
        "  attempts = t.attempts + excluded.attempts, wait_ms = t.wait_ms + excluded.wait_ms,"
        "  max_wait_ms = greatest(t.max_wait_ms, excluded.max_wait_ms),"
        "  preemptions = t.preemptions + excluded.preemptions, judged = t.judged + excluded.judged,"
        "  reliability = t.reliability + excluded.reliability, charge = t.charge + excluded.charge",
        "js", edges, tokens);
}

bool post_attempts(struct store *store, const struct tunables *settings, GError **error)
{
    g_autoptr(GTimeZone) zone = zone_find(settings->accounting.zone, error);
    g_autoptr(json_t) taken =
        zone
            ? sql_row(store, error,
                      "WITH taken AS (DELETE FROM unposted WHERE ctid = ANY (ARRAY(SELECT ctid"
                      "  FROM unposted ORDER BY since LIMIT " ATTEMPTS_AT_ONCE ")) RETURNING token)"
                      " SELECT array_agg(taken.token) AS tokens, to_ms(min(started_at)) AS first,"
                      " to_ms(max(greatest(started_at, finished_at))) AS last FROM taken,"
                      " LATERAL (SELECT * FROM attempts WHERE token = taken.token OFFSET 0) a",
                      "")
            : NULL;

    if (!json_get_int(taken, "first"))
        return taken != NULL;
    g_autoptr(json_t) edges =
        period_edges(PERIOD_DAY, period_start(PERIOD_DAY, json_get_int(taken, "first"), zone),
                     period_end(PERIOD_DAY, json_get_int(taken, "last"), zone), zone);

    return add_days(store, edges, error) && sql_script(store, PLAN_FOR_SUMS, error) &&
           add_spells(store, edges, json_get_text(taken, "tokens"), error);
}
