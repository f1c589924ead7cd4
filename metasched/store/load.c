/* Samples are taken from what the sites last reported, so a report costs nothing more. */
#include "metasched/store/load.h"

#include "metasched/store/sql.h"

#define MEAN(column) "sum(" column "::float8 * samples) / sum(samples)"
#define SHOWN(column) ", '" column "', round((" MEAN(column) ")::numeric, 2)"
#define STORED(column) ", " MEAN(column)
#define EACH_MEASURE(as)                                                                           \
    as("cpus") as("cpus_busy") as("cpus_grid") as("gpus") as("gpus_busy") as("jobs")

json_t *load_history(struct store *store, const struct load_query *query, GError **error)
{
    /* clang-format off */
    return sql_rows(
        store, error,
        "SELECT name, (SELECT coalesce(json_agg(step ORDER BY start), '[]') FROM ("
        "  SELECT start, json_build_object('start',"
        "   time_text(start)" EACH_MEASURE(SHOWN) ") AS step"
        "  FROM load_samples, date_bin($3::bigint * interval '1s', at, to_timestamp(0)) start"
        "  WHERE site_id = m.id AND at >= to_timestamp($1::bigint / 1000.0) AND at < from_ms($2)"
        "  GROUP BY start) steps) AS steps"
        " FROM members m WHERE kind = 'site' AND removed_at IS NULL AND $4::bigint IN (0, id)"
        " ORDER BY name",
        "iiii", query->from, query->to, query->step_s, query->site);
    /* clang-format on */
}

/* A sample is not worth waiting for a replica, which would hold up the other chores. */
bool load_sample(struct store *store, const struct tunables *settings, GError **error)
{
    /* clang-format off */
    return sql_run(
        store, error,
        "INSERT INTO load_samples SELECT due.id, date_trunc('minute', now()), 1, n.cpus,"
        " n.cpus_busy, least(a.cpus, n.cpus_busy), n.gpus, n.gpus_busy, a.jobs"
        " FROM (SELECT id" LOAD_DUE("$1") ") due,"
        " LATERAL (SELECT coalesce(sum(cpus), 0) AS cpus, coalesce(sum(gpus), 0) AS gpus,"
        "  coalesce(sum(cpus - cpus_free), 0) AS cpus_busy,"
        "  coalesce(sum(gpus - gpus_free), 0) AS gpus_busy"
        "  FROM nodes WHERE site_id = due.id AND state <> 'down') n,"
        " LATERAL (SELECT coalesce(sum(cpus), 0) AS cpus, count(*) AS jobs FROM attempts"
        "  WHERE site_id = due.id AND outcome IS NULL AND phase = 'running'"
        "  AND suspended_at IS NULL) a RETURNING set_config('synchronous_commit', 'local', true)",
        "i", settings->site_timeout_s);
    /* clang-format on */
}

bool load_fold(struct store *store, GError **error)
{
    /* clang-format off */
    return sql_run(
        store, error,
        "WITH outdated AS (DELETE FROM load_samples WHERE is_hour"
        "  AND at < now() - $2 * interval '1s'),"
        " minutes AS (DELETE FROM load_samples WHERE NOT is_hour"
        "  AND at < date_trunc('hour', now() - $1 * interval '1s') RETURNING *)"
        " INSERT INTO load_samples SELECT site_id, date_trunc('hour', at), sum(samples)"
        EACH_MEASURE(STORED) ", true FROM minutes GROUP BY 1, 2 ON CONFLICT DO NOTHING",
        "nn", LOAD_MINUTES_KEPT_S, LOAD_HOURS_KEPT_S);
    /* clang-format on */
}
