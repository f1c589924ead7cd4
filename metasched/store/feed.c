/* An inbox row that commits after the snapshot began stays for the next read, so none is missed. */
#include "metasched/store/feed.h"

#include "metasched/store/charter.h"
#include "metasched/store/facts.h"
#include "metasched/store/fleet.h"
#include "metasched/store/mirror.h"
#include "metasched/store/sql.h"
#include "metasched/store/transitions.h"

enum {
    MAX_KNOWN_REQUESTS = 50000,
    ROWS_BETWEEN_VACUUMS = 10000,
};

struct feeder {
    struct store *store;
    const struct feed *feed;
    struct mirror *mirror;
    GHashTable *requests; /* during a read: those that it has parsed, by their text */
    int64_t deleted;      /* rows of the inbox, since it was vacuumed */
};

static void request_free(void *request)
{
    request_clear(request);
    g_free(request);
}

struct feeder *feeder_new(struct store *store, const struct feed *feed)
{
    const struct feeder feeder = {
        store, feed, mirror_new(),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, request_free)};

    return g_memdup2(&feeder, sizeof feeder);
}

void feeder_free(struct feeder *feeder)
{
    mirror_free(feeder->mirror);
    g_hash_table_unref(feeder->requests);
    g_free(feeder);
}

static const struct request *parse_request(const struct feeder *feeder, const char *text,
                                           GError **error)
{
    struct request *request = g_hash_table_lookup(feeder->requests, text);

    if (request)
        return request;
    g_autoptr(json_t) json = json_loads(text, 0, NULL);

    if (g_hash_table_size(feeder->requests) == MAX_KNOWN_REQUESTS)
        g_hash_table_remove_all(feeder->requests);
    request = g_new(struct request, 1);
    g_hash_table_insert(feeder->requests, g_strdup(text), request);
    return request_from_json(json, UNKNOWN_IGNORED, request, error) ? request : NULL;
}

#define IS_SHOWN "state = 'pending' AND gate = 'open'"

#define JOBS_WITH_REQUESTS                                                                         \
    "SELECT" FACT_COLUMNS ", revision, fence, CASE WHEN NOT (" IS_SHOWN ") THEN NULL"              \
    " WHEN own_request IS NULL AND course = '{}' THEN request"                                     \
    " ELSE element_request(request, own_request) || course END," REFUSALS_COLUMN                   \
    " FROM elements e JOIN jobs ON id = job_id WHERE "

static bool feed_job(struct cells *cells, void *context, GError **error)
{
    const struct feeder *feeder = context;
    struct job_facts job = job_facts_from_cells(cells);

    job.revision = cells_int(cells);
    job.fence = cells_bool(cells);
    const char *text = cells_text(cells);
    const struct request *request = text ? parse_request(feeder, text, error) : NULL;
    g_autoptr(json_t) refused_by = cells_json(cells);
    auto_request narrowed = REQUEST_INIT;

    if (text && !request)
        return false;
    if (request && refused_by) {
        request_copy(&narrowed, request);
        request_exclude(&narrowed, refused_by);
        request = &narrowed;
    }
    feeder->feed->job(&job, request, feeder->feed->context);
    return true;
}

static bool feed_all_jobs(struct feeder *feeder, GError **error)
{
    return sql_stream(feeder->store, error, feed_job, feeder,
                      JOBS_WITH_REQUESTS IS_SHOWN " AND finished_at IS NULL", "");
}

static bool feed_changed_jobs(struct feeder *feeder, const json_t *taken, GError **error)
{
    return !json_get_text(taken, "jobs") ||
           sql_stream(feeder->store, error, feed_job, feeder,
                      "SELECT found.* FROM (SELECT DISTINCT * FROM unnest($1::bigint[], $2::int[])"
                      " AS ids(job_id, element) ORDER BY 1, 2) given,"
                      " LATERAL (" JOBS_WITH_REQUESTS IS_GIVEN END_EACH,
                      "ss", json_get_text(taken, "jobs"), json_get_text(taken, "elements"));
}

static bool is_among(int64_t id, const GPtrArray *sites)
{
    for (size_t i = 0; i < sites->len; i++)
        if (((const struct site *)sites->pdata[i])->id == id)
            return true;
    return false;
}

/* Those that the inbox names, or all. */
static bool feed_sites(struct feeder *feeder, const json_t *taken, bool all, GError **error)
{
    const struct feed *feed = feeder->feed;
    const json_t *ids = json_object_get(taken, "sites"), *notes = json_object_get(taken, "notes");

    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);

        (json_is_true(json_array_get(note, 0)) ? mirror_note_nodes : mirror_note_attempts)(
            feeder->mirror, json_integer_value(json_array_get(note, 1)), json_array_get(note, 2));
    }
    if (!all && json_is_null(ids))
        return true;
    g_autoptr(GPtrArray) sites =
        fleet_follow(feeder->store, feeder->mirror, all ? NULL : ids, error);

    for (size_t i = 0; sites && i < json_array_size(ids); i++) {
        const int64_t id = json_integer_value(json_array_get(ids, i));

        if (!is_among(id, sites)) {
            mirror_forget(feeder->mirror, id);
            feed->site(id, NULL, feed->context);
        }
    }
    while (sites && sites->len) {
        struct site *site = g_ptr_array_steal_index(sites, 0);

        feed->site(site->id, site, feed->context);
    }
    return sites != NULL;
}

