/* Each action locks its jobs, asks the table of transitions, and saves. */
#include "metasched/store/actions.h"

#include "common/units.h"
#include "metasched/store/jobs.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

static struct record *find_own(const GPtrArray *records, const struct member *actor,
                               struct job_id id, GError **error)
{
    struct record *record = records_find(records, id);

    if (record && (actor->is_operator || record->user == actor->id))
        return record;
    job_not_found(id, error);
    return NULL;
}

/* An object with a field for each job that could not be submitted as it is any more. */
static json_t *find_lapsed(struct store *store, const struct member *actor, const GArray *ids,
                           GError **error)
{
    g_autoptr(json_t) given = sql_job_ids(ids);
    g_autoptr(json_t) row = sql_row(
        store, error,
        "SELECT coalesce(json_object_agg(id, true), '{}') AS lapsed FROM (" FOR_EACH_GIVEN
        "SELECT job_id_text(job_id, element) AS id FROM elements e JOIN jobs j ON j.id = job_id"
        " JOIN queues q ON q.id = queue_id JOIN members m ON m.id = user_id"
        " LEFT JOIN accounts a ON a.id = j.account_id WHERE " IS_GIVEN
        " AND (q.removed_at IS NOT NULL OR a.removed_at IS NOT NULL OR m.removed_at IS NOT NULL"
        "  OR EXISTS (SELECT FROM reservations r WHERE r.id = j.reservation_id AND NOT is_over"
        "   AND NOT may_use(r, m.id))"
        "  OR (NOT $2 AND restricted AND NOT EXISTS (SELECT FROM grants g"
        "   WHERE (g.user_id, g.kind, target_id) = (m.id, 'queue', q.id)))"
        "  OR (NOT $2 AND a.id <> coalesce(m.account_id, 0) AND NOT EXISTS (SELECT FROM grants g"
        "   WHERE (g.user_id, g.kind, target_id) = (m.id, 'account', a.id))))" END_EACH ") job",
        "jb", given, actor->is_operator);

    return json_incref(json_object_get(row, "lapsed"));
}

static bool check_not_lapsed(const json_t *lapsed, struct job_id id, GError **error)
{
    if (!json_object_get(lapsed, job_id_format(id).text))
        return true;
    error_set(error, ERR_FORBIDDEN,
              _("cannot requeue job %s: its queue, account or reservation is no longer its "
                "user's to use"),
              job_id_format(id).text);
    error_hint(error, _("Submit it anew."));
    return false;
}

/* Jobs whose reservation is over go on as ordinary ones, within their queue's time. */
static bool drop_past_reservations(struct store *store, const GArray *ids, GError **error)
{
    g_autoptr(json_t) given = sql_job_ids(ids);

    return sql_run(store, error,
                   "UPDATE jobs j SET request = request - 'reservation' || jsonb_build_object("
                   "  'time_s', least((request->'time_s')::bigint, q.max_time_s))"
                   " FROM " GIVEN_IDS ", reservations r, queues q WHERE j.id = job_id"
                   " AND r.id = reservation_id AND is_over AND q.id = queue_id",
                   "j", given);
}

json_t *jobs_act(struct store *store, const struct member *actor, enum action action, GArray *ids,
                 GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(GPtrArray) records = transaction ? records_lock(store, ids, error) : NULL;
    g_autoptr(json_t) refused = json_array();
    g_autoptr(json_t) lapsed =
        records && action == ACTION_REQUEUE ? find_lapsed(store, actor, ids, error) : json_object();
    guint kept = 0;

    if (!records || !lapsed)
        return NULL;
    for (size_t i = 0; i < ids->len; i++) {
        const struct job_id id = g_array_index(ids, struct job_id, i);
        g_autoptr(GError) refusal = NULL;
        struct record *record = find_own(records, actor, id, &refusal);

        if (record && check_not_lapsed(lapsed, id, &refusal) &&
            (record->happenings->len || lifecycle_act(record, action, &refusal))) {
            g_array_index(ids, struct job_id, kept++) = id;
            continue;
        }
        json_t *entry = error_to_json(refusal);

        json_object_set_new(entry, "id", json_string(job_id_format(id).text));
        json_array_append_new(refused, entry);
    }
    g_array_set_size(ids, kept);
    if ((action == ACTION_REQUEUE && !drop_past_reservations(store, ids, error)) ||
        !records_save(store, records, actor->name, error) ||
        !transaction_commit(transaction, error))
        return NULL;
    return g_steal_pointer(&refused);
}

