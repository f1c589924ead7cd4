/* Sending a job's checkpoints to the centre: now and then while it runs, and the last one before
 * its result. This goes beside its steps in the spool, which a long upload must not hold up.
 * Nothing is journalled, since storing one again is harmless. */
#include "gateway/gateway.h"

#include "gateway/staging.h"

#define LOOK_INTERVAL (2 * G_TIME_SPAN_SECOND)
#define STORE_INTERVAL G_TIME_SPAN_MINUTE

struct checkpoint_task {
    struct task task;
    struct attempt *attempt;
    int after;
    bool last; /* the job had exited when this began */
    struct checkpoint_news news;
};

static bool run(struct task *base, GError **error)
{
    struct checkpoint_task *task = (struct checkpoint_task *)base;
    const struct gateway *gateway = base->gateway;
    const struct staging staging = {.account = gateway->account,
                                    .http = clients_borrow(gateway->clients, task, error),
                                    .token = task->attempt->order->token};

    if (!staging.http)
        return false;
    const bool done = stage_checkpoint(&staging, task->after, &task->news, error);

    clients_return(gateway->clients, staging.http);
    return done;
}

static void finish(struct task *base, const GError *error)
{
    struct checkpoint_task *task = (struct checkpoint_task *)base;
    struct attempt *attempt = task->attempt;
    struct attempt_status *status = &attempt->status;
    const bool news = !error && (task->news.stored.number || task->news.error);

    attempt->checkpoints.busy = false;
    attempt->checkpoints.failed = error != NULL;
    attempt->checkpoints.settled = task->last && !error;
    attempt->checkpoints.look_at = g_get_monotonic_time() + (news ? STORE_INTERVAL : LOOK_INTERVAL);
    gateway_touch(base->gateway, attempt);
    if (!news)
        return;
    attempt->checkpoints.tried = MAX(attempt->checkpoints.tried, task->news.stored.number);
    g_free(status->checkpoint_error);
    status->checkpoint_error = task->news.error;
    if (status->checkpoint_error)
        log_attempt(LOG_LEVEL_WARNING, base->gateway, attempt, "could not store a checkpoint: %s",
                    status->checkpoint_error);
    else
        status->checkpoint = task->news.stored;
    report_attempt(base->gateway->reporter, attempt);
}

void checkpoints_store(struct gateway *gateway, struct attempt *attempt)
{
    struct checkpoint_task *task = g_new0(struct checkpoint_task, 1);

    *task = (struct checkpoint_task){.task = {run, finish, gateway},
                                     .attempt = attempt,
                                     .after = attempt->checkpoints.tried,
                                     .last = attempt->status.phase == PHASE_EXITED};
    attempt->checkpoints.busy = true;
    work_add(gateway->work, task->last ? LANE_OUTPUT : LANE_CHECKPOINT, &task->task);
}
