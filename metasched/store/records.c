/* The only code that writes a job's state after its submit. Each statement covers all records. */
#include "metasched/store/records.h"

#include "common/notify.h"
#include "metasched/store/arrays.h"
#include "metasched/store/facts.h"
#include "metasched/store/inbox.h"
#include "metasched/store/notices.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

#define RECORD_COLUMNS                                                                             \
    " e.job_id, e.element, state,"                                                                 \
    " user_id, may_requeue, retries, has_parents, takes_files, is_array, checkpoint_grace_s,"      \
    " notify->'on',"                                                                               \
    " CASE e.element WHEN -2 THEN (SELECT rowless FROM arrays WHERE job_id = j.id) ELSE 1 END,"    \
    " revision, wish, reason, attempts, restarts, retried, preemptions, withdrawals, gate,"        \
    " cause_job, e.handed," REFUSALS_COLUMN ", nullif(course, '{}'),"                              \
    " checkpoint, checkpoint_number, checkpoint_attempt,"                                          \
    " token, site_id, sent, phase, want, suspend,"                                                 \
    " CASE WHEN sent_request IS NOT NULL THEN sent_request WHEN own_request IS NULL THEN request"  \
    "  ELSE element_request(request, own_request) END"

static void read_job(struct cells *cells, struct record *record)
{
    record->user = cells_int(cells);
    record->may_requeue = cells_bool(cells);
    record->retries = (int)cells_int(cells);
    record->has_parents = cells_bool(cells);
    record->takes_files = cells_bool(cells);
    record->is_summary = cells_bool(cells) && record->id.element == NO_ELEMENT;
    record->makes_checkpoints = cells_int(cells) > 0;
    g_autoptr(json_t) occasions = cells_json(cells);

    record->occasions = occasions_from_json(occasions);
}

static void read_element(struct cells *cells, struct record *record)
{
    record->weight = cells_int(cells);
    record->revision = cells_int(cells);
    record->wish = cells_enum(cells, wish_names);
    record->reason = g_strdup(cells_text(cells));
    record->attempts = (int)cells_int(cells);
    record->restarts = (int)cells_int(cells);
    record->retried = (int)cells_int(cells);
    record->preemptions = (int)cells_int(cells);
    record->withdrawals = (int)cells_int(cells);
    record->stored_gate = record->gate = cells_enum(cells, gate_names);
    record->cause = cells_int(cells);
    record->inputs = g_strdup(cells_text(cells));
    g_autoptr(json_t) refused_by = cells_json(cells);
    g_autoptr(json_t) course = cells_json(cells);

    json_array_extend(record->refused_by, refused_by);
    json_object_update(record->course, course);
}

static void read_checkpoint(struct cells *cells, struct record *record)
{
    const char *files = cells_text(cells);
    const int number = (int)cells_int(cells);
    const int attempt = (int)cells_int(cells);

    if (!files)
        return;
    g_strlcpy(record->checkpoint.files, files, sizeof record->checkpoint.files);
    record->checkpoint.number = number;
    record->checkpoint_attempt = attempt;
}

static void read_attempt(struct cells *cells, struct record *record)
{
    const char *token = cells_text(cells);

    g_strlcpy(record->token, token ? token : "", sizeof record->token);
    record->site = cells_int(cells);
    record->sent = cells_bool(cells);
    record->phase = cells_enum(cells, phase_names);
    record->want = cells_enum(cells, order_want_names);
    record->suspend = cells_bool(cells);
}

static bool add_record(struct cells *cells, void *records, GError **error)
{
    struct job_id id;

    id.number = cells_int(cells);
    id.element = (int32_t)cells_int(cells);
    struct record *record = record_new(id, cells_enum(cells, job_state_names));

    g_ptr_array_add(records, record);
    read_job(cells, record);
    read_element(cells, record);
    read_checkpoint(cells, record);
    read_attempt(cells, record);
    g_autoptr(json_t) request = cells_json(cells);

    return request_from_json(request, UNKNOWN_IGNORED, &record->request, error);
}

bool jobs_lock(struct store *store, const json_t *numbers, GError **error)
{
    return sql_run(store, error,
                   LOCK_EACH_OF("value::bigint AS job_id FROM jsonb_array_elements($1)"), "j",
                   numbers);
}

bool jobs_lock_rows(struct store *store, const json_t *rows, GError **error)
{
    return sql_run(store, error, LOCK_EACH_OF("job_id FROM " GIVEN_IDS), "j", rows);
}

GPtrArray *records_read(struct store *store, const json_t *rows, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);

    return sql_stream(store, error, add_record, records,
                      FOR_EACH_GIVEN
                      "SELECT" RECORD_COLUMNS " FROM elements e"
                      " JOIN jobs j ON id = e.job_id LEFT JOIN attempts a USING (token)"
                      " WHERE " IS_GIVEN END_EACH,
                      "j", rows)
               ? g_steal_pointer(&records)
               : NULL;
}

