/* The only code that writes a job's state after its submit. Each statement covers all records. */
#include "metasched/store/records.h"

#include "metasched/store/inbox.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

static struct record *record_from_row(const json_t *row, GError **error)
{
    owned(record) record = record_new(row_job_id(row), row_enum(row, "state", job_state_names));

    record->user = json_get_int(row, "user_id");
    record->may_requeue = json_get_bool(row, "may_requeue");
    record->revision = json_get_int(row, "revision");
    record->wish = row_enum(row, "wish", wish_names);
    record->reason = g_strdup(json_get_text(row, "reason"));
    record->attempts = (int)json_get_int(row, "attempts");
    record->restarts = (int)json_get_int(row, "restarts");
    record->withdrawals = (int)json_get_int(row, "withdrawals");
    json_array_extend(record->refused_by, json_object_get(row, "refused_by"));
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

GPtrArray *records_lock(struct store *store, const GArray *ids, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    g_autoptr(json_t) given = sql_job_ids(ids);

    /* Apart from the reading: a statement that waits for a lock keeps its old view of joins. */
    if (!sql_run(store, error,
                 FOR_EACH_GIVEN "SELECT FROM elements e WHERE " IS_GIVEN
                                " FOR NO KEY UPDATE" END_EACH,
                 "j", given))
        return NULL;
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        FOR_EACH_GIVEN
        "SELECT e.job_id, e.element, user_id, request, may_requeue, revision, state, wish, reason,"
        " attempts, restarts, withdrawals, preemptions, refused_by, token, site_id, phase, want,"
        " suspend, sent"
        " FROM elements e JOIN jobs ON id = e.job_id LEFT JOIN attempts USING (token)"
        " WHERE " IS_GIVEN END_EACH,
        "j", given);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct record *record = record_from_row(json_array_get(rows, i), error);

        if (!record)
            return NULL;
        g_ptr_array_add(records, record);
    }
    return rows ? g_steal_pointer(&records) : NULL;
}

GPtrArray *records_lock_rows(struct store *store, const json_t *rows, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(struct job_id));

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const struct job_id id = row_job_id(json_array_get(rows, i));

        g_array_append_val(ids, id);
    }
    return records_lock(store, ids, error);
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

static json_t *element_row(const struct record *record)
{
    return json_pack(
        "{s:I, s:i, s:s, s:s, s:o, s:i, s:s*, s:i, s:i, s:i, s:O, s:b, s:b, s:b, s:s*}", "job_id",
        (json_int_t)record->id.number, "element", record->id.element, "state",
        job_state_names[record->state], "wish", wish_names[record->wish], "reason",
        json_from_text(record->reason), "attempts", record->attempts, "token",
        record->token[0] ? record->token : NULL, "restarts", record->restarts, "withdrawals",
        record->withdrawals, "preemptions", record->preemptions, "refused_by", record->refused_by,
        "final", job_state_is_final(record->state), "renewed", record->renewed, "suspend",
        record->suspend, "want", record->reordered ? order_want_names[record->want] : NULL);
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

/* The scheduler holds the pending jobs, and knows of its own decisions. */
static bool concerns_scheduler(const struct record *record)
{
    return record->state == JOB_PENDING ||
           (record->stored_state == JOB_PENDING && record->state != JOB_DISPATCHED);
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
        "  suspend boolean, renewed boolean)),"
        " element AS (UPDATE elements e SET state = new.state, wish = new.wish,"
        "  reason = new.reason, attempts = new.attempts, token = new.token,"
        "  restarts = new.restarts, withdrawals = new.withdrawals, refused_by = new.refused_by,"
        "  revision = revision + 1, preemptions = new.preemptions,"
        "  queued_at = CASE WHEN e.state = 'held' OR renewed THEN now()"
        "   ELSE queued_at END,"
        "  finished_at = CASE WHEN final THEN coalesce((SELECT a.finished_at"
        "   FROM attempts a WHERE a.token = new.token), now()) END"
        "  FROM new WHERE (e.job_id, e.element) = (new.job_id, new.element)),"
        " attempt AS (UPDATE attempts a SET want = new.want, suspend = new.suspend,"
        "  order_number = NULL"
        "  FROM new WHERE a.token = new.token AND new.want IS NOT NULL)"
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
    g_autoptr(GArray) news = g_array_new(FALSE, FALSE, sizeof(struct job_id));

    for (size_t i = 0; i < records->len; i++) {
        const struct record *record = records->pdata[i];

        if (record->happenings->len == 0)
            continue;
        json_array_append_new(elements, element_row(record));
        add_event_rows(events, record);
        wake_note(store, TOPIC_JOB, record->id.number);
        if (record->reordered) {
            json_array_append_new(reordered, json_string(record->token));
            wake_note(store, TOPIC_SITE, record->site);
        }
        if (concerns_scheduler(record))
            g_array_append_val(news, record->id);
    }
    return json_array_size(elements) == 0 || (lock_attempts(store, reordered, error) &&
                                              write_rows(store, elements, events, actor, error) &&
                                              inbox_add_jobs(store, news, error));
}
