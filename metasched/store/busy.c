/* A site may show room that its own priorities or quotas keep from the grid. */
#include "metasched/store/busy.h"

#include "metasched/store/inbox.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"

#define STALLED "queued_at < now() - $1 * interval '1s'"

static bool park_stalled(struct store *store, int64_t site, int64_t patience_s, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) rows =
        transaction && sql_run(store, error,
                               "UPDATE sites SET doubted_until = CASE WHEN started_at > now() - $1 "
                               "* interval '1s'"
                               " THEN NULL ELSE now() + $1 * interval '15s' END WHERE id = $2",
                               "ii", patience_s, site)
            ? sql_rows(store, error,
                       "SELECT job_id, element FROM attempts WHERE site_id + 0 = $2 AND " STALLED,
                       "ii", patience_s, site)
            : NULL;
    g_autoptr(GPtrArray) records = rows ? records_lock_rows(store, rows, error) : NULL;

    for (size_t i = 0; records && i < records->len; i++)
        if (((struct record *)records->pdata[i])->want == WANT_RUN)
            record_apply(records->pdata[i], EVENT_PARKED,
                         _("its site showed room but has not started it; it moves if another "
                           "site has room first"),
                         NULL);
    return records &&
           sql_run(store, error,
                   "WITH stalled AS (UPDATE attempts SET parked = true, queued_at = NULL"
                   "  WHERE site_id + 0 = $2 AND " STALLED " RETURNING job_id, element)"
                   " UPDATE elements e SET stalled_at = stalled_at | (1::bigint << ($2 % 63)::int)"
                   " FROM stalled s WHERE (e.job_id, e.element) = (s.job_id, s.element)",
                   "ii", patience_s, site) &&
           records_save(store, records, NULL, error) && inbox_add_site(store, site, error) &&
           transaction_commit(transaction, error);
}

static bool end_doubt(struct store *store, int64_t site, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction &&
           sql_run(store, error, "UPDATE sites SET doubted_until = NULL WHERE id = $1", "i",
                   site) &&
           inbox_add_site(store, site, error) && transaction_commit(transaction, error);
}

bool stalled_sweep(struct store *store, int64_t patience_s, GError **error)
{
    g_autoptr(json_t) rows =
        sql_rows(store, error,
                 "SELECT site_id, true AS stalls FROM attempts WHERE " STALLED
                 " UNION SELECT id, false FROM sites WHERE doubted_until < now() ORDER BY stalls",
                 "i", patience_s);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const int64_t site = json_get_int(row, "site_id");

        if (!(json_get_bool(row, "stalls") ? park_stalled(store, site, patience_s, error)
                                           : end_doubt(store, site, error)))
            return false;
    }
    return rows != NULL;
}

bool site_note_start(struct store *store, int64_t site, GError **error)
{
    return sql_run(store, error,
                   "UPDATE sites SET started_at = now(), doubted_until = NULL WHERE id = $1", "i",
                   site);
}

/* The pause doubles each time that the site is asked again in vain. */
bool site_note_deferrals(struct store *store, int64_t site, const json_t *users, GError **error)
{
    return sql_run(
        store, error,
        "INSERT INTO deferrals SELECT $1, given.id, (SELECT count(*) FROM attempts"
        "  JOIN jobs j ON j.id = job_id WHERE site_id = $1 AND outcome IS NULL"
        "  AND phase <> 'exited' AND j.user_id = given.id), next.pause, now() + next.pause"
        " FROM (SELECT DISTINCT value::bigint AS id FROM jsonb_array_elements_text($2)) given"
        " LEFT JOIN deferrals d ON (d.site_id, d.user_id) = ($1, given.id), LATERAL (SELECT CASE"
        "  WHEN d.until > now() THEN d.pause"
        "  WHEN d.until > now() - d.pause THEN least(2 * d.pause, '10 min')"
        "  ELSE '5s' END AS pause) next"
        " ON CONFLICT (site_id, user_id) DO UPDATE"
        " SET (jobs, pause, until) = (excluded.jobs, excluded.pause, excluded.until)",
        "ij", site, users);
}
