/* A person's word about a job at a site becomes a wish and an order. Only the site's report of
 * the attempt's end changes the state, and then the wish outranks the outcome. */
#include "metasched/store/lifecycle.h"

#include "common/units.h"
#include "info-service/enclave.h"
#include "info-service/prospects.h"

/* A site that gives a job back unasked this often in a row counts as refusing it. */
enum { MAX_WITHDRAWALS = 10 };

static bool is_at_site(const struct record *record)
{
    return event_is_legal(EVENT_CANCEL_ASKED, record->state);
}

static void set_grace(struct record *record, int64_t grace_s)
{
    record->grace_s = grace_s;
    record->regraced = record->reordered = true;
}

static bool wish_for(struct record *record, enum wish wish, GError **error)
{
    const struct {
        enum job_event event;
        enum order_want want;
        const char *reason;
    } effects[] = {
        [WISH_HOLD] = {EVENT_HOLD_ASKED, WANT_WITHDRAW,
                       _("to be held, unless its site has started it")},
        [WISH_REQUEUE] = {EVENT_REQUEUE_ASKED, WANT_CANCEL,
                          _("to be requeued when its site has ended it")},
        [WISH_CANCEL] = {EVENT_CANCEL_ASKED, WANT_CANCEL,
                         _("cancelled; its site has yet to end it")},
    };

    if (record->wish == wish)
        return true;
    if (record->wish == WISH_CANCEL && wish == WISH_HOLD)
        return fail(error, ERR_WRONG_STATE, _("cannot hold job %s: it is being cancelled"),
                    job_id_format(record->id).text);
    if (!record_apply(record, effects[wish].event, effects[wish].reason, error))
        return false;
    if (record->wish == WISH_MIGRATE) {
        set_grace(record, 0);
        json_object_clear(record->course);
    }
    record->wish = wish;
    record->reordered |= effects[wish].want > record->want;
    record->want = MAX(record->want, effects[wish].want);
    return true;
}

static bool drop_hold(struct record *record, GError **error)
{
    if (record->wish != WISH_HOLD)
        return true;
    record->wish = WISH_NONE;
    return record_apply(record, EVENT_HOLD_DROPPED, NULL, error);
}

static bool start_afresh(struct record *record, GError **error)
{
    record->restarts = 0;
    record->retried = 0;
    record->preemptions = 0;
    record->renewed = true;
    json_array_clear(record->refused_by);
    json_object_clear(record->course);
    return record_apply(record, EVENT_REQUEUED, NULL, error);
}

bool lifecycle_act(struct record *record, enum action action, GError **error)
{
    switch (action) {
    case ACTION_CANCEL:
        if (is_at_site(record))
            return wish_for(record, WISH_CANCEL, error);
        return record->state == JOB_CANCELLED || record_apply(record, EVENT_CANCELLED, NULL, error);
    case ACTION_HOLD:
        if (record->state == JOB_DISPATCHED)
            return wish_for(record, WISH_HOLD, error);
        return record->state == JOB_HELD || record_apply(record, EVENT_HELD, NULL, error);
    case ACTION_RELEASE:
        if (is_at_site(record) || record->state == JOB_PENDING)
            return drop_hold(record, error);
        return record_apply(record, EVENT_RELEASED, NULL, error);
    case ACTION_REQUEUE:
        if (job_state_is_final(record->state))
            return start_afresh(record, error);
        return wish_for(record, WISH_REQUEUE, error);
    }
    return false;
}

bool lifecycle_requeue_held(struct record *record, GError **error)
{
    if (job_state_is_final(record->state))
        return start_afresh(record, error) && record_apply(record, EVENT_HELD, NULL, error);
    error_set(error, ERR_WRONG_STATE, _("cannot requeue job %s as held: it is %s"),
              job_id_format(record->id).text, job_state_names[record->state]);
    error_hint(error, _("Only a finished job can be. Wait for its end, or cancel it."));
    return false;
}

