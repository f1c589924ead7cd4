/* Jobs and their files are counted from the totals that are kept for users' limits. */
#include "metasched/store/gauges.h"

#include "metasched/store/sql.h"

#define SECONDS(time) "to_ms(" time ") / 1000"
#define OF_AUTHORITIES " FROM outside_certificates JOIN issuers ON id = authority_id GROUP BY name"

json_t *gauges_read(struct store *store, GError **error)
{
    /* clang-format off */
    return sql_row(
        store, error,
        "SELECT totals.*, pg_database_size(current_database()) AS database_bytes,"
        " (SELECT count(*) FROM pg_stat_replication) AS replicas, synchronous::int AS synchronous,"
        " coalesce(" SECONDS("backed_up_at") ", 0) AS backed_up_at,"
        " (SELECT count(*) FROM recoveries WHERE compared_at IS NULL) AS recovering,"
        " (SELECT count(*) FROM members WHERE storage_full_since IS NOT NULL) AS full_users,"
        " (SELECT count(*) FROM members WHERE kind = 'user' AND removed_at IS NULL) AS users,"
        " (SELECT json_agg(latest) FROM (SELECT name, " SECONDS("max(expires_at)") " AS at,"
        "   CASE kind WHEN 'site' THEN kind ELSE 'operator' END AS kind"
        "   FROM members m JOIN certificates ON member_id = m.id"
        "   WHERE (kind = 'site' OR is_operator) AND removed_at IS NULL AND revoked_at IS NULL"
        "   GROUP BY name, m.kind"
        "   UNION ALL SELECT name, " SECONDS("min(expires_at)") ", 'authority'" OF_AUTHORITIES
        "  ) latest) AS certificates,"
        " (SELECT json_agg(first) FROM (SELECT name,"
        "   min(coalesce(" SECONDS("crl_expires_at") ", 0)) AS at" OF_AUTHORITIES ") first) AS crls"
        ", (SELECT json_object_agg(medium, (SELECT to_json(counts) FROM (SELECT"
        "   (SELECT count(*) FROM notifications WHERE state = 'pending' AND kind = medium) AS pending,"
        "   (SELECT count(*) FROM notifications WHERE state = 'failed' AND kind = medium"
        "    AND finished_at > now() - interval '1d') AS failed) counts))"
        "  FROM unnest(ARRAY['mail', 'webhook']) medium) AS notifications"
        " FROM federation, (SELECT coalesce(sum(waiting_jobs), 0)::bigint AS waiting_jobs,"
        "  coalesce(sum(stored_bytes), 0)::bigint AS stored_bytes FROM user_totals) totals",
        "");
    /* clang-format on */
}

json_t *gauges_of_schedulers(struct store *store, GError **error)
{
    return sql_rows(store, error,
                    "SELECT DISTINCT ON (name) name, figures FROM services"
                    " WHERE figures IS NOT NULL ORDER BY name, started_at DESC",
                    "");
}
