/* Each locks its job, asks the table of transitions, and saves. */
#include "metasched/store/modify.h"

#include "common/units.h"
#include "metasched/store/arrays.h"
#include "metasched/store/jobs.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"
#include "metasched/store/supply.h"
#include "metasched/store/wake.h"

GPtrArray *job_lock_own(struct store *store, const struct member *actor, struct job_id id,
                        GError **error)
{
    g_autoptr(GArray) ids = g_array_append_val(g_array_new(FALSE, FALSE, sizeof id), id);
    g_autoptr(json_t) given = sql_job_ids(ids);
    g_autoptr(json_t) visible = job_terms(store, actor, id, error);

    return visible && jobs_lock_rows(store, given, error) && elements_provide(store, given, error)
               ? records_read(store, given, error)
               : NULL;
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
    if (change->array_limit)
        g_string_append_printf(text, _("; array limit %d"), *change->array_limit);
    if (request)
        g_string_append_printf(text, "; %s", request);
    return text->len ? g_strdup(text->str + strlen("; ")) : NULL;
}

static bool write_job(struct store *store, int64_t number, const struct job_change *change,
                      GError **error)
{
    g_autoptr(json_t) request = change->request ? request_to_json(change->request) : NULL;

    return sql_run(store, error,
                   "UPDATE jobs SET name = coalesce($2, name), request = coalesce($3, request),"
                   " priority = CASE WHEN $4 THEN $5 ELSE priority END,"
                   " queue_id = coalesce(nullif($6::bigint, 0), queue_id),"
                   " account_id = coalesce(nullif($7::bigint, 0), account_id) WHERE id = $1",
                   "isjbnii", number, change->name, request, change->priority != NULL,
                   change->priority ? *change->priority : 0,
                   change->queue ? change->queue->queue_id : 0,
                   change->account ? change->account->account_id : 0);
}

/* Elements at sites are charged and ranked by these three, so they must not change under them. */
static bool changes_terms(const struct record *record, const struct job_change *change)
{
    return change->queue || change->account ||
           (change->request && change->request->reservation != record->request.reservation);
}

static bool write_element(struct store *store, const struct record *record,
                          const struct job_change *change, GError **error)
{
    g_autoptr(json_t) request = change->request ? request_to_json(change->request) : NULL;

    if (change->name || changes_terms(record, change))
        return fail(error, ERR_INVALID_INPUT,
                    _("cannot modify job %s: an element has its array's name, queue, account and "
                      "reservation"),
                    job_id_format(record->id).text);
    return sql_run(store, error,
                   "UPDATE elements SET own_request = coalesce($3, own_request),"
                   " own_priority = CASE WHEN $4 THEN $5 ELSE own_priority END"
                   " WHERE job_id = $1 AND element = $2",
                   "injbn", record->id.number, record->id.element, request,
                   change->priority != NULL, change->priority ? *change->priority : 0) &&
           array_withdraw(store, record->id.number, error);
}

static bool check_array(struct store *store, struct record *whole, const struct job_change *change,
                        GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error, "SELECT counts FROM arrays WHERE job_id = $1", "i", whole->id.number);
    const struct tally tally = tally_from_json(json_object_get(row, "counts"));
    const bool only_limit =
        !(change->name || change->priority || change->request || change->queue || change->account);

    if (!row)
        return false;
    if (!tally_between(&tally, JOB_PENDING, only_limit ? JOB_SUSPENDED : JOB_HELD)) {
        error_set(error, ERR_WRONG_STATE, _("cannot modify job %s: none of its elements waits"),
                  job_id_format(whole->id).text);
        error_hint(error, _("\"grid requeue --failed --hold\" makes the failed ones wait again."));
        return false;
    }
    if (!changes_terms(whole, change) || !tally_between(&tally, JOB_DISPATCHED, JOB_SUSPENDED))
        return true;
    error_set(error, ERR_WRONG_STATE,
              _("cannot change the queue, account or reservation of job %s: it has elements at "
                "sites"),
              job_id_format(whole->id).text);
    error_hint(error, _("Hold it, and modify it when those have ended."));
    return false;
}