void lifecycle_yield(struct record *record, struct job_id claimant, bool firm, bool suspend)
{
    g_autofree char *reason =
        g_strdup_printf(firm ? _("it gives way to job %s, which has a claim to that room")
                             : _("it gives way to job %s, of a higher tier"),
                        job_id_format(claimant).text);

    if (record->wish != WISH_NONE ||
        !record_apply(record, suspend ? EVENT_SUSPEND_ASKED : EVENT_PREEMPT_ASKED, reason, NULL))
        return;
    record->preemptions++;
    record->reordered = true;
    record->suspend = suspend;
    if (!suspend) {
        record->wish = WISH_PREEMPT;
        record->want = WANT_CANCEL;
    }
}

bool lifecycle_may_migrate(const struct record *record)
{
    return event_is_legal(EVENT_MIGRATE_ASKED, record->state) && !record->suspend &&
           (record->wish == WISH_NONE || record->wish == WISH_MIGRATE);
}

void lifecycle_migrate(struct record *record, json_t *course, int64_t grace_s, const char *reason)
{
    record_apply(record, EVENT_MIGRATE_ASKED, reason, NULL);
    record->wish = WISH_MIGRATE;
    record->want = WANT_CANCEL;
    set_grace(record, MAX(grace_s, 1));
    json_object_clear(record->course);
    if (course)
        json_object_update(record->course, course);
}

bool lifecycle_recall(struct record *record, const char *reason)
{
    if (record->want != WANT_RUN || !record_apply(record, EVENT_RECALLED, reason, NULL))
        return false;
    record->want = WANT_WITHDRAW;
    record->reordered = true;
    return true;
}

static char *explain_vacating(enum wish wish, int64_t reservation)
{
    return g_strdup_printf(wish == WISH_EXPIRE      ? _("its window of reservation %ld ended")
                           : wish == WISH_UNRESERVE ? _("reservation %ld was deleted")
                                                    : _("reservation %ld no longer has that room"),
                           (long)reservation);
}

void lifecycle_vacate(struct record *record, int64_t reservation, enum part_stage stage)
{
    const enum wish wish = !record->request.reservation || stage == STAGE_DROPPED ? WISH_PREEMPT
                           : stage == STAGE_ENDED                                 ? WISH_EXPIRE
                                                                                  : WISH_UNRESERVE;
    g_autofree char *reason = explain_vacating(wish, reservation);

    if (record->want == WANT_CANCEL || !record_apply(record, EVENT_VACATE_ASKED, reason, NULL))
        return;
    if (record->wish == WISH_NONE)
        record->wish = wish;
    record->want = WANT_CANCEL;
    record->reordered = true;
}

void lifecycle_strand(struct record *record, int64_t reservation, enum reservation_state state)
{
    g_autofree char *reason = g_strdup_printf(
        state < RESERVATION_ENDED ? _("reservation %ld is no longer shared with its user")
        : state == RESERVATION_DELETED
            ? _("reservation %ld was deleted while it waited; \"grid requeue\" runs it without")
            : _("reservation %ld ended while it waited; \"grid requeue\" runs it without"),
        (long)reservation);

    if (record->request.reservation == reservation && !is_at_site(record))
        record_apply(record, EVENT_CANCELLED, reason, NULL);
}

void lifecycle_obstruct(struct record *record, const struct obstacle *obstacle)
{
    g_autofree char *reason = obstacle_describe(obstacle);

    if (record->state == JOB_DISPATCHED)
        lifecycle_recall(record, reason);
    if (!event_is_legal(EVENT_BLOCKED, record->state))
        return;
    if (obstacle->broken)
        record_apply(record, EVENT_CANCELLED, reason, NULL);
    else if (record->gate != GATE_PARENTS)
        record_apply(record, EVENT_BLOCKED, reason, NULL);
    record->gate = GATE_PARENTS;
    record->touched |= record->cause != obstacle->parent.number;
    record->cause = obstacle->parent.number;
}

