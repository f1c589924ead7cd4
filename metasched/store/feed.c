/* An inbox row that commits after the snapshot began stays for the next read, so none is missed. */
#include "metasched/store/feed.h"

#include "metasched/store/charter.h"
#include "metasched/store/fleet.h"
#include "metasched/store/sql.h"
#include "metasched/store/transitions.h"

#define IS_SHOWN "state = 'pending' AND gate = 'open'"

#define JOBS_WITH_REQUESTS                                                                         \
    "SELECT job_id, element, user_id, account_id, queue_id, revision, preemptions, stalled_at,"    \
    " coalesce(own_priority, priority) AS priority, may_requeue, to_ms(queued_at) AS queued_at,"   \
    " to_ms(ready_at) AS ready_at, fence, refused_by," INPUT_COLUMNS ","                           \
    " CASE WHEN " IS_SHOWN " THEN element_request(request, own_request) || course END AS request"  \
    " FROM elements e JOIN jobs ON id = job_id WHERE "

static bool feed_jobs(json_t *result, const struct feed *feed, GError **error)
{
    g_autoptr(json_t) rows = result;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const struct job_facts job = job_facts_from_row(row);
        const bool waits = json_is_object(json_object_get(row, "request"));
        auto_request request = REQUEST_INIT;

        if (waits &&
            !request_from_json(json_object_get(row, "request"), UNKNOWN_IGNORED, &request, error))
            return false;
        request_exclude(&request, json_object_get(row, "refused_by"));
        feed->job(&job, waits ? &request : NULL, feed->context);
    }
    return rows != NULL;
}

static bool feed_sites(struct store *store, const json_t *ids, const struct feed *feed,
                       GError **error)
{
    /* Only the mark counts for silence here, since clearing it is what brings news. */
    g_autoptr(GPtrArray) sites = fleet_load(store, ids, FLEET_ROOM, 0, error);

    for (size_t i = 0; i < json_array_size(ids); i++)
        feed->site(json_integer_value(json_array_get(ids, i)), NULL, feed->context);
    while (sites && sites->len) {
        struct site *site = g_ptr_array_steal_index(sites, 0);

        feed->site(site->id, site, feed->context);
    }
    return sites != NULL;
}

static bool feed_everything(struct store *store, const struct feed *feed, GError **error)
{
    struct charter *charter = charter_load(store, error);

    if (!charter)
        return false;
    feed->restart(charter, feed->context);
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        "SELECT user_id, account_id, usage, to_ms(at) AS at, typical_s FROM usage ORDER BY 1, 2",
        "");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        feed->usage(&(struct past_usage){json_get_int(row, "user_id"),
                                         json_get_int(row, "account_id"),
                                         json_number_value(json_object_get(row, "usage")),
                                         json_get_int(row, "at"),
                                         json_number_value(json_object_get(row, "typical_s"))},
                    feed->context);
    }
    return rows && feed_sites(store, NULL, feed, error) &&
           feed_jobs(
               sql_rows(store, error, JOBS_WITH_REQUESTS IS_SHOWN " AND finished_at IS NULL", ""),
               feed, error);
}

static bool feed_changes(struct store *store, const json_t *taken, const struct feed *feed,
                         GError **error)
{
    const json_t *sites = json_object_get(taken, "sites"), *jobs = json_object_get(taken, "jobs");

    return (json_is_null(sites) || feed_sites(store, sites, feed, error)) &&
           (json_is_null(jobs) ||
            feed_jobs(sql_rows(store, error, FOR_EACH_GIVEN JOBS_WITH_REQUESTS IS_GIVEN END_EACH,
                               "j", jobs),
                      feed, error));
}

bool usage_save(struct store *store, const struct past_usage *usages, size_t count, GError **error)
{
    g_autoptr(json_t) latest = json_object();

    for (const struct past_usage *past = usages; count-- > 0; past++) {
        g_autofree char *key = g_strdup_printf("%ld %ld", (long)past->user, (long)past->account);

        json_object_set_new(latest, key,
                            json_pack("[I, I, f, I, f]", (json_int_t)past->user,
                                      (json_int_t)past->account, past->usage, (json_int_t)past->at,
                                      past->typical_s));
    }
    return sql_run(
        store, error,
        "INSERT INTO usage SELECT (value->0)::bigint, (value->1)::bigint, (value->2)::float8,"
        " from_ms((value->3)::bigint), (value->4)::float8 FROM jsonb_each($1)"
        " ON CONFLICT (user_id, account_id) DO UPDATE"
        " SET (usage, at, typical_s) = (excluded.usage, excluded.at, excluded.typical_s)",
        "j", latest);
}