static bool feed_charter(struct store *store, const struct feed *feed, GError **error)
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
    return rows != NULL;
}

static bool feed_state(struct feeder *feeder, const json_t *taken, bool everything, GError **error)
{
    const struct feed *feed = feeder->feed;
    const bool restart = everything || json_get_bool(taken, "charter");

    if (everything) {
        mirror_free(feeder->mirror);
        feeder->mirror = mirror_new();
    }
    if ((restart && !feed_charter(feeder->store, feed, error)) ||
        !feed_sites(feeder, taken, restart, error))
        return false;
    if (restart)
        feed->restarted(!everything, feed->context);
    const bool fed =
        everything ? feed_all_jobs(feeder, error) : feed_changed_jobs(feeder, taken, error);

    g_hash_table_remove_all(feeder->requests);
    return fed;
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
static bool feed_ended(struct store *store, const char *tokens, const struct feed *feed,
                       GError **error)
{
    g_autoptr(GArray) usages = g_array_new(FALSE, FALSE, sizeof(struct past_usage));
    g_autoptr(json_t) rows =
        sql_rows(store, error,
                 "SELECT run.* FROM unnest($1::text[]) AS given(token), LATERAL ("
                 " SELECT job_id, element, user_id, account_id, cpus, memory_mib, gpus,"
                 "  to_ms(started_at + suspended_for) AS start, to_ms(finished_at) AS end, outcome,"
                 "  started_at IS NOT NULL AND part IS NULL AS charged"
                 " FROM attempts a JOIN jobs ON id = job_id"
                 " WHERE a.token = given.token OFFSET 0) run"
                 " ORDER BY run.end",
                 "s", tokens);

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

/* The commit need not wait for the disk. If it is lost, the rows are back and their usage is
 * unsaved, and whatever was decided from them is lost too, being later. */
static json_t *take_inbox(struct store *store, bool everything, GError **error)
{
    return sql_row(
        store, error,
        "WITH taken AS (DELETE FROM inbox RETURNING *)"
        " SELECT count(*), set_config('synchronous_commit', 'off', true),"
        " bool_or(kind NOT IN ('question', 'attempts', 'nodes')) AS changes,"
        " bool_or(kind = 'question') AS questions,"
        " bool_or(kind = 'charter') AS charter, bool_or(kind = 'everything') AS everything,"
        " EXISTS (SELECT FROM reviews WHERE kind IN ('parent', 'whole', 'child')) AS children,"
        " EXISTS (SELECT FROM reviews WHERE kind = 'supply') AS arrays,"
        " json_agg(DISTINCT id) FILTER (WHERE kind = 'site') AS sites,"
        " json_agg(DISTINCT id) FILTER (WHERE kind = 'reservation') AS reservations,"
        " json_agg(json_build_array(kind = 'nodes', id, keys))"
        "  FILTER (WHERE (SELECT NOT $1) AND kind IN ('nodes', 'attempts')) AS notes,"
        " array_agg(id) FILTER (WHERE (SELECT NOT $1) AND kind = 'job') AS jobs,"
        " array_agg(element) FILTER (WHERE (SELECT NOT $1) AND kind = 'job') AS elements,"
        " (SELECT array_agg(token) FROM taken, unnest(keys) AS token WHERE kind = 'ended') AS ended"
        " FROM taken",
        "b", everything);
}

/* Each read goes through all of the table's pages, so autovacuum's minute is too long to wait. */
static bool keep_inbox_small(struct feeder *feeder, int64_t deleted, GError **error)
{
    feeder->deleted += deleted;
    if (feeder->deleted < ROWS_BETWEEN_VACUUMS)
        return true;
    feeder->deleted = 0;
    return sql_script(feeder->store, "VACUUM (SKIP_LOCKED) inbox", error);
}

bool feed_read(struct feeder *feeder, enum feed_extent extent, struct feed_news *news,
               GError **error)
{
    struct store *store = feeder->store;
    owned(transaction) transaction = transaction_begin_routine_snapshot(store, error);
    g_autoptr(json_t) taken =
        transaction ? take_inbox(store, extent == FEED_EVERYTHING, error) : NULL;
    const bool everything = extent == FEED_EVERYTHING || json_get_bool(taken, "everything");
    const char *ended = json_get_text(taken, "ended");

    *news = (struct feed_news){everything || json_get_bool(taken, "changes"),
                               everything || json_get_bool(taken, "questions"),
                               json_get_bool(taken, "children"), json_get_bool(taken, "arrays")};
    return taken && feed_state(feeder, taken, everything, error) &&
           (!ended || feed_ended(store, ended, feeder->feed, error)) &&
           feed_reservations(store, taken, everything || json_get_bool(taken, "charter"),
                             feeder->feed, error) &&
           transaction_commit(transaction, error) &&
           keep_inbox_small(feeder, json_get_int(taken, "count"), error);
}