void lifecycle_clear(struct record *record, const char *inputs)
{
    if (record->gate == GATE_PARENTS && record_apply(record, EVENT_CLEARED, NULL, NULL))
        record->gate = record_ready_gate(record);
    record->touched |= g_strcmp0(record->inputs, inputs) != 0;
    record->cause = 0;
    g_free(record->inputs);
    record->inputs = g_strdup(inputs);
}

void lifecycle_starve(struct record *record, const char *cause)
{
    g_autofree char *reason =
        g_strdup_printf(_("it cannot be given its parents' files: %s"), cause);

    record_apply(record, EVENT_STARVED, reason, NULL);
}

bool lifecycle_resume(struct record *record)
{
    if (!record->suspend || !record_apply(record, EVENT_RESUME_ASKED, NULL, NULL))
        return false;
    record->suspend = false;
    record->reordered = true;
    return true;
}

bool lifecycle_found_at(struct record *record, const char *site, int number)
{
    const struct request *request = &record->request;

    /* The site would be sent the job's script and credentials, on its word alone. */
    if ((!names_empty(request->sites) && !names_have(request->sites, site)) ||
        !record_apply(record, EVENT_FOUND, site, NULL))
        return false;
    record->attempts = MAX(record->attempts + 1, number);
    record->want = WANT_RUN;
    return true;
}

/* Held, not failed: its children must not take the lost result for a failure. */
bool lifecycle_ran_unseen(struct record *record, const char *site, int number, const char *outcome)
{
    g_autofree char *reason = g_strdup_printf(
        _("it ran at site \"%s\" and ended as %s, but that result is not in the restored database"),
        site, outcome);

    if (!record_apply(record, EVENT_RAN_UNSEEN, reason, NULL))
        return false;
    record->attempts = MAX(record->attempts, number);
    return true;
}

bool status_shows_start(const struct attempt_status *status)
{
    if (status->phase != PHASE_ENDED)
        return status->phase >= PHASE_RUNNING;
    if (status->outcome >= OUTCOME_WITHDRAWN)
        return false;
    return status->outcome <= OUTCOME_OUT_OF_MEMORY || status->started_at != 0;
}

/* `what`, and then the site's own words if it gave any. */
static char *with_cause(const char *what, const char *cause)
{
    return g_strjoin(": ", what, cause, NULL);
}

static char *explain_limit(const struct record *record, enum outcome outcome)
{
    g_autofree char *time = format_duration(record->request.time_s);
    g_autofree char *memory = format_size(request_memory_mib(&record->request));

    if (outcome == OUTCOME_TIMEOUT)
        return g_strdup_printf(_("it reached its time limit of %s; --time raises it"), time);
    if (!record->request.memory_mib)
        return g_strdup(_("it ran out of the site's default memory; --mem raises the limit"));
    return g_strdup_printf(_("it reached its memory limit of %s; --mem raises it"), memory);
}

static char *explain_exit(const struct record *record, const struct attempt_status *status)
{
    if (status->outcome == OUTCOME_TIMEOUT || status->outcome == OUTCOME_OUT_OF_MEMORY)
        return explain_limit(record, status->outcome);
    if (status->outcome == OUTCOME_COMPLETED)
        return NULL;
    if (!status->signal && status->exit_code < 0)
        return g_strdup(status->message ? status->message : _("its site gave no cause"));

    const char *name = signal_name(status->signal);
    g_autofree char *ending =
        status->signal ? g_strdup_printf(_("it was killed by signal %d (%s)"), status->signal,
                                         name ? name : "?")
                       : g_strdup_printf(_("it exited with status %d"), status->exit_code);
    return g_strjoin("; ", ending, status->message, NULL);
}

