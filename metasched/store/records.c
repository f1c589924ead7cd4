/* The only code that writes a job's state after its submit. Each statement covers all records. */
#include "metasched/store/records.h"

#include "common/notify.h"
#include "metasched/store/arrays.h"
#include "metasched/store/inbox.h"
#include "metasched/store/notices.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

static struct record *record_from_row(const json_t *row, GError **error)
{
    owned(record) record = record_new(row_job_id(row), row_enum(row, "state", job_state_names));

    record->user = json_get_int(row, "user_id");
    record->may_requeue = json_get_bool(row, "may_requeue");
    record->retries = (int)json_get_int(row, "retries");
    record->retried = (int)json_get_int(row, "retried");
    record->occasions = occasions_from_json(json_object_get(row, "occasions"));
    record->has_parents = json_get_bool(row, "has_parents");
    record->takes_files = json_get_bool(row, "takes_files");
    record->is_summary = json_get_bool(row, "is_array") && record->id.element == NO_ELEMENT;
    record->weight = json_get_int(row, "weight");
    record->stored_gate = record->gate = row_enum(row, "gate", gate_names);
    record->cause = json_get_int(row, "cause_job");
    record->inputs = g_strdup(json_get_text(row, "handed"));
    record->revision = json_get_int(row, "revision");
    record->wish = row_enum(row, "wish", wish_names);
    record->reason = g_strdup(json_get_text(row, "reason"));
    record->attempts = (int)json_get_int(row, "attempts");
    record->restarts = (int)json_get_int(row, "restarts");
    record->withdrawals = (int)json_get_int(row, "withdrawals");
    json_array_extend(record->refused_by, json_object_get(row, "refused_by"));
    json_object_update(record->course, json_object_get(row, "course"));
    record->makes_checkpoints = json_get_int(row, "checkpoint_grace_s") > 0;
    if (json_get_text(row, "checkpoint")) {
        g_strlcpy(record->checkpoint.files, json_get_text(row, "checkpoint"),
                  sizeof record->checkpoint.files);
        record->checkpoint.number = (int)json_get_int(row, "checkpoint_number");
        record->checkpoint_attempt = (int)json_get_int(row, "checkpoint_attempt");
    }
    if (json_get_text(row, "token"))
        g_strlcpy(record->token, json_get_text(row, "token"), sizeof record->token);
    record->site = json_get_int(row, "site_id");
    record->sent = json_get_bool(row, "sent");
    record->phase = row_enum(row, "phase", phase_names);
    record->suspend = json_get_bool(row, "suspend");
    record->preemptions = (int)json_get_int(row, "preemptions");
    record->want = row_enum(row, "want", order_want_names);
    if (!request_from_json(json_object_get(row, "request"), UNKNOWN_IGNORED, &record->request,
                           error))
        return NULL;
    return g_steal_pointer(&record);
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
    g_autoptr(json_t) found = sql_rows(
        store, error,
        FOR_EACH_GIVEN
        "SELECT e.job_id, e.element, user_id, may_requeue, revision, state, wish, reason,"
        " coalesce(sent_request, element_request(j.request, own_request)) AS request,"
        " attempts, restarts, withdrawals, preemptions, refused_by, token, site_id, phase, want,"
        " suspend, sent, retries, retried, has_parents, takes_files, is_array, gate, cause_job,"
        " course, checkpoint_grace_s, checkpoint, checkpoint_attempt, checkpoint_number,"
        " notify->'on' AS occasions,"
        " e.handed, CASE e.element WHEN -2 THEN (SELECT rowless FROM arrays WHERE job_id = j.id)"
        "  ELSE 1 END AS weight"
        " FROM elements e JOIN jobs j ON id = e.job_id LEFT JOIN attempts a USING (token)"
        " WHERE " IS_GIVEN END_EACH,
        "j", rows);

    for (size_t i = 0; i < json_array_size(found); i++) {
        struct record *record = record_from_row(json_array_get(found, i), error);

        if (!record)
            return NULL;
        g_ptr_array_add(records, record);
    }
    return found ? g_steal_pointer(&records) : NULL;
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

static json_t *element_row(const struct record *record)
{
    json_t *row = json_pack(
        "{s:I, s:i, s:s, s:s, s:o, s:i, s:s*, s:i, s:i, s:i, s:O, s:b, s:b, s:b, s:s*}", "job_id",
        (json_int_t)record->id.number, "element", record->id.element, "state",
        job_state_names[record->state], "wish", wish_names[record->wish], "reason",
        json_from_text(record->reason), "attempts", record->attempts, "token",
        record->token[0] ? record->token : NULL, "restarts", record->restarts, "withdrawals",
        record->withdrawals, "preemptions", record->preemptions, "refused_by", record->refused_by,
        "final", job_state_is_final(record->state), "renewed", record->renewed, "suspend",
        record->suspend, "want", record->reordered ? order_want_names[record->want] : NULL);

    json_object_update_new(
        row, json_pack("{s:i, s:s, s:o, s:s*, s:i, s:b, s:b, s:b}", "retried", record->retried,
                       "gate", gate_names[record->gate], "cause_job",
                       json_from_count(record->cause), "handed", record->inputs, "progress",
                       (int)state_progress(record->state), "stirs", stirs_children(record),
                       "doubtful", needs_review(record), "outdates", outdates_copies(record)));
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
        "  reason = new.reason, attempts = new.attempts, token = new.token,"
        "  restarts = new.restarts, withdrawals = new.withdrawals, refused_by = new.refused_by,"
        "  revision = revision + 1, preemptions = new.preemptions, retried = new.retried,"
        "  gate = new.gate, cause_job = new.cause_job, handed = new.handed,"
        "  progress = new.progress, course = coalesce(new.course, '{}'),"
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
        " attempt AS (UPDATE attempts a SET want = new.want, suspend = new.suspend,"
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
