/* An attempt's steps at the manager. None of them ends an attempt: only the spool's evidence does.
 */
#include "gateway/gateway.h"

#include "common/units.h"
#include "gateway/holders.h"
#include "gateway/runner/hooks.h"

struct manager_task {
    struct task task;
    struct attempt *attempt; /* NULL for a stray */
    char token[TOKEN_LENGTH + 1];

    GStrv partitions;
    GStrv avoided;
    char *charged;
    const char *reservation;

    bool skipped;
    enum submit_result result;
    char *local_id;
};

static bool run_submit(struct task *base, GError **error)
{
    struct manager_task *task = (struct manager_task *)base;
    const struct gateway *gateway = base->gateway;
    g_autofree char *folder = g_build_filename(gateway->config->spool, task->token, NULL);
    const char *local = task->attempt->local_account;
    const struct account *as = local ? account_assume(gateway->account, local, error) : NULL;
    const struct submission submission = {.token = task->token,
                                          .runner = spool_runner(gateway->spool),
                                          .folder = folder,
                                          .log = SPOOL_MANAGER_LOG,
                                          .request = &task->attempt->order->spec->request,
                                          .arrival = task->attempt->arrival,
                                          .reservation = task->reservation,
                                          .as = as,
                                          .partitions = task->partitions,
                                          .avoided = task->avoided,
                                          .node = task->avoided ? NULL : task->attempt->node,
                                          .account = task->charged};

    if (local && !as) {
        task->result = SUBMIT_FAILED;
        return false;
    }
    hook_pause("before-submit");
    task->skipped = task->attempt->unwanted;
    if (!task->skipped)
        task->result = gateway->manager->adapter->submit(gateway->manager, &submission,
                                                         &task->local_id, error);
    hook_pause("after-submit");
    return task->result == SUBMIT_ACCEPTED;
}

static void release(struct manager_task *task)
{
    task->attempt->manager_busy = false;
    gateway_touch(task->task.gateway, task->attempt);
}

/* After a failure the attempt is withdrawn at once. Should the job appear after all, it finds the
 * claim taken. */
static void finish_submit(struct task *base, const GError *error)
{
    static const enum outcome outcomes[] = {[SUBMIT_REFUSED] = OUTCOME_REFUSED,
                                            [SUBMIT_FAILED] = OUTCOME_WITHDRAWN,
                                            [SUBMIT_DEFERRED] = OUTCOME_DEFERRED};
    struct manager_task *task = (struct manager_task *)base;
    struct gateway *gateway = base->gateway;
    struct attempt *attempt = task->attempt;

    if (attempt->handover == HANDOVER_SUBMITTING)
        attempt->handover = task->skipped ? HANDOVER_PREPARED : HANDOVER_PAST;
    attempt->accepted = !task->skipped && !error;
    if (!attempt->status.local_id)
        attempt->status.local_id = g_steal_pointer(&task->local_id);
    g_free(task->local_id);
    g_strfreev(task->partitions);
    g_strfreev(task->avoided);
    g_free(task->charged);
    if (attempt->status.phase < PHASE_RUNNING)
        progress_await_poll(gateway, attempt);
    if (attempt->accepted)
        progress_to(gateway, attempt, PHASE_QUEUED);
    if (error)
        progress_give_back(attempt, outcomes[task->result], error->message);
    if (task->result == SUBMIT_FAILED && error)
        quarantine_failed_start(gateway->quarantine, attempt, error->message);
    release(task);
}

static bool run_sweep(struct task *base, GError **error)
{
    const char *token = ((struct manager_task *)base)->token;
    struct manager view;

    return holders_view(base->gateway->manager, token, &view, error) &&
           view.adapter->cancel(&view, token, error);
}

static bool run_stray(struct task *base, GError **error)
{
    return holders_cancel_everywhere(base->gateway->manager, ((struct manager_task *)base)->token,
                                     error);
}

/* Under a budget it may have waited for so long that the control file has done its work. */
static bool run_cancel(struct task *base, GError **error)
{
    return ((struct manager_task *)base)->attempt->exited || run_sweep(base, error);
}

static void finish_command(struct task *base, const GError *error)
{
    struct manager_task *task = (struct manager_task *)base;

    survey_hurry(base->gateway->survey);
    if (error)
        log_warning(task->attempt ? job_id_format(task->attempt->order->job).text : NULL,
                    base->gateway->site, "%s", error->message);
    if (task->attempt)
        release(task);
}

static void finish_sweep(struct task *base, const GError *error)
{
    ((struct manager_task *)base)->attempt->swept = true;
    finish_command(base, error);
}

/* Without the doorbell, the runner reads its control file within seconds. */
static bool run_ring(struct task *base, GError **error)
{
    const struct manager_task *task = (struct manager_task *)base;
    const struct manager *manager = base->gateway->manager;
    struct manager view;

    return !manager->adapter->signal || task->attempt->exited ||
           (holders_view(manager, task->token, &view, error) &&
            view.adapter->signal(&view, task->token, SIGNAL_DOORBELL, error));
}

static bool run_suspend(struct task *base, GError **error)
{
    struct manager *manager = base->gateway->manager;

    if (!manager->can_suspend)
        return fail(error, ERR_WRONG_STATE, _("the site does not suspend jobs"));
    return manager->adapter->suspend(manager, ((struct manager_task *)base)->token, error);
}