/* The job ended by itself, or at one of its own limits. */
static bool finish(struct record *record, const struct attempt_status *status, GError **error)
{
    g_autofree char *cause = explain_exit(record, status);
    g_autofree char *loss =
        status->output_error
            ? with_cause(_("not all of its output could be stored"), status->output_error)
            : NULL;
    g_autofree char *both = cause && loss ? g_strjoin("; ", cause, loss, NULL) : NULL;
    const char *reason = both ? both : cause ? cause : loss;

    if (reason && record->retried < record->retries) {
        g_autofree char *detail =
            g_strdup_printf(_("retry %d of %d: %s"), ++record->retried, record->retries, reason);

        return record_apply(record, EVENT_RETRIED, detail, error);
    }
    if (status->outcome == OUTCOME_TIMEOUT)
        return record_apply(record, EVENT_TIMED_OUT, reason, error);
    if (reason)
        return record_apply(record, EVENT_FAILED, reason, error);
    record->checkpoint = (struct stored_checkpoint){0};
    return record_apply(record, EVENT_COMPLETED, NULL, error);
}

/* `cause`, which may be NULL, and where a job that makes checkpoints will go on from. */
static char *with_resumption(const struct record *record, const struct attempt_status *status,
                             const char *cause)
{
    if (!record->makes_checkpoints)
        return g_strdup(cause);
    GString *text = g_string_new(cause);

    if (cause)
        g_string_append(text, "; ");
    if (status->checkpoint_error)
        g_string_append_printf(text, _("its last checkpoint could not be stored: %s; "),
                               status->checkpoint_error);
    if (record->checkpoint.number)
        g_string_append_printf(text, _("it goes on from checkpoint %d of attempt %d"),
                               record->checkpoint.number, record->checkpoint_attempt);
    else
        g_string_append(text, _("it has no checkpoint, and starts from the beginning"));
    return g_string_free(text, FALSE);
}

/* The job may have started, and was ended through no fault of its own. */
static bool restart(struct record *record, const struct attempt_status *status,
                    const struct circumstances *circumstances, GError **error)
{
    const bool ended = status->outcome == OUTCOME_EVICTED || status->outcome == OUTCOME_CANCELLED;
    g_autofree char *place =
        status->nodes
            ? g_strdup_printf(_("on %s at site \"%s\""), status->nodes, circumstances->site)
            : g_strdup_printf(_("at site \"%s\""), circumstances->site);
    g_autofree char *what =
        g_strdup_printf(ended ? _("it was ended %s") : _("it was lost %s"), place);
    g_autofree char *cause = with_cause(what, status->message);

    if (record->may_requeue && record->restarts < circumstances->max_restarts) {
        g_autofree char *detail = with_resumption(record, status, cause);

        record->restarts++;
        return record_apply(record, EVENT_REQUEUED, detail, error);
    }
    g_autofree char *reason =
        record->may_requeue
            ? g_strdup_printf(_("%s; it has had the %d restarts that job.max_restarts allows"),
                              cause, record->restarts)
            : g_strdup_printf(_("%s; --no-requeue rules out a restart"), cause);

    return record_apply(record, EVENT_FAILED, reason, error);
}

static bool take_refusal(struct record *record, const struct attempt_status *status,
                         const struct circumstances *circumstances, GError **error)
{
    g_autofree char *what = g_strdup_printf(_("site \"%s\" refused it"), circumstances->site);
    g_autofree char *cause = with_cause(what, status->message);
    auto_request narrowed;

    record->withdrawals = 0;
    json_object_clear(record->course);
    json_array_append_new(record->refused_by, json_string(circumstances->site));
    request_copy(&narrowed, &record->request);
    request_exclude(&narrowed, record->refused_by);
    g_autoptr(GPtrArray) places = places_for(circumstances->sites, &narrowed);

    return record_apply(record, prospects_exist(places, &narrowed) ? EVENT_RETURNED : EVENT_FAILED,
                        cause, error);
}

