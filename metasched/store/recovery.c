/* A job that was acknowledged but never dispatched is known to no site, so ids go on from the
 * federation's age, times a rate that no centre reaches. The age of the backup would not do: two
 * backups that are restored in turn could lead to the same ids. */
#include "metasched/store/recovery.h"

#include "common/log.h"
#include "metasched/store/schema.h"
#include "metasched/store/sql.h"

enum { JOB_IDS_PER_S = 100000, OTHER_IDS_PER_S = 100, CLOCK_MARGIN_S = 60 };

/* A dump that is loaded gets another system's identifier, and a promoted replica a new timeline. */
#define SYSTEM "(SELECT system_identifier::text FROM pg_control_system())"
#define LINEAGE "(" SYSTEM " || '/' || left(pg_walfile_name(pg_current_wal_lsn()), 8))"

const char *recovery_pause_reason(void)
{
    return _("the centre's database was restored, and is being compared with what the sites ran");
}

/* The epoch comes from the clock, since the same backup may be restored twice. One that was made
 * before all had been compared lacks that earlier time too. */
static bool begin_epoch(struct store *store, int64_t since, GError **error)
{
    return sql_run(
        store, error,
        "WITH renewed AS (UPDATE federation SET epoch = greatest(epoch + 1, to_ms(now())),"
        "  lineage = " LINEAGE ", synchronous = " COMMITS_ARE_REPLICATED " RETURNING epoch),"
        " known AS (SELECT coalesce(from_ms($1), greatest((SELECT max(heard_at) FROM sites),"
        "  (SELECT submitted_at FROM jobs ORDER BY id DESC LIMIT 1),"
        "  (SELECT max(created_at) FROM authorities))) AS since),"
        " age AS (SELECT ceil(extract(epoch FROM clock_timestamp() - min(created_at)))::bigint + $4"
        "  AS seconds FROM authorities),"
        " unfinished AS (SELECT since FROM recoveries"
        "  WHERE EXISTS (SELECT FROM sites JOIN members USING (id) WHERE comparison IS NOT NULL"
        "   AND heard_at IS NOT NULL AND removed_at IS NULL) ORDER BY epoch DESC LIMIT 1),"
        " skipped AS MATERIALIZED (SELECT"
        "  setval('job_ids', greatest(seconds, nextval('job_ids') / $2 + 1) * $2) AS job,"
        "  setval('reservations_id_seq',"
        "   greatest(seconds, nextval('reservations_id_seq') / $3 + 1) * $3) FROM age)"
        " INSERT INTO recoveries (epoch, since, first_job)"
        " SELECT epoch, least(since, (SELECT since FROM unfinished)), job + 1"
        " FROM renewed, known, skipped",
        "iiii", since, (int64_t)JOB_IDS_PER_S, (int64_t)OTHER_IDS_PER_S, (int64_t)CLOCK_MARGIN_S);
}

/* Any order may have been sent since, and any part revised. */
static bool doubt_sites(struct store *store, GError **error)
{
    return sql_run(store, error,
                   "UPDATE sites s SET paused = $1, session = session + 1, report_number = 0,"
                   " comparison = CASE WHEN journal IS NULL OR revoked THEN 'excused'"
                   "  ELSE 'awaited' END, heard_at = CASE WHEN heard_at IS NOT NULL THEN now() END"
                   " FROM members m WHERE m.id = s.id AND removed_at IS NULL",
                   "s", recovery_pause_reason()) &&
           sql_script(
               store,
               "UPDATE attempts SET sent = true, first_order = 0 WHERE outcome IS NULL;"
               "UPDATE parts SET revision = epoch, answered = CASE WHEN answered = parts.revision"
               " THEN epoch ELSE answered END FROM federation WHERE NOT released;"
               "UPDATE recoveries SET compared_at = now()"
               " WHERE compared_at IS NULL AND epoch < (SELECT epoch FROM federation);"
               "DELETE FROM recovered_runs;"
               "INSERT INTO inbox (kind) VALUES ('everything')",
               error);
}

/* An invitation is good once, and may have been used since. Any pass may have been ended. */
bool recovery_open(struct store *store, int64_t since, GError **error)
{
    return sql_script(store,
                      "SELECT FROM federation FOR NO KEY UPDATE;"
                      "DELETE FROM invitations WHERE key_hash IS NULL;"
                      "DELETE FROM passes;"
                      "SELECT FROM sites ORDER BY id FOR UPDATE",
                      error) &&
           begin_epoch(store, since, error) && doubt_sites(store, error);
}

bool recovery_begin(struct store *store, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && schema_upgrade(store, error) && recovery_open(store, 0, error) &&
           transaction_commit(transaction, error);
}

#define SELECT_IF_COPIED                                                                           \
    "SELECT lineage IS NULL OR (synchronous AND split_part(lineage, '/', 1) = " SYSTEM             \
    ") AS whole"                                                                                   \
    " FROM federation WHERE lineage IS DISTINCT FROM " LINEAGE

bool lineage_check(struct store *store, GError **error)
{
    g_autoptr(json_t) glance = sql_row(store, error, SELECT_IF_COPIED, "");

    if (!json_is_object(glance))
        return glance != NULL;
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) copied =
        transaction ? sql_row(store, error, SELECT_IF_COPIED " FOR NO KEY UPDATE", "") : NULL;

    if (!json_is_object(copied))
        return copied != NULL;
    if (json_get_bool(copied, "whole"))
        return sql_run(store, error, "UPDATE federation SET lineage = " LINEAGE, "") &&
               transaction_commit(transaction, error);
    log_warning(NULL, NULL, "the database is a copy that may lack commits, so a recovery begins");
    return recovery_open(store, 0, error) && transaction_commit(transaction, error);
}

json_t *recovery_describe(struct store *store, GError **error)
{
    return sql_row(store, error,
                   "SELECT since, began_at, compared_at, first_job::text,"
                   " (SELECT coalesce(json_agg(name ORDER BY name), '[]') FROM sites"
                   "  JOIN members USING (id) WHERE comparison = 'awaited' AND NOT revoked)"
                   "  AS awaited FROM recoveries ORDER BY epoch DESC LIMIT 1",
                   "");
}

json_t *recovery_runs(struct store *store, const char *after, int limit, GError **error)
{
    return sql_rows(
        store, error,
        "SELECT token, job_id_text(job_id, element) AS job, number AS attempt, user_name AS user,"
        " (SELECT name FROM members WHERE id = site_id) AS site, outcome,"
        " ended_at AS finished_at, verdict"
        " FROM recovered_runs, (SELECT coalesce(max(job_id), 0) AS job, coalesce(max(element), 0)"
        "  AS index FROM recovered_runs WHERE token = $1) last"
        " WHERE (job_id, element, token) > (job, index, coalesce($1, ''))"
        " AND (started OR outcome IS NULL) ORDER BY job_id, element, token LIMIT $2",
        "sn", after, limit);
}