GPtrArray *records_lock(struct store *store, const GArray *ids, GError **error)
{
    g_autoptr(json_t) given = sql_job_ids(ids);

    return records_lock_rows(store, given, error);
}

GPtrArray *records_lock_rows(struct store *store, const json_t *rows, GError **error)
{
    return jobs_lock_rows(store, rows, error) ? records_read(store, rows, error) : NULL;
}

static int compare_with_id(const void *id, const void *record)
{
    return job_id_compare(*(const struct job_id *)id, (*(struct record *const *)record)->id);
}

struct record *records_find(const GPtrArray *records, struct job_id id)
{
    struct record **found =
        records->len ? bsearch(&id, records->pdata, records->len, sizeof(void *), compare_with_id)
                     : NULL;

    return found ? *found : NULL;
}

static bool stirs_children(const struct record *record)
{
    return state_progress(record->state) != state_progress(record->stored_state);
}

static bool needs_review(const struct record *record)
{
    return record->has_parents && record->state <= JOB_HELD && record->stored_state > JOB_HELD;
}

/* Rows that were copied from it since its review was noted have missed that review. */
static bool outdates_copies(const struct record *record)
{
    return record->has_parents && record->id.element == REST_OF_ARRAY &&
           (record->gate != record->stored_gate || record->touched ||
            job_state_is_final(record->state));
}