/* Usage is saved by the transaction that empties the inbox, so each run is charged once. One in a
 * reservation is not charged at all, since the room was. */
static bool feed_ended(struct store *store, const json_t *tokens, const struct feed *feed,
                       GError **error)
{
    g_autoptr(GArray) usages = g_array_new(FALSE, FALSE, sizeof(struct past_usage));
    g_autoptr(json_t) rows =
        sql_rows(store, error,
                 "SELECT run.* FROM jsonb_array_elements_text($1) AS given(token), LATERAL ("
                 " SELECT job_id, element, user_id, account_id, cpus, memory_mib, gpus,"
                 "  to_ms(started_at + suspended_for) AS start, to_ms(finished_at) AS end, outcome,"
                 "  started_at IS NOT NULL AND part IS NULL AS charged"
                 " FROM attempts a JOIN jobs ON id = job_id"
                 " WHERE a.token = given.token OFFSET 0) run"
                 " ORDER BY run.end",
                 "j", tokens);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        feed->outcome(row_enum(row, "outcome", outcome_names), feed->context);
        if (!json_get_bool(row, "charged"))
            continue;
        const struct ended_run run = {job_facts_from_row(row), resources_from_json(row),
                                      json_get_int(row, "start"), json_get_int(row, "end")};
        const struct past_usage past = feed->ended(&run, feed->context);

        g_array_append_val(usages, past);
    }
    return rows && usage_save(store, (void *)usages->data, usages->len, error);
}

static bool feed_reservations(struct store *store, const json_t *taken, bool everything,
                              const struct feed *feed, GError **error)
{
    g_autoptr(json_t) live =
        everything ? sql_row(store, error,
                             "SELECT json_agg(id) AS ids FROM reservations WHERE NOT is_over", "")
                   : json_null();
    const json_t *lists[] = {json_object_get(live, "ids"), json_object_get(taken, "reservations")};

    for (size_t l = 0; l < G_N_ELEMENTS(lists); l++)
        for (size_t i = 0; i < json_array_size(lists[l]); i++)
            feed->reservation(json_integer_value(json_array_get(lists[l], i)), feed->context);
    return live != NULL;
}

bool feed_read(struct store *store, enum feed_extent extent, const struct feed *feed,
               struct feed_news *news, GError **error)
{
    owned(transaction) transaction = transaction_begin_snapshot(store, error);

    if (!transaction)
        return false;
    g_autoptr(json_t) taken = sql_row(
        store, error,
        "WITH taken AS (DELETE FROM inbox RETURNING *)"
        " SELECT bool_or(kind <> 'question') AS changes, bool_or(kind = 'question') AS questions,"
        " bool_or(kind = 'charter') AS charter,"
        " EXISTS (SELECT FROM reviews WHERE kind IN ('parent', 'whole', 'child')) AS children,"
        " EXISTS (SELECT FROM reviews WHERE kind = 'supply') AS arrays,"
        " json_agg(DISTINCT id) FILTER (WHERE kind = 'site') AS sites,"
        " json_agg(DISTINCT id) FILTER (WHERE kind = 'reservation') AS reservations,"
        " json_agg(json_build_object('job_id', id, 'element', element))"
        "  FILTER (WHERE kind = 'job') AS jobs,"
        " json_agg(token) FILTER (WHERE kind = 'ended') AS ended FROM taken",
        "");
    const bool everything = extent == FEED_EVERYTHING || json_get_bool(taken, "charter");
    const json_t *ended = json_object_get(taken, "ended");

    *news = (struct feed_news){everything || json_get_bool(taken, "changes"),
                               everything || json_get_bool(taken, "questions"),
                               json_get_bool(taken, "children"), json_get_bool(taken, "arrays")};
    return taken &&
           (everything ? feed_everything(store, feed, error)
                       : feed_changes(store, taken, feed, error)) &&
           (json_is_null(ended) || feed_ended(store, ended, feed, error)) &&
           feed_reservations(store, taken, everything, feed, error) &&
           transaction_commit(transaction, error);
}
