/* Counts move with each change of an element, so reading them never visits the elements. */
#include "metasched/store/arrays.h"

#include "metasched/store/notices.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

bool elements_provide(struct store *store, const json_t *ids, GError **error)
{
    return sql_run(
        store, error,
        "WITH made AS (INSERT INTO elements (job_id, element, state, reason, gate, progress,"
        "   cause_job, handed, queued_at, finished_at)"
        "  SELECT given.job_id, given.element, state, reason, gate, progress, cause_job, handed,"
        "   queued_at, finished_at"
        "  FROM (SELECT DISTINCT * FROM " GIVEN_IDS " WHERE element >= 0) given,"
        "   element_at(given.job_id, given.element) e WHERE e.element = -2"
        "  RETURNING job_id, element),"
        " history AS (INSERT INTO events (job_id, element, at, event, state, actor, detail)"
        "  SELECT job_id, element, past.* FROM made,"
        "  LATERAL (SELECT at, event, state, actor, detail"
        "   FROM events WHERE job_id = made.job_id AND element = -2 ORDER BY id OFFSET 0) past),"
        " fewer AS (UPDATE arrays a SET rowless = rowless - made.count"
        "  FROM (SELECT job_id, count(*) FROM made GROUP BY 1) made WHERE a.job_id = made.job_id"
        "  RETURNING a.job_id, rowless)"
        " UPDATE elements SET state = 'completed', progress = 0, finished_at = now()"
        " WHERE job_id = ANY (ARRAY(SELECT job_id FROM fewer WHERE rowless = 0)) AND element = -2",
        "j", ids);
}

/* `shared` is the reason of an element that has just ended, or NULL. */
static json_t *explain_end(const struct tally *tally, const char *shared)
{
    const int64_t size = tally_between(tally, JOB_PENDING, JOB_CANCELLED);
    const int64_t flawed = size - tally->count[JOB_COMPLETED];

    if (!job_state_is_final(tally_state(tally)) || flawed == 0)
        return json_null();
    if (shared || tally->count[JOB_CANCELLED] == size)
        return json_from_text(shared);
    return json_sprintf(_("%ld of its %ld elements did not complete"), (long)flawed, (long)size);
}

static bool has_just_started(const struct record *record)
{
    for (guint i = 0; i < record->happenings->len; i++)
        if (g_array_index(record->happenings, struct happening, i).event == EVENT_STARTED)
            return true;
    return false;
}

/* From the array's row and the changes in `records`, which begin at `*next`. */
static json_t *recount(const json_t *row, const GPtrArray *records, guint *next, json_t *notices)
{
    const int64_t number = json_get_int(row, "job_id");
    const struct tally before = tally_from_json(json_object_get(row, "counts"));
    struct tally after = before;
    const char *shared = NULL;
    bool started = false, began = false;
    unsigned occasions = 0;

    for (; *next < records->len; ++*next) {
        const struct record *record = records->pdata[*next];
        const bool is_rest = record->id.element == REST_OF_ARRAY;

        if (record->id.number > number)
            break;
        after.count[record->stored_state] -= record->weight;
        after.count[record->state] += record->weight;
        started |= record->stored_state == JOB_DISPATCHED;
        occasions = record->occasions;
        began |= occasions && has_just_started(record);
        if (is_rest || record->cause)
            shared = record->reason;
    }
    const enum job_state state = tally_state(&after);
    const bool ended = job_state_is_final(state) && !job_state_is_final(tally_state(&before));
    json_t *reason = explain_end(&after, shared);

    if (began && json_get_bool(row, "unstarted"))
        notice_start(notices, number, occasions);
    if (ended)
        notice_end(notices, number, occasions, state, json_string_value(reason));
    return json_pack("{s:I, s:o, s:s, s:o, s:i, s:b, s:b, s:b, s:b, s:b}", "job_id",
                     (json_int_t)number, "counts", tally_to_json(&after), "state",
                     job_state_names[state], "reason", reason, "progress",
                     (int)tally_progress(&after), "final", job_state_is_final(state), "ended",
                     ended, "stirs", tally_progress(&after) != tally_progress(&before), "started",
                     started, "hungry", after.count[JOB_PENDING] > 0);
}

static bool write_counts(struct store *store, const json_t *rows, GError **error)
{
    return sql_run(
        store, error,
        "WITH new AS (SELECT * FROM jsonb_to_recordset($1) AS new(job_id bigint, counts jsonb,"
        "  state text, reason text, progress int, final boolean, ended boolean, stirs boolean,"
        "  started boolean, hungry boolean)),"
        " counted AS (UPDATE arrays a SET counts = new.counts,"
        "  started_at = coalesce(started_at, CASE WHEN started THEN (SELECT min(t.started_at)"
        "   FROM attempts t WHERE t.job_id = a.job_id) END) FROM new WHERE a.job_id = new.job_id),"
        " whole AS (UPDATE elements e SET state = new.state, reason = new.reason,"
        "  progress = new.progress, finished_at = CASE WHEN final THEN now() END"
        "  FROM new WHERE (e.job_id, e.element) = (new.job_id, -1)"
        "  AND (e.state <> new.state OR stirs)),"
        " event AS (INSERT INTO events (job_id, element, event, state, detail)"
        "  SELECT job_id, -1, state, state, reason FROM new WHERE ended)"
        " INSERT INTO reviews (kind, job_id) SELECT 'supply', job_id FROM new WHERE hungry"
        " UNION ALL SELECT 'parent', job_id FROM new WHERE stirs AND has_children(job_id)",
        "j", rows);
}

bool arrays_recount(struct store *store, const GPtrArray *records, json_t *notices, GError **error)
{
    g_autoptr(GPtrArray) elements = g_ptr_array_new();
    g_autoptr(json_t) numbers = json_array();
    g_autoptr(json_t) counted = json_array();
    int64_t latest = 0;
    guint next = 0;

    for (guint i = 0; i < records->len; i++) {
        struct record *record = records->pdata[i];

        if (record->id.element == NO_ELEMENT)
            continue;
        g_ptr_array_add(elements, record);
        if (record->id.number != latest)
            json_array_append_new(numbers, json_integer(record->id.number));
        latest = record->id.number;
    }
    if (elements->len == 0)
        return true;
    g_autoptr(json_t) rows =
        sql_rows(store, error,
                 "SELECT job_id, counts, started_at IS NULL AS unstarted FROM arrays"
                 " WHERE job_id = " ANY_NUMBER " ORDER BY 1",
                 "j", numbers);

    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(counted, recount(json_array_get(rows, i), elements, &next, notices));
    wake_note(store, TOPIC_SCHEDULER, 0);
    return rows && write_counts(store, counted, error);
}

bool array_note(struct store *store, int64_t array, const char *event, const char *actor,
                const char *detail, GError **error)
{
    wake_note(store, TOPIC_JOB, array);
    return sql_run(store, error,
                   "INSERT INTO events (job_id, element, event, state, actor, detail)"
                   " SELECT job_id, element, $2, state, $3, $4 FROM elements"
                   " WHERE job_id = $1 AND element = -1",
                   "isss", array, event, actor, detail);
}
