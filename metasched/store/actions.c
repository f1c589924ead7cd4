/* An action locks its jobs, asks the table of transitions, and saves. On an array it goes through
 * the rows that it can change, in slices, and one of those stands for all elements without a row.
 */
#include "metasched/store/actions.h"

#include "metasched/store/allowance.h"
#include "metasched/store/arrays.h"
#include "metasched/store/dependants.h"
#include "metasched/store/expiry.h"
#include "metasched/store/jobs.h"
#include "metasched/store/records.h"
#include "metasched/store/reviews.h"
#include "metasched/store/sql.h"

enum { SLICE_ROWS = 5000, REVIEWS_BEFORE_REPLY = 3 };

static const struct {
    const char *event; /* in the history of an array */
    unsigned changes;  /* the states of the elements that it may change */
    unsigned content;  /* and of those that are as it would have them */
} reaches[] = {
    [ACTION_CANCEL] = {"cancel_asked", STATES_WAITING | STATES_AT_SITE, IN_STATE(CANCELLED)},
    [ACTION_HOLD] = {"hold_asked", IN_STATE(PENDING) | IN_STATE(DISPATCHED), IN_STATE(HELD)},
    [ACTION_RELEASE] = {"release_asked", IN_STATE(HELD) | IN_STATE(DISPATCHED),
                        IN_STATE(PENDING) | STATES_STARTED},
    [ACTION_REQUEUE] = {"requeue_asked", STATES_STARTED | STATES_FINAL, 0},
};

struct acting {
    struct store *store;
    const struct member *actor;
    struct deed deed;
    json_t *refusals; /* errors, by id */
    json_t *changed;  /* job_id and element; kept only for the sake of dependants */
    int64_t count;
};

static void refuse(const struct acting *acting, struct job_id id, GError *refusal)
{
    json_object_set_new(acting->refusals, job_id_format(id).text, job_refusal_to_json(id, refusal));
    g_error_free(refusal);
}

/* Those that the actor can see. One has lapsed if it could not be submitted as it is any more. */
static json_t *find_targets(const struct acting *acting, const json_t *ids, GError **error)
{
    return sql_rows(
        acting->store, error,
        FOR_EACH_GIVEN
        "SELECT given.*, state, has_parents OR has_children(j.id) AS linked, CASE given.element"
        "  WHEN -1 THEN (SELECT counts FROM arrays WHERE job_id = j.id) END AS counts,"
        " gone.*, $3 AND (source IS NOT NULL"
        "  OR q.removed_at IS NOT NULL OR a.removed_at IS NOT NULL OR m.removed_at IS NOT NULL"
        "  OR EXISTS (SELECT FROM reservations r WHERE r.id = j.reservation_id AND NOT is_over"
        "   AND NOT may_use(r, m.id))"
        "  OR ($2::bigint <> 0 AND restricted AND NOT EXISTS (SELECT FROM grants g"
        "   WHERE (g.user_id, g.kind, target_id) = (m.id, 'queue', q.id)))"
        "  OR ($2 <> 0 AND a.id <> coalesce(m.account_id, 0) AND NOT EXISTS (SELECT FROM grants g"
        "   WHERE (g.user_id, g.kind, target_id) = (m.id, 'account', a.id)))) AS lapsed"
        " FROM element_at(given.job_id, given.element) e JOIN jobs j ON j.id = e.job_id"
        " JOIN queues q ON q.id = queue_id JOIN members m ON m.id = user_id"
        " LEFT JOIN accounts a ON a.id = j.account_id"
        " LEFT JOIN LATERAL (SELECT * FROM expired_source(j.id) WHERE $3) gone ON true"
        " WHERE $2 IN (0, user_id)" END_EACH,
        "jib", ids, viewer_limit(acting->actor), acting->deed.action == ACTION_REQUEUE);
}

