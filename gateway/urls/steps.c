/* Taking the steps of transfers, and what their faults mean for the attempt. None counts against
 * the site. */
#include "gateway/urls/steps.h"

#include "common/units.h"
#include "gateway/gateway.h"
#include "gateway/urls/haul.h"
#include "gateway/urls/notes.h"

#define PROGRESS_INTERVAL (3 * G_TIME_SPAN_SECOND)

struct url_task {
    struct task task;
    struct attempt *attempt;
    bool sends;
    bool again;
};

/* A shallow copy, in which the spec's fields can be changed. */
static json_t *copy_order(const json_t *order)
{
    json_t *copy = json_copy((json_t *)order);

    json_object_set_new(copy, "spec", json_copy(json_object_get(order, "spec")));
    return copy;
}

json_t *url_steps_stow(const struct gateway *gateway, const char *token, const json_t *order)
{
    const json_t *credentials = json_object_get(json_object_get(order, "spec"), REMOTE_CREDENTIALS);
    g_autoptr(GError) error = NULL;
    json_t *copy = copy_order(order);

    if (json_is_array(credentials) &&
        !notes_write(gateway->config->dir, token, NOTE_CREDENTIALS, credentials, &error))
        log_warning(NULL, gateway->site, "%s", error->message);
    json_object_del(json_object_get(copy, "spec"), REMOTE_CREDENTIALS);
    return copy;
}

json_t *url_steps_unstow(const struct gateway *gateway, const char *token, const json_t *order)
{
    json_t *copy = copy_order(order);

    json_object_set_new(json_object_get(copy, "spec"), REMOTE_CREDENTIALS,
                        notes_read(gateway->config->dir, token, NOTE_CREDENTIALS));
    return copy;
}

void url_steps_begin(const struct gateway *gateway, struct attempt *attempt)
{
    struct haul *haul = attempt->haul = haul_new(attempt->order);

    if (!haul)
        return;
    haul->dir = gateway->config->dir;
    haul->account = gateway->account;
    haul->shelf = gateway->shelf;
    haul->holdings = gateway->holdings;
    haul->quota = gateway->quota;
    attempt->awaits_uploads = true;
}

/* Takes the text, which may be NULL. */
static void tell(struct gateway *gateway, struct attempt *attempt, char *text)
{
    g_autofree char *before = attempt->status.message;

    attempt->status.message = text;
    attempt->haul->progress.told_at = g_get_monotonic_time();
    if (g_strcmp0(before, text) != 0)
        report_attempt(gateway->reporter, attempt);
}

static void tell_progress(struct gateway *gateway, struct attempt *attempt)
{
    const struct haul *haul = attempt->haul;
    const char *path = haul->progress.path;

    if (!path || g_get_monotonic_time() < haul->progress.told_at + PROGRESS_INTERVAL)
        return;
    const int64_t size = haul->progress.size;
    g_autofree char *got = format_bytes(haul->progress.length);
    g_autofree char *all = size > 0 ? format_bytes(size) : g_strdup("?");
    tell(gateway, attempt, g_strdup_printf(_("fetching \"%s\": %s of %s"), path, got, all));
}

/* A wish to withdraw or preempt it may cross its exit, and its result then stands. */
void url_steps_review(struct gateway *gateway, struct attempt *attempt)
{
    struct haul *haul = attempt->haul;

    if (!haul)
        return;
    if (attempt->status.phase != PHASE_PREPARING) {
        haul->stop = attempt->disowned || attempt->hurried ||
                     (attempt->order->want == WANT_CANCEL && !attempt_is_preempted(attempt));
    } else if (attempt->unwanted) {
        haul->stop = true;
        shelf_release(haul->shelf, attempt->order->token);
        tell(gateway, attempt, NULL);
    } else {
        tell_progress(gateway, attempt);
    }
}

static bool run_download(struct task *base, GError **error)
{
    struct url_task *task = (struct url_task *)base;
    struct haul *haul = task->attempt->haul;

    if (haul_download(haul, error)) {
        if (!remotes_have(haul->remotes, DIRECTION_OUT))
            notes_forget(haul->dir, haul->order->token, NOTE_CREDENTIALS);
        return true;
    }
    task->again = haul_will_retry(haul, error);
    if (!task->again)
        shelf_release(haul->shelf, haul->order->token);
    return false;
}

/* What is wrong with the file is so at any site. All else may be this one's alone. */
static enum outcome outcome_for(const GError *error)
{
    return error_code(error) == FAULT_LASTING     ? OUTCOME_FAILED
           : error_code(error) == ERR_UNPLACEABLE ? OUTCOME_DEFERRED
                                                  : OUTCOME_REFUSED;
}