/* The centre had it ended, for the room's sake or to move it. */
static bool give_way(struct record *record, const struct attempt_status *status, GError **error)
{
    g_autofree char *reason = explain_vacating(record->wish, record->request.reservation);
    g_autofree char *detail =
        record->makes_checkpoints ? with_resumption(record, status, status->message) : NULL;

    if (record->wish == WISH_UNRESERVE)
        return record_apply(record, EVENT_CANCELLED, reason, error);
    if (record->state == JOB_DISPATCHED)
        return record_apply(record, EVENT_RETURNED, NULL, error);
    if (record->wish == WISH_EXPIRE)
        return record_apply(record, EVENT_TIMED_OUT, reason, error);
    if (record->may_requeue)
        return record_apply(record, record->wish == WISH_MIGRATE ? EVENT_MIGRATED : EVENT_PREEMPTED,
                            detail, error);
    return record_apply(record, EVENT_FAILED,
                        _("it was preempted; --no-requeue rules out a restart"), error);
}

static bool settle(struct record *record, const struct attempt_status *status,
                   const struct circumstances *circumstances, GError **error)
{
    if (record->wish == WISH_CANCEL)
        return record_apply(record, EVENT_CANCELLED, NULL, error);
    if (record->wish == WISH_REQUEUE)
        return start_afresh(record, error);
    /* No setback, so no limit on restarts may fail it. The comparison judges it next. */
    if (circumstances->outdated)
        return record_apply(record, EVENT_REQUEUED, status->message, error);
    if (status->outcome <= OUTCOME_OUT_OF_MEMORY)
        return finish(record, status, error);
    if (record->wish >= WISH_PREEMPT)
        return give_way(record, status, error);
    /* A site that has lost its journal may call unstarted what was seen running. */
    if (record->state != JOB_DISPATCHED || status->outcome <= OUTCOME_LOST)
        return restart(record, status, circumstances, error);
    record->withdrawals +=
        record->sent && record->want == WANT_RUN && status->outcome != OUTCOME_DEFERRED;
    if (status->outcome == OUTCOME_REFUSED || record->withdrawals >= MAX_WITHDRAWALS)
        return take_refusal(record, status, circumstances, error);
    return record_apply(record, EVENT_RETURNED, status->message, error);
}

static void take_checkpoint(struct record *record, const struct stored_checkpoint *checkpoint)
{
    const int known =
        record->checkpoint_attempt == record->attempts ? record->checkpoint.number : 0;

    if (!record->makes_checkpoints || checkpoint->number <= known)
        return;
    record->checkpoint = *checkpoint;
    record->checkpoint_attempt = record->attempts;
    record->touched = true;
}

bool lifecycle_observe(struct record *record, const struct attempt_status *status,
                       const struct circumstances *circumstances, GError **error)
{
    record->phase = MAX(record->phase, status->phase);
    if (status_shows_start(status))
        record->withdrawals = 0;
    if (record->state == JOB_DISPATCHED && status_shows_start(status))
        json_object_clear(record->course);
    take_checkpoint(record, &status->checkpoint);
    if (record->state == JOB_DISPATCHED && status_shows_start(status) &&
        !(record_apply(record, EVENT_STARTED, status->nodes, error) && drop_hold(record, error)))
        return false;
    if (status->phase == PHASE_RUNNING && status->suspended != (record->state == JOB_SUSPENDED)) {
        g_autofree char *reason = g_strdup(record->reason);

        return record_apply(record, status->suspended ? EVENT_SUSPENDED : EVENT_RESUMED,
                            status->suspended ? reason : NULL, error);
    }
    if (status->phase != PHASE_ENDED)
        return true;
    const bool hold = record->wish == WISH_HOLD;

    return settle(record, status, circumstances, error) &&
           (!hold || record->state != JOB_PENDING || record_apply(record, EVENT_HELD, NULL, error));
}