static void refuse_lapsed(const struct acting *acting, const json_t *target)
{
    const struct job_id id = row_job_id(target);
    GError *refusal = NULL;

    if (check_not_expired(target, &refusal))
        error_set(&refusal, ERR_FORBIDDEN,
                  _("its queue, account or reservation is no longer its user's to use"));
    g_prefix_error(&refusal, _("cannot requeue job %s: "), job_id_format(id).text);
    error_hint(&refusal, _("Submit it anew."));
    refuse(acting, id, refusal);
}

/* Jobs whose reservation is over go on as ordinary ones, within their queue's time. */
static bool drop_past_reservations(struct store *store, const json_t *ids, GError **error)
{
    return sql_run(store, error,
                   "UPDATE jobs j SET request = request - 'reservation' || jsonb_build_object("
                   "  'time_s', least((request->'time_s')::bigint, q.max_time_s))"
                   " FROM " GIVEN_IDS ", reservations r, queues q WHERE j.id = job_id"
                   " AND r.id = reservation_id AND is_over AND q.id = queue_id",
                   "j", ids);
}

static json_t *id_to_row(struct job_id id)
{
    return json_pack("{s:I, s:i}", "job_id", (json_int_t)id.number, "element", id.element);
}

static void act_on_record(const struct acting *acting, struct record *record)
{
    GError *refusal = NULL;

    if (acting->deed.hold ? !lifecycle_requeue_held(record, &refusal)
                          : !lifecycle_act(record, acting->deed.action, &refusal))
        refuse(acting, record->id, refusal);
}

static bool act_on_rows(struct acting *acting, const json_t *ids, GError **error)
{
    if (json_array_size(ids) == 0)
        return true;
    g_autoptr(GPtrArray) records = elements_provide(acting->store, ids, error)
                                       ? records_read(acting->store, ids, error)
                                       : NULL;
    g_autoptr(json_t) changed = json_array();

    if (!records)
        return false;
    for (guint i = 0; i < records->len; i++) {
        struct record *record = records->pdata[i];

        act_on_record(acting, record);
        if (record->happenings->len == 0)
            continue;
        acting->count += record->weight;
        json_array_append_new(changed, id_to_row(record->id));
    }
    if (acting->deed.with_dependants)
        json_array_extend(acting->changed, changed);
    return (acting->deed.action != ACTION_REQUEUE ||
            drop_past_reservations(acting->store, changed, error)) &&
           records_save(acting->store, records, acting->actor->name, error);
}

/* The states in which the array has elements that the action is to change. */
static unsigned states_reached(const struct acting *acting, const json_t *target)
{
    const struct tally tally = tally_from_json(json_object_get(target, "counts"));
    unsigned states = 0;

    for (enum job_state state = 0; state <= JOB_CANCELLED; state++)
        states |= (unsigned)(tally.count[state] > 0) << state;
    return states & (acting->deed.hold ? STATES_FINAL : reaches[acting->deed.action].changes) &
           (acting->deed.states ? acting->deed.states : ~0U);
}

static json_t *rows_in_state(struct store *store, int64_t array, enum job_state state,
                             int32_t after, int limit, GError **error)
{
    return sql_rows(store, error,
                    "SELECT job_id, element FROM elements WHERE job_id = $1 AND element_state = $2"
                    " AND element > $3 AND (element >= 0 OR state <> 'completed')"
                    " ORDER BY element LIMIT $4",
                    "isnn", array, job_state_names[state], after, limit);
}

/* Notes the action in the array's history, and adds its rows that are at sites to `first`. */
static bool begin_array(const struct acting *acting, const json_t *target, json_t *first,
                        GError **error)
{
    const struct tally tally = tally_from_json(json_object_get(target, "counts"));
    const struct job_id id = row_job_id(target);
    const unsigned states = states_reached(acting, target);
    const long count = tally_among(&tally, states);
    g_autofree char *detail =
        g_strdup_printf(ngettext("for %ld element", "for %ld elements", count), count);

    if (!states && !acting->deed.states &&
        !tally_among(&tally, reaches[acting->deed.action].content)) {
        owned(record) whole = record_new(id, tally_state(&tally));

        act_on_record(acting, whole);
    }
    for (enum job_state state = JOB_DISPATCHED; state <= JOB_SUSPENDED; state++) {
        g_autoptr(json_t) rows =
            states & 1U << state
                ? rows_in_state(acting->store, id.number, state, NO_ELEMENT, INT_MAX, error)
                : json_array();

        if (!rows)
            return false;
        json_array_extend(first, rows);
    }
    return !states || array_note(acting->store, id.number, reaches[acting->deed.action].event,
                                 acting->actor->name, detail, error);
}

