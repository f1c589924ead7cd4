/* An event holds all that will be said of it, since its job may have changed again by then. */
#include "metasched/store/notices.h"

#include "common/notify.h"
#include "metasched/store/reservations.h"
#include "metasched/store/sql.h"

static void add_notice(json_t *notices, int64_t job, const char *type, enum job_state state,
                       const char *reason)
{
    json_array_append_new(notices, json_pack("{s:I, s:s, s:s, s:o}", "job", (json_int_t)job, "type",
                                             type, "state", job_state_names[state], "reason",
                                             json_from_text(reason)));
}

void notice_start(json_t *notices, int64_t job, unsigned occasions)
{
    if (occasions & OCCASION(BEGIN))
        add_notice(notices, job, "job.started", JOB_RUNNING, NULL);
}

void notice_end(json_t *notices, int64_t job, unsigned occasions, enum job_state state,
                const char *reason)
{
    if (occasions & occasions_of_end(state))
        add_notice(notices, job, "job.ended", state, reason);
}

static bool is_requeue(enum job_event event)
{
    return event == EVENT_REQUEUED || event == EVENT_RETRIED || event == EVENT_PREEMPTED ||
           event == EVENT_MIGRATED;
}

void notices_of_record(json_t *notices, const struct record *record)
{
    enum job_state before = record->stored_state;

    if (!record->occasions || record->id.element != NO_ELEMENT)
        return;
    for (guint i = 0; i < record->happenings->len; i++) {
        const struct happening *now = &g_array_index(record->happenings, struct happening, i);

        if (now->event == EVENT_STARTED)
            notice_start(notices, record->id.number, record->occasions);
        else if (is_requeue(now->event) && record->occasions & OCCASION(REQUEUE))
            add_notice(notices, record->id.number, "job.requeued", now->state, now->detail);
        else if (job_state_is_final(now->state) && !job_state_is_final(before))
            notice_end(notices, record->id.number, record->occasions, now->state, now->detail);
        before = now->state;
    }
}

bool notices_save(struct store *store, const json_t *notices, GError **error)
{
    return json_array_size(notices) == 0 ||
           sql_run(
               store, error,
               "INSERT INTO notices (user_id, kind, target, event)"
               " SELECT job.user_id, kind, target, event"
               " FROM jsonb_array_elements($1) WITH ORDINALITY AS given(notice, n),"
               " LATERAL (SELECT user_id, notify, jsonb_build_object('type', notice->'type',"
               "   'at', time_text(now()), 'job', jsonb_build_object('id', j.id::text,"
               "   'name', j.name, 'state', notice->'state', 'reason', notice->'reason',"
               "   'site', (SELECT name FROM members WHERE id = a.site_id),"
               "   'exit_code', CASE WHEN ended THEN exit_code END,"
               "   'signal', CASE WHEN ended THEN signal END,"
               "   'submitted_at', time_text(submitted_at),"
               "   'started_at', time_text(coalesce(a.started_at, r.started_at)),"
               "   'finished_at', CASE WHEN ended THEN time_text(e.finished_at) END,"
               "   'elements', counts)) AS event"
               "  FROM (SELECT notice->>'type' = 'job.ended' AS ended) moment, jobs j"
               "  JOIN elements e ON (e.job_id, e.element) = (j.id, -1)"
               "  LEFT JOIN attempts a ON a.token = e.token LEFT JOIN arrays r ON r.job_id = j.id"
               "  WHERE j.id = (notice->'job')::bigint OFFSET 0) job,"
               " LATERAL (SELECT kind, target FROM destinations WHERE user_id = job.user_id"
               "   AND about <> 'reservations' AND (kind = 'webhook' OR NOT notify ? 'to')"
               "  UNION ALL SELECT 'mail', jsonb_array_elements_text(notify->'to')) targets"
               " ORDER BY n",
               "j", notices);
}

#define HEARERS " FROM destinations WHERE user_id = $1 AND about <> 'jobs'"

/* A booking that is "undone" is only being tried at other sites. */
bool notices_of_reservation(struct store *store, int64_t id, int64_t owner, const json_t *events,
                            GError **error)
{
    if (json_array_size(events) == 0)
        return true;
    g_autoptr(json_t) hearer = sql_row(store, error, "SELECT" HEARERS, "i", owner);

    if (!json_is_object(hearer))
        return hearer != NULL;
    g_autoptr(json_t) shown =
        reservations_list(store, &(struct member){.id = owner}, true, id - 1, 1, error);

    return shown &&
           sql_run(store, error,
                   "INSERT INTO notices (user_id, kind, target, event) SELECT $1, kind, target,"
                   " jsonb_build_object('type', 'reservation.' || (item->>'event'),"
                   "  'at', time_text(now()), 'detail', item->'detail', 'reservation',"
                   "  (SELECT jsonb_object_agg(key, value) FROM jsonb_each($3::jsonb->0)"
                   "   WHERE key = ANY ('{id,name,state,start,end,parts}')))"
                   " FROM jsonb_array_elements($2) WITH ORDINALITY AS given(item, n),"
                   " (SELECT kind, target" HEARERS ") hearers"
                   " WHERE item->>'event' <> 'undone' ORDER BY n",
                   "ijj", owner, events, shown);
}