static void finish_suspend(struct task *base, const GError *error)
{
    struct attempt *attempt = ((struct manager_task *)base)->attempt;

    attempt->suspension.first_poll = survey_next_poll(base->gateway->survey);
    if (error) {
        g_autofree char *reason =
            g_strdup_printf(_("it could not be suspended: %s"), error->message);
        eviction_begin(base->gateway, attempt, reason);
    }
    finish_command(base, error);
}

static bool run_resume(struct task *base, GError **error)
{
    struct manager *manager = base->gateway->manager;

    hook_pause("before-resume");
    return manager->adapter->resume(manager, ((struct manager_task *)base)->token, error);
}

/* It is tried again after each poll, so only the first try brings the next poll forward. */
static void finish_resume(struct task *base, const GError *error)
{
    struct manager_task *task = (struct manager_task *)base;
    struct attempt *attempt = task->attempt;

    attempt->suspension.first_poll = survey_next_poll(base->gateway->survey);
    if (error)
        log_attempt(LOG_LEVEL_WARNING, base->gateway, attempt, "%s", error->message);
    if (attempt->suspension.resumes++ == 0)
        survey_hurry(base->gateway->survey);
    release(task);
}

static void journal_suspension(struct gateway *gateway, struct attempt *attempt, bool begins)
{
    int64_t now = time_now();

    if (!begins) {
        attempt->suspension.earlier_ms += MAX(now - attempt->suspension.since, 0);
        survey_hurry(gateway->survey);
    }
    attempt->suspension.since = begins ? now : 0;
    attempt->suspension.seen = SUSPENSION_OFF;
    attempt->suspension.resumes = 0;
    gateway_journal(gateway, attempt,
                    json_pack("{s:I, s:I}", "suspended_at", (json_int_t)attempt->suspension.since,
                              "suspended_ms", (json_int_t)attempt->suspension.earlier_ms),
                    JOURNAL_DURABLE);
}

static struct manager_task *task_new(struct task base, struct attempt *attempt, const char *token)
{
    struct manager_task *task = g_new0(struct manager_task, 1);

    task->task = base;
    task->attempt = attempt;
    g_strlcpy(task->token, token, sizeof task->token);
    if (attempt)
        attempt->manager_busy = true;
    return task;
}

static void add(struct task base, struct attempt *attempt, const char *token)
{
    work_add(base.gateway->work, LANE_CANCEL, &task_new(base, attempt, token)->task);
}

static void submit(struct gateway *gateway, struct attempt *attempt)
{
    const struct order *order = attempt->order;
    const struct rules *rules = gateway->rules;
    struct manager_task *task =
        task_new((struct task){run_submit, finish_submit, gateway}, attempt, order->token);

    task->partitions = rules_partitions(rules, terms_offer(gateway->terms), order);
    task->avoided = window_guard_avoid(gateway, attempt);
    task->charged = g_strdup(rules_charged_account(rules, order->queue));
    task->reservation = parts_is_native(gateway->parts, order->part) ? order->part : NULL;
    log_attempt(LOG_LEVEL_DEBUG, gateway, attempt, "submitting");
    attempt->handover = HANDOVER_SUBMITTING;
    attempt->look_at = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
    watch_add(gateway->watch, attempt);
    work_add(gateway->work, LANE_SUBMIT, &task->task);
}

void manager_cancel_stray(struct gateway *gateway, const char *token)
{
    add((struct task){run_stray, finish_command, gateway}, NULL, token);
}

/* Puts the first cancel off until the runner's grace is over, and by the pause between cancels. */
static bool leave_to_runner(const struct gateway *gateway, struct attempt *attempt)
{
    if (!gateway->manager->adapter->cancel_kills || attempt->status.phase != PHASE_RUNNING ||
        attempt->cancelled_at)
        return false;
    attempt->cancelled_at =
        g_get_monotonic_time() + gateway->rules->kill_grace_s * G_TIME_SPAN_SECOND;
    return true;
}

void manager_step_take(struct gateway *gateway, struct attempt *attempt, enum manager_step step)
{
    const char *token = attempt->order->token;
    bool over = attempt->status.phase >= PHASE_EXITED;

    switch (step) {
    case MANAGER_WAIT:
        break;
    case MANAGER_INTEND:
        attempt->intended = true;
        gateway_journal(gateway, attempt, json_pack("{s:b}", "intended", true), JOURNAL_DURABLE);
        break;
    case MANAGER_SUBMIT:
        submit(gateway, attempt);
        break;
    case MANAGER_CANCEL:
        if (leave_to_runner(gateway, attempt))
            break;
        attempt->cancelled_at = g_get_monotonic_time();
        add(over ? (struct task){run_sweep, finish_sweep, gateway}
                 : (struct task){run_cancel, finish_command, gateway},
            attempt, token);
        break;
    case MANAGER_RING:
        attempt->controls_rung = attempt->controls_written;
        add((struct task){run_ring, finish_command, gateway}, attempt, token);
        break;
    case MANAGER_BEGIN_SUSPENSION:
    case MANAGER_END_SUSPENSION:
        journal_suspension(gateway, attempt, step == MANAGER_BEGIN_SUSPENSION);
        break;
    case MANAGER_SUSPEND:
    case MANAGER_RESUME:
        attempt->suspension.seen = SUSPENSION_UNSEEN;
        attempt->suspension.first_poll = NO_POLL;
        add(step == MANAGER_SUSPEND ? (struct task){run_suspend, finish_suspend, gateway}
                                    : (struct task){run_resume, finish_resume, gateway},
            attempt, token);
        break;
    }
}