static bool finish_array(struct acting *acting, const json_t *target, GError **error)
{
    const unsigned states = states_reached(acting, target) & ~STATES_AT_SITE;

    for (enum job_state state = 0; state <= JOB_CANCELLED; state++)
        for (int32_t after = INT32_MIN; states & 1U << state;) {
            g_autoptr(json_t) rows = rows_in_state(acting->store, json_get_int(target, "job_id"),
                                                   state, after, SLICE_ROWS, error);

            if (!rows || !act_on_rows(acting, rows, error))
                return false;
            if (json_array_size(rows) < SLICE_ROWS)
                break;
            after = row_job_id(json_array_get(rows, SLICE_ROWS - 1)).element;
        }
    return true;
}

/* All that is at sites is in the first slice, since attempts too are locked all at once. */
static bool act_on_targets(struct acting *acting, const json_t *targets, GError **error)
{
    g_autoptr(json_t) first = json_array();
    g_autoptr(json_t) arrays = json_array();

    for (size_t i = 0; i < json_array_size(targets); i++) {
        json_t *target = json_array_get(targets, i);
        const unsigned state = 1U << row_enum(target, "state", job_state_names);

        if (json_get_bool(target, "lapsed"))
            refuse_lapsed(acting, target);
        else if (json_is_object(json_object_get(target, "counts")))
            json_array_append(arrays, target);
        else if (!acting->deed.states || acting->deed.states & state)
            json_array_append_new(first, id_to_row(row_job_id(target)));
    }
    for (size_t i = 0; i < json_array_size(arrays); i++)
        if (!begin_array(acting, json_array_get(arrays, i), first, error))
            return false;
    if (!act_on_rows(acting, first, error))
        return false;
    for (size_t i = 0; i < json_array_size(arrays); i++)
        if (!finish_array(acting, json_array_get(arrays, i), error))
            return false;
    return true;
}

/* One that the choice of states has passed over may have been requeued earlier, without its
 * dependants. If it is cancelled, it is at most a dependant itself. */
static void add_passed_over(const struct acting *acting, const json_t *targets)
{
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);

        if (row_enum(target, "state", job_state_names) != JOB_CANCELLED &&
            !json_object_get(acting->refusals, job_id_format(row_job_id(target)).text))
            json_array_append_new(acting->changed, id_to_row(row_job_id(target)));
    }
}

/* Returns their ids, with an array once. One that has lapsed stays cancelled. */
static json_t *revive_dependants(const struct acting *acting, GError **error)
{
    g_autoptr(json_t) ids =
        dependants_of(acting->store, acting->changed, viewer_limit(acting->actor), error);
    g_autoptr(json_t) revived = json_array();
    struct acting reviving = {acting->store, acting->actor, {ACTION_REQUEUE}, acting->refusals};
    int64_t latest = 0;

    for (size_t next = 0; next < json_array_size(ids);) {
        g_autoptr(json_t) slice = json_array();

        while (next < json_array_size(ids) && json_array_size(slice) < SLICE_ROWS)
            json_array_append(slice, json_array_get(ids, next++));
        g_autoptr(json_t) targets = find_targets(&reviving, slice, error);

        if (!targets || !act_on_targets(&reviving, targets, error))
            return NULL;
        for (size_t i = 0; i < json_array_size(targets); i++) {
            const json_t *target = json_array_get(targets, i);

            if (json_get_int(target, "job_id") == latest || json_get_bool(target, "lapsed"))
                continue;
            latest = json_get_int(target, "job_id");
            json_array_append_new(revived, json_from_id(latest));
        }
    }
    return ids ? g_steal_pointer(&revived) : NULL;
}

