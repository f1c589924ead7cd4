/* An inbox row that commits after the snapshot began stays for the next read, so none is missed. */
#include "metasched/store/feed.h"

#include "metasched/store/fleet.h"
#include "metasched/store/locks.h"
#include "metasched/store/sql.h"
#include "metasched/store/transitions.h"

#define JOBS_WITH_REQUESTS                                                                         \
    "SELECT job_id, element, user_id, priority, revision, request, refused_by"                     \
    " FROM elements e JOIN jobs ON id = job_id WHERE state = 'pending' AND "

static bool read_flag(json_t *result, bool *flag)
{
    g_autoptr(json_t) row = result;

    *flag = json_get_bool(row, "flag");
    return row != NULL;
}

bool leader_claim(struct store *store, bool *leading, GError **error)
{
    return read_flag(
        sql_row(store, error, "SELECT pg_try_advisory_lock(" LOCK_LEADER ") AS flag", ""), leading);
}

bool leader_exists(struct store *store, bool *exists, GError **error)
{
    return read_flag(
        sql_row(store, error,
                "SELECT granted AS flag FROM pg_locks WHERE locktype = 'advisory' AND granted"
                " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
                " AND classid = " LOCK_SPACE " AND objid = " LOCK_LEADER_KEY,
                ""),
        exists);
}

static bool feed_jobs(json_t *result, const struct feed *feed, GError **error)
{
    g_autoptr(json_t) rows = result;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        auto_request request;

        if (!request_from_json(json_object_get(row, "request"), UNKNOWN_IGNORED, &request, error))
            return false;
        request_exclude(&request, json_object_get(row, "refused_by"));
        feed->job(&(struct pending_job){row_job_id(row), json_get_int(row, "user_id"),
                                        (int)json_get_int(row, "priority"),
                                        json_get_int(row, "revision"), request},
                  feed->context);
    }
    return rows != NULL;
}

static bool feed_sites(struct store *store, const json_t *ids, const struct feed *feed,
                       GError **error)
{
    /* Only the mark counts for silence here, since clearing it is what brings news. */
    g_autoptr(GPtrArray) sites = fleet_load(store, ids, FLEET_ROOM, 0, error);

    while (sites && sites->len)
        feed->site(g_ptr_array_steal_index(sites, 0), feed->context);
    return sites != NULL;
}

static bool feed_changes(struct store *store, const json_t *news, const struct feed *feed,
                         GError **error)
{
    g_autoptr(json_t) jobs = json_array();
    g_autoptr(json_t) sites = json_array();

    for (size_t i = 0; i < json_array_size(news); i++) {
        json_t *row = json_array_get(news, i);
        const struct job_id id = row_job_id(row);

        if (json_get_bool(row, "site")) {
            feed->forget_site(id.number, feed->context);
            json_array_append_new(sites, json_integer(id.number));
        } else {
            feed->forget_job(id, feed->context);
            json_array_append(jobs, row);
        }
    }
    return (json_array_size(sites) == 0 || feed_sites(store, sites, feed, error)) &&
           (json_array_size(jobs) == 0 ||
            feed_jobs(sql_rows(store, error, FOR_EACH_GIVEN JOBS_WITH_REQUESTS IS_GIVEN END_EACH,
                               "j", jobs),
                      feed, error));
}

bool feed_read(struct store *store, enum feed_extent extent, const struct feed *feed, bool *any,
               GError **error)
{
    owned(transaction) transaction = transaction_begin_snapshot(store, error);
    g_autoptr(json_t) news =
        transaction
            ? sql_rows(store, error,
                       "WITH taken AS (DELETE FROM inbox RETURNING *)"
                       " SELECT DISTINCT kind = 'site' AS site, id AS job_id, element FROM taken",
                       "")
            : NULL;

    *any = extent == FEED_EVERYTHING || json_array_size(news) > 0;
    if (!news)
        return false;
    if (extent == FEED_CHANGES)
        return feed_changes(store, news, feed, error) && transaction_commit(transaction, error);
    return feed_sites(store, NULL, feed, error) &&
           feed_jobs(sql_rows(store, error, JOBS_WITH_REQUESTS "finished_at IS NULL", ""), feed,
                     error) &&
           transaction_commit(transaction, error);
}
