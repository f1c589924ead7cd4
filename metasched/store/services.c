/* The table is unlogged, so a heartbeat waits for neither the disk nor a replica. */
#include "metasched/store/services.h"

#include "metasched/store/locks.h"
#include "metasched/store/recovery.h"
#include "metasched/store/sql.h"

#include <unistd.h>

#define THIS_PROCESS "current_setting('application_name')"
#define IS_SILENT "beat_at < clock_timestamp() - $1 * interval '1s'"
#define LEADERS_LOCK                                                                               \
    "pg_locks l WHERE locktype = 'advisory' AND granted AND classid = " LOCK_SPACE                 \
    " AND objid = " LOCK_LEADER_KEY                                                                \
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"

bool service_beat(struct store *store, const struct service_entry *entry, struct service_echo *echo,
                  GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "WITH noted AS (UPDATE federation SET synchronous = NOT synchronous"
                "  WHERE synchronous <> " COMMITS_ARE_REPLICATED ")"
                " INSERT INTO services VALUES (" THIS_PROCESS ", $1, $2, $3, $4, $5, now(),"
                " now(), $6) ON CONFLICT (process) DO UPDATE SET beat_at = now(), figures = $6"
                " RETURNING (SELECT revision FROM federation), to_ms(clock_timestamp()) AS time",
                "sssnsj", entry->kind == SERVICE_API ? "api" : "scheduler", entry->name,
                g_get_host_name(), (int)getpid(), GRIDSPAN_VERSION, entry->figures);

    *echo = (struct service_echo){json_get_int(row, "revision"), json_get_int(row, "time")};
    return row != NULL;
}

bool service_sign_off(struct store *store, GError **error)
{
    return sql_run(store, error,
                   "DELETE FROM services s USING services own WHERE own.process = " THIS_PROCESS
                   " AND (s.kind, s.name) = (own.kind, own.name) AND (s.process = own.process"
                   "  OR s.process NOT IN (SELECT application_name FROM pg_stat_activity))",
                   "");
}

json_t *services_fence(struct store *store, GError **error)
{
    return sql_rows(
        store, error,
        "WITH forgotten AS (DELETE FROM services WHERE beat_at < now() - interval '1d'),"
        " silent AS MATERIALIZED (SELECT name, a.pid FROM services"
        "  JOIN pg_stat_activity a ON application_name = process"
        "  WHERE " IS_SILENT " AND process <> " THIS_PROCESS
        /* Spares a healthy centre the reading of all connections. */
        "  AND EXISTS (SELECT FROM services WHERE " IS_SILENT "))"
        " SELECT DISTINCT name FROM silent WHERE pg_terminate_backend(pid)",
        "n", SERVICE_SILENT_AFTER_S);
}

json_t *services_list(struct store *store, GError **error)
{
    return sql_rows(
        store, error,
        "WITH judged AS (SELECT *, CASE WHEN " IS_SILENT " OR process NOT IN"
        "   (SELECT application_name FROM pg_stat_activity) THEN 'silent'"
        "  WHEN kind = 'api' THEN 'serving'"
        "  WHEN process IN (SELECT application_name FROM pg_stat_activity WHERE pid IN"
        "   (SELECT l.pid FROM " LEADERS_LOCK ")) THEN 'leading' ELSE 'standby' END AS state"
        "  FROM services)"
        " SELECT name, kind, state, host, pid, version, started_at, beat_at AS heard_at"
        " FROM judged s WHERE state <> 'silent' OR NOT EXISTS (SELECT FROM services later"
        "  WHERE (later.kind, later.name) = (s.kind, s.name) AND later.started_at > s.beat_at)"
        " ORDER BY kind DESC, name COLLATE \"C\", started_at",
        "n", SERVICE_SILENT_AFTER_S);
}

bool leader_claim(struct store *store, enum lead *lead, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT pg_try_advisory_lock(" LOCK_LEADER ") AS taken FROM services"
                " WHERE process = " THIS_PROCESS " AND NOT " IS_SILENT,
                "n", SERVICE_SILENT_AFTER_S);

    *lead = !json_is_object(row)          ? LEAD_NOT_YET
            : json_get_bool(row, "taken") ? LEAD_TAKEN
                                          : LEAD_ANOTHERS;
    return row != NULL;
}

bool leader_exists(struct store *store, bool *exists, GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error, "SELECT FROM " LEADERS_LOCK, "");

    *exists = json_is_object(row);
    return row != NULL;
}

json_t *database_describe(struct store *store, GError **error)
{
    return sql_row(store, error,
                   "SELECT split_part(current_setting('server_version'), ' ', 1) AS version,"
                   " " COMMITS_ARE_REPLICATED " AS synchronous,"
                   " (SELECT count(*) FROM pg_stat_replication) AS replicas, backed_up_at"
                   " FROM federation",
                   "");
}