/* Locks one job and notes the event. Returns an array with just its record. */
static GPtrArray *apply_to_one(struct store *store, const struct member *actor, struct job_id id,
                               enum job_event event, const char *detail, GError **error)
{
    g_autoptr(GArray) ids = g_array_append_val(g_array_new(FALSE, FALSE, sizeof id), id);
    g_autoptr(GPtrArray) records = records_lock(store, ids, error);
    struct record *record = records ? find_own(records, actor, id, error) : NULL;

    return record && record_apply(record, event, detail, error) ? g_steal_pointer(&records) : NULL;
}

static char *describe_change(const struct job_change *change)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *request = change->request ? request_describe(change->request) : NULL;

    if (change->name)
        g_string_append_printf(text, _("; name \"%s\""), change->name);
    if (change->priority)
        g_string_append_printf(text, _("; priority %d"), *change->priority);
    if (change->queue)
        g_string_append_printf(text, _("; queue \"%s\""), change->queue->queue);
    if (change->account)
        g_string_append_printf(text, _("; account \"%s\""), change->account->account);
    if (request)
        g_string_append_printf(text, "; %s", request);
    return text->len ? g_strdup(text->str + strlen("; ")) : NULL;
}

bool job_modify(struct store *store, const struct member *actor, struct job_id id,
                const struct job_change *change, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autofree char *detail = describe_change(change);
    g_autoptr(json_t) request = change->request ? request_to_json(change->request) : NULL;
    g_autoptr(GPtrArray) records =
        transaction ? apply_to_one(store, actor, id, EVENT_MODIFIED, detail, error) : NULL;

    if (!records && error && error_code(*error) == ERR_WRONG_STATE)
        error_hint(error, _("If it has not started, \"grid hold\" takes it back from its site."));
    if (records && request)
        json_array_clear(((struct record *)records->pdata[0])->refused_by);
    return records &&
           sql_run(store, error,
                   "UPDATE jobs SET name = coalesce($2, name), request = coalesce($3, request),"
                   " priority = CASE WHEN $4 THEN $5 ELSE priority END,"
                   " queue_id = coalesce(nullif($6::bigint, 0), queue_id),"
                   " account_id = coalesce(nullif($7::bigint, 0), account_id) WHERE id = $1",
                   "isjbnii", id.number, change->name, request, change->priority != NULL,
                   change->priority ? *change->priority : 0,
                   change->queue ? change->queue->queue_id : 0,
                   change->account ? change->account->account_id : 0) &&
           records_save(store, records, actor->name, error) &&
           transaction_commit(transaction, error);
}

bool job_signal(struct store *store, const struct member *actor, struct job_id id, int signal,
                GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(GPtrArray) records =
        transaction ? apply_to_one(store, actor, id, EVENT_SIGNALLED, signal_name(signal), error)
                    : NULL;

    if (!records)
        return false;
    const struct record *record = records->pdata[0];
    g_autoptr(json_t) row =
        sql_row(store, error,
                "UPDATE attempts SET signals = signals || to_jsonb($2::text), order_number = NULL"
                " WHERE token = $1 AND jsonb_array_length(signals) < $3 RETURNING token",
                "ssn", record->token, signal_name(signal), ORDER_MAX_SIGNALS);

    if (json_is_null(row))
        return fail(error, ERR_TOO_LARGE, _("job %s has had the limit of %d signals"),
                    job_id_format(id).text, ORDER_MAX_SIGNALS);
    wake_note(store, TOPIC_SITE, record->site);
    return row && records_save(store, records, actor->name, error) &&
           transaction_commit(transaction, error);
}