static bool lock_reach(const struct acting *acting, const json_t *ids, GError **error)
{
    if (acting->deed.action == ACTION_REQUEUE && !reviews_exclude(acting->store, error))
        return false;
    if (!acting->deed.with_dependants)
        return jobs_lock_rows(acting->store, ids, error);
    g_autoptr(json_t) reach = dependants_possible(acting->store, ids, error);

    return reach && jobs_lock_rows(acting->store, reach, error);
}

/* Takes the refused out of `ids`, and returns their refusals. */
static json_t *sort_out(const struct acting *acting, const json_t *targets, GArray *ids)
{
    g_autoptr(json_t) found = json_object();
    json_t *refused = json_array();
    guint kept = 0;

    for (size_t i = 0; i < json_array_size(targets); i++)
        json_object_set_new(found, job_id_format(row_job_id(json_array_get(targets, i))).text,
                            json_true());
    for (guint i = 0; i < ids->len; i++) {
        const struct job_id id = g_array_index(ids, struct job_id, i);
        GError *refusal = NULL;

        if (!json_object_get(found, job_id_format(id).text)) {
            job_not_found(id, &refusal);
            refuse(acting, id, refusal);
        }
        json_t *entry = json_object_get(acting->refusals, job_id_format(id).text);

        if (entry)
            json_array_append(refused, entry);
        else
            g_array_index(ids, struct job_id, kept++) = id;
    }
    g_array_set_size(ids, kept);
    return refused;
}

/* So that whoever has the reply sees its effect on the nearest children. The action stands even if
 * this fails, and the scheduler does what is left. */
static void review_early(struct store *store, const json_t *targets)
{
    bool more = false;

    for (size_t i = 0; i < json_array_size(targets); i++)
        more |= json_get_bool(json_array_get(targets, i), "linked");
    for (int round = 0; more && round < REVIEWS_BEFORE_REPLY; round++)
        more = children_review(store, NULL);
}

/* Only the actor's own jobs count, so an operator can requeue those of a user at the limit. */
static bool confirm_requeued(struct store *store, const struct allowance *before, GError **error)
{
    struct allowance after;

    return allowance_load(store, &before->user, NULL, &after, error) &&
           allowance_confirm_jobs(store, before, MAX(after.waiting_jobs - before->waiting_jobs, 0),
                                  error);
}

static json_t *act_and_commit(struct acting *acting, GArray *ids, json_t **targets, GError **error)
{
    owned(transaction) transaction = transaction_begin(acting->store, error);
    g_autoptr(json_t) given = sql_job_ids(ids);
    const bool requeues = acting->deed.action == ACTION_REQUEUE;
    struct allowance before;

    if (!transaction || !lock_reach(acting, given, error) ||
        (requeues && !allowance_load(acting->store, acting->actor, NULL, &before, error)))
        return NULL;
    *targets = find_targets(acting, given, error);
    if (!*targets || !act_on_targets(acting, *targets, error))
        return NULL;
    if (acting->deed.with_dependants)
        add_passed_over(acting, *targets);
    g_autoptr(json_t) revived =
        acting->deed.with_dependants ? revive_dependants(acting, error) : json_array();

    if (!revived || (requeues && !confirm_requeued(acting->store, &before, error)) ||
        !transaction_commit(transaction, error))
        return NULL;
    return json_pack("{s:o, s:I, s:O}", "refused", sort_out(acting, *targets, ids), "changed",
                     (json_int_t)acting->count, "revived", revived);
}

json_t *jobs_act(struct store *store, const struct member *actor, struct deed deed, GArray *ids,
                 GError **error)
{
    g_autoptr(json_t) refusals = json_object();
    g_autoptr(json_t) changed = json_array();
    g_autoptr(json_t) targets = NULL;
    struct acting acting = {store, actor, deed, refusals, changed};
    json_t *outcome = act_and_commit(&acting, ids, &targets, error);

    if (outcome && (deed.action == ACTION_CANCEL || deed.action == ACTION_REQUEUE))
        review_early(store, targets);
    return outcome;
}