static struct attempt *end_task(const struct url_task *task, const GError *error)
{
    struct gateway *gateway = task->task.gateway;

    struct attempt *attempt = task->attempt;
    const bool waits = task->again && error_code(error) == FAULT_WAITING;

    attempt->spool_busy = false;
    gateway_touch(gateway, attempt);
    if (gateway->transfers_wait)
        gateway_touch_all(gateway);
    gateway->transfers_wait = false;
    if (!task->again)
        attempt->haul->retry_at = 0;
    else if (!waits)
        log_attempt(LOG_LEVEL_WARNING, gateway, attempt, "%s; trying again", error->message);
    tell(gateway, attempt,
         !task->again ? NULL
         : waits      ? g_strdup(_("waiting for another job's download of the same file"))
                      : g_strdup_printf(_("%s; trying again"), error->message));
    return attempt;
}

static void finish_download(struct task *base, const GError *error)
{
    const struct url_task *task = (struct url_task *)base;
    struct attempt *attempt = end_task(task, error);

    if (attempt->unwanted || task->again)
        return;
    if (error)
        progress_give_back(attempt, outcome_for(error), error->message);
    else
        attempt->handover = HANDOVER_PREPARED;
}

static bool run_upload(struct task *base, GError **error)
{
    struct url_task *task = (struct url_task *)base;

    haul_recall_inputs(task->attempt->haul);
    task->again = task->sends && !haul_upload(task->attempt->haul, error);
    return !task->again;
}

/* In a reservation, a cancel may be the end of its window, after which the result still counts. */
static void finish_upload(struct task *base, const GError *error)
{
    const struct url_task *task = (struct url_task *)base;
    struct attempt *attempt = end_task(task, error);

    attempt->awaits_uploads = task->again;
    attempt->haul->abandoned = !task->sends || (attempt->haul->stop && !*attempt->order->part);
}

static void take_rules(struct haul *haul, const struct rules *rules)
{
    url_rules_clear(&haul->terms.rules);
    url_rules_copy(&haul->terms.rules, &rules->urls);
    g_free(haul->terms.authorities);
    haul->terms.authorities = g_strdup(rules->url_authorities);
    haul->spool_bytes = rules->spool_mib << 20;
    haul->retries = rules->url_retries;
}

void url_steps_take(struct gateway *gateway, struct attempt *attempt, enum spool_step step)
{
    struct haul *haul = attempt->haul;
    const bool down = step == SPOOL_DOWNLOAD;

    /* What a run that was cut short leaves must not take the place of a result. */
    const bool sends = !down && attempt_outcome(attempt) <= OUTCOME_OUT_OF_MEMORY &&
                       remotes_have(haul->remotes, DIRECTION_OUT);
    const bool moves = (down || sends) && !haul->stop;
    const enum lane lane = !moves ? LANE_OUTPUT : down ? LANE_DOWNLOAD : LANE_UPLOAD;

    if (moves && g_get_monotonic_time() < haul->retry_at)
        return;

    /* A task that waited behind long transfers could not be cancelled before they had ended. */
    if (moves && work_is_full(gateway->work, lane)) {
        gateway->transfers_wait = true;
        return;
    }
    struct url_task *task = g_new0(struct url_task, 1);
    *task = (struct url_task){
        {down ? run_download : run_upload, down ? finish_download : finish_upload, gateway},
        attempt,
        sends};
    take_rules(haul, gateway->rules);
    attempt->spool_busy = true;
    work_add(gateway->work, lane, &task->task);
}

void url_steps_conclude(struct gateway *gateway, struct attempt *attempt)
{
    struct attempt_status *status = &attempt->status;
    const char *failure = haul_failure(attempt->haul);

    if (!status->message)
        status->message = haul_remark(attempt->haul);
    if (!failure)
        return;
    g_autofree char *other = status->output_error;
    attempt->kept = other && !attempt->haul->abandoned;
    if (attempt->kept) {
        status->output_error = g_strdup_printf(
            _("%s; and %s; the site keeps the job's folder as %s/%s%s"), failure, other,
            gateway->config->spool, attempt->order->token, SPOOL_KEPT_SUFFIX);
        gateway_journal(gateway, attempt, json_pack("{s:b}", "kept", true), JOURNAL_LAZY);
    } else {
        status->output_error = attempt->haul->abandoned
                                   ? g_strdup(failure)
                                   : g_strdup_printf(_("%s; `grid fetch` brings the files that "
                                                       "were not sent"),
                                                     failure);
    }
}