/* Most fields are empty for most jobs, and each costs time here and in the server. */
static json_t *element_row(const struct record *record)
{
    const struct {
        const char *name;
        int64_t value;
    } numbers[] = {{"attempts", record->attempts},
                   {"restarts", record->restarts},
                   {"withdrawals", record->withdrawals},
                   {"preemptions", record->preemptions},
                   {"retried", record->retried},
                   {"cause_job", record->cause},
                   {"progress", state_progress(record->state)},
                   {"final", job_state_is_final(record->state)},
                   {"renewed", record->renewed},
                   {"suspend", record->suspend},
                   {"stirs", stirs_children(record)},
                   {"doubtful", needs_review(record)},
                   {"outdates", outdates_copies(record)}};
    json_t *row = json_pack("{s:I, s:i, s:s, s:s, s:s, s:s*, s:s*, s:s*}", "job_id",
                            (json_int_t)record->id.number, "element", record->id.element, "state",
                            job_state_names[record->state], "wish", wish_names[record->wish],
                            "gate", gate_names[record->gate], "token",
                            record->token[0] ? record->token : NULL, "handed", record->inputs,
                            "want", record->reordered ? order_want_names[record->want] : NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (numbers[i].value)
            json_object_set_new_nocheck(row, numbers[i].name, json_integer(numbers[i].value));
    if (record->reason)
        json_object_set_new(row, "reason", json_from_text(record->reason));
    if (json_array_size(record->refused_by) > 0)
        json_object_set(row, "refused_by", record->refused_by);
    if (json_object_size(record->course) > 0)
        json_object_set(row, "course", record->course);
    if (record->regraced)
        json_object_set_new(row, "grace_s", json_integer(record->grace_s));
    if (record->checkpoint.number)
        json_object_update_new(row,
                               json_pack("{s:s, s:i, s:i}", "checkpoint", record->checkpoint.files,
                                         "checkpoint_attempt", record->checkpoint_attempt,
                                         "checkpoint_number", record->checkpoint.number));
    return row;
}

static void add_event_rows(json_t *events, const struct record *record)
{
    for (size_t i = 0; i < record->happenings->len; i++) {
        const struct happening *happening = &g_array_index(record->happenings, struct happening, i);

        json_array_append_new(
            events, json_pack("{s:I, s:i, s:s, s:s, s:o}", "job_id", (json_int_t)record->id.number,
                              "element", record->id.element, "event", event_name(happening->event),
                              "state", job_state_names[happening->state], "detail",
                              json_from_text(happening->detail)));
    }
}

/* The scheduler holds the pending jobs whose gate is open, and knows of its own decisions. */
static bool concerns_scheduler(const struct record *record)
{
    return (record->state == JOB_PENDING && record->gate == GATE_OPEN) ||
           (record->stored_state == JOB_PENDING && record->stored_gate == GATE_OPEN &&
            record->state != JOB_DISPATCHED);
}

/* By token, like every statement that changes the orders of many attempts. */
static bool lock_attempts(struct store *store, const json_t *tokens, GError **error)
{
    return json_array_size(tokens) < 2 || sql_run(store, error,
                                                  "SELECT FROM attempts WHERE token = ANY "
                                                  "(ARRAY(SELECT jsonb_array_elements_text($1)))"
                                                  " ORDER BY token FOR NO KEY UPDATE",
                                                  "j", tokens);
}

static bool write_rows(struct store *store, const json_t *elements, const json_t *events,
                       const char *actor, GError **error)
{
    return sql_run(
        store, error,
        "WITH new AS (SELECT * FROM jsonb_to_recordset($1) AS new(job_id bigint, element int,"
        "  state text, wish text, reason text, attempts int, token text, restarts int,"
        "  withdrawals int, preemptions int, refused_by jsonb, final boolean, want text,"
        "  suspend boolean, renewed boolean, retried int, gate text, cause_job bigint, handed text,"
        "  progress int, stirs boolean, doubtful boolean, outdates boolean, course jsonb,"
        "  grace_s bigint, checkpoint text, checkpoint_attempt int, checkpoint_number int)),"
        " element AS (UPDATE elements e SET state = new.state, wish = new.wish,"
        "  reason = new.reason, attempts = coalesce(new.attempts, 0), token = new.token,"
        "  restarts = coalesce(new.restarts, 0), withdrawals = coalesce(new.withdrawals, 0),"
        "  refused_by = coalesce(new.refused_by, '[]'), revision = revision + 1,"
        "  preemptions = coalesce(new.preemptions, 0), retried = coalesce(new.retried, 0),"
        "  gate = new.gate, cause_job = new.cause_job, handed = new.handed,"
        "  progress = coalesce(new.progress, 0), course = coalesce(new.course, '{}'),"
        "  checkpoint = new.checkpoint, checkpoint_attempt = new.checkpoint_attempt,"
        "  checkpoint_number = new.checkpoint_number,"
        "  checkpoint_at = CASE WHEN new.checkpoint IS NULL THEN NULL"
        "   WHEN (e.checkpoint_attempt, e.checkpoint_number)"
        "    = (new.checkpoint_attempt, new.checkpoint_number) THEN checkpoint_at ELSE now() END,"
        "  ready_at = CASE WHEN e.gate = 'parents' AND new.gate <> 'parents' THEN now()"
        "   ELSE ready_at END,"
        "  queued_at = CASE WHEN (e.state = 'held' AND new.state <> 'held') OR renewed THEN now()"
        "   ELSE queued_at END,"
        "  finished_at = CASE WHEN final THEN coalesce((SELECT a.finished_at"
        "   FROM attempts a WHERE a.token = new.token), now()) END"
        "  FROM new WHERE (e.job_id, e.element) = (new.job_id, new.element)),"
        " attempt AS (UPDATE attempts a SET want = new.want, suspend = new.suspend IS TRUE,"
        "  grace_s = CASE WHEN new.grace_s IS NULL THEN a.grace_s ELSE nullif(new.grace_s, 0) END,"
        "  order_number = NULL"
        "  FROM new WHERE a.token = new.token AND new.want IS NOT NULL),"
        " note AS (INSERT INTO reviews (kind, job_id, element) SELECT 'parent', job_id, element"
        "   FROM new WHERE stirs AND has_children(job_id)"
        "  UNION ALL SELECT CASE element WHEN -2 THEN 'whole' ELSE 'child' END, job_id, element"
        "   FROM new WHERE doubtful UNION ALL SELECT 'whole', job_id, 0 FROM new WHERE outdates)"
        " INSERT INTO events (job_id, element, event, state, detail, actor)"
        " SELECT *, $3 FROM jsonb_to_recordset($2)"
        "  AS event(job_id bigint, element int, event text, state text, detail text)",
        "jjs", elements, events, actor);
}

bool records_save(struct store *store, const GPtrArray *records, const char *actor, GError **error)
{
    g_autoptr(json_t) elements = json_array();
    g_autoptr(json_t) events = json_array();
    g_autoptr(json_t) reordered = json_array();
    g_autoptr(json_t) notices = json_array();
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(GArray) news = g_array_new(FALSE, FALSE, sizeof(struct job_id));

    for (size_t i = 0; i < records->len; i++) {
        struct record *record = records->pdata[i];

        if (record->is_summary || (record->happenings->len == 0 && !record->touched))
            continue;
        g_ptr_array_add(changed, record);
        if (stirs_children(record) || needs_review(record))
            wake_note(store, TOPIC_SCHEDULER, 0);
        json_array_append_new(elements, element_row(record));
        add_event_rows(events, record);
        notices_of_record(notices, record);
        wake_note(store, TOPIC_JOB, record->id.number);
        if (record->reordered) {
            json_array_append_new(reordered, json_string(record->token));
            wake_note(store, TOPIC_SITE, record->site);
        }
        if (concerns_scheduler(record))
            g_array_append_val(news, record->id);
    }
    return json_array_size(elements) == 0 ||
           (lock_attempts(store, reordered, error) &&
            write_rows(store, elements, events, actor, error) &&
            arrays_recount(store, changed, notices, error) && notices_save(store, notices, error) &&
            inbox_add_jobs(store, news, error));
}