/* What is given for the whole replaces what waiting elements had of their own. */
static bool write_array(struct store *store, int64_t number, const struct job_change *change,
                        GError **error)
{
    return write_job(store, number, change, error) &&
           sql_run(
               store, error,
               "UPDATE elements SET own_request = CASE WHEN NOT $2 THEN own_request END,"
               " refused_by = CASE WHEN $2 THEN '[]' ELSE refused_by END,"
               " own_priority = CASE WHEN NOT $3 THEN own_priority END"
               " WHERE ($2 OR $3) AND job_id = $1 AND element >= 0"
               " AND element_state IN ('pending', 'held')"
               " AND (own_request IS NOT NULL OR own_priority IS NOT NULL OR refused_by <> '[]')",
               "ibb", number, change->request != NULL, change->priority != NULL) &&
           (!change->array_limit ||
            sql_run(store, error,
                    "WITH job AS (UPDATE jobs SET spec = spec || jsonb_build_object('array_limit',"
                    "  $2::int) WHERE id = $1) UPDATE arrays SET most = nullif($2, 0)"
                    " WHERE job_id = $1",
                    "in", number, *change->array_limit)) &&
           array_withdraw(store, number, error);
}

static bool modify_one(struct store *store, const struct member *actor, const GPtrArray *records,
                       const struct job_change *change, GError **error)
{
    struct record *record = records->pdata[0];
    g_autofree char *detail = describe_change(change);

    if (record->is_summary)
        return check_array(store, record, change, error) &&
               write_array(store, record->id.number, change, error) &&
               array_note(store, record->id.number, event_name(EVENT_MODIFIED), actor->name, detail,
                          error);
    if (change->array_limit)
        return fail(error, ERR_INVALID_INPUT, _("job %s is no array, so it has no array limit"),
                    job_id_format(record->id).text);
    if (!record_apply(record, EVENT_MODIFIED, detail, error)) {
        error_hint(error, _("If it has not started, \"grid hold\" takes it back from its site."));
        return false;
    }
    if (change->request) {
        json_array_clear(record->refused_by);
        json_object_clear(record->course);
    }
    return records_save(store, records, actor->name, error) &&
           (record->id.element == NO_ELEMENT ? write_job(store, record->id.number, change, error)
                                             : write_element(store, record, change, error));
}

bool job_modify(struct store *store, const struct member *actor, struct job_id id,
                const struct job_change *change, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(GPtrArray) records = transaction ? job_lock_own(store, actor, id, error) : NULL;

    return records && modify_one(store, actor, records, change, error) &&
           transaction_commit(transaction, error);
}

/* Takes the array's own record, and gives it back if none has started. */
static GPtrArray *read_started(struct store *store, GPtrArray *own, GError **error)
{
    g_autoptr(GPtrArray) whole = own;
    g_autoptr(json_t) ids =
        sql_rows(store, error,
                 "SELECT job_id, element FROM elements WHERE job_id = $1"
                 " AND element >= 0 AND element_state IN ('running', 'suspended')",
                 "i", ((struct record *)whole->pdata[0])->id.number);

    if (json_array_size(ids) > 0)
        return records_read(store, ids, error);
    return ids ? g_steal_pointer(&whole) : NULL;
}

bool job_signal(struct store *store, const struct member *actor, struct job_id id, int signal,
                GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(GPtrArray) records = transaction ? job_lock_own(store, actor, id, error) : NULL;
    g_autoptr(json_t) tokens = json_array();

    if (records && ((struct record *)records->pdata[0])->is_summary)
        records = read_started(store, records, error);
    if (!records)
        return false;
    for (guint i = 0; i < records->len; i++) {
        struct record *record = records->pdata[i];

        if (!record_apply(record, EVENT_SIGNALLED, signal_name(signal), error))
            return false;
        json_array_append_new(tokens, json_string(record->token));
        wake_note(store, TOPIC_SITE, record->site);
    }
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        "UPDATE attempts SET signals = signals || to_jsonb($2::text), order_number = NULL"
        " WHERE token = ANY (ARRAY(SELECT token FROM attempts"
        "  WHERE token = ANY (ARRAY(SELECT jsonb_array_elements_text($1)))"
        "  ORDER BY token FOR NO KEY UPDATE)) AND jsonb_array_length(signals) < $3 RETURNING token",
        "jsn", tokens, signal_name(signal), ORDER_MAX_SIGNALS);

    if (rows && json_array_size(rows) < records->len)
        return fail(error, ERR_TOO_LARGE, _("job %s has had the limit of %d signals"),
                    job_id_format(id).text, ORDER_MAX_SIGNALS);
    return rows && records_save(store, records, actor->name, error) &&
           transaction_commit(transaction, error);
}
