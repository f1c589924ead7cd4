/* The decisions about one attempt. */
#include "gateway/attempt.h"

#include "common/counters.h"
#include "common/hostlist.h"
#include "gateway/runner/hooks.h"
#include "gateway/urls/haul.h"

#define CANCEL_AGAIN (15 * G_TIME_SPAN_SECOND)
#define VERDICT_PATIENCE (20 * G_TIME_SPAN_SECOND)

struct attempt *attempt_new(struct order *order)
{
    struct attempt *attempt = g_new0(struct attempt, 1);

    attempt->order = order;
    attempt->first_poll = NO_POLL;
    attempt->status.exit_code = -1;
    g_strlcpy(attempt->status.token, order->token, sizeof attempt->status.token);
    return attempt;
}

void attempt_free(struct attempt *attempt)
{
    g_clear_pointer(&attempt->haul, haul_free);
    order_free(attempt->order);
    attempt_status_clear(&attempt->status);
    evidence_clear(&attempt->evidence);
    g_free(attempt->reason);
    g_free(attempt->site_fault);
    g_free(attempt->node);
    g_free(attempt->eviction);
    g_free(attempt->local_account);
    g_free(attempt->sighting.detail);
    g_free(attempt);
}

struct job_id_text attempt_label(const struct attempt *attempt)
{
    if (order_is_probe(attempt->order))
        return (struct job_id_text){"probe"};
    return job_id_format(attempt->order->job);
}

bool attempt_is_preempted(const struct attempt *attempt)
{
    return attempt->order->want == WANT_CANCEL && attempt->order->grace_s >= 0;
}

bool attempt_is_cancelled(const struct attempt *attempt)
{
    return attempt->eviction || attempt->hurried ||
           (attempt->order->want == WANT_CANCEL && !attempt_is_preempted(attempt));
}

int64_t attempt_deadline(const struct attempt *attempt)
{
    return attempt->status.started_at + attempt->order->spec->request.time_s * 1000 +
           attempt->suspension.earlier_ms;
}

size_t attempt_controls(const struct attempt *attempt)
{
    const struct order *order = attempt->order;

    return (order->signals ? g_strv_length(order->signals) : 0) + attempt_is_preempted(attempt) +
           attempt_is_cancelled(attempt);
}

static bool is_wanted(const struct attempt *attempt)
{
    return attempt->order->want == WANT_RUN && !attempt->rejected;
}

static enum spool_step unclaimed_step(const struct attempt *attempt)
{
    enum presence presence = attempt->sighting.presence;

    if (!is_wanted(attempt) || presence == PRESENCE_STUCK || presence == PRESENCE_HELD)
        return SPOOL_WITHDRAW;

    /* Rule 5. A submit that failed may still appear, so it is never repeated and never just
     * forgotten. */
    if (presence == PRESENCE_GONE && !hook_set("without-rule-5"))
        return SPOOL_WITHDRAW;
    if (attempt->handover != HANDOVER_UNPREPARED)
        return SPOOL_WAIT;
    return attempt->awaits_downloads ? SPOOL_DOWNLOAD : SPOOL_PREPARE;
}

/* Whether only the manager can tell that one of its limits ended the job. */
static bool needs_verdict(const struct attempt *attempt)
{
    const struct result *result = &attempt->evidence.result;

    if (attempt->order->want == WANT_CANCEL || attempt->eviction ||
        result->ending == ENDING_TIMEOUT)
        return false;
    return result->ending == ENDING_TERMINATED || result->signal == SIGKILL ||
           result->exit_code == 128 + SIGKILL;
}

static bool owes_checkpoint(const struct attempt *attempt)
{
    return attempt->order->spec->checkpoint.files && !attempt->disowned &&
           !attempt->checkpoints.settled &&
           (attempt->status.phase == PHASE_RUNNING ||
            (attempt->status.phase == PHASE_EXITED &&
             attempt_outcome(attempt) != OUTCOME_COMPLETED));
}

bool attempt_checkpoint_is_due(const struct attempt *attempt, int64_t now)
{
    const bool at_once = attempt->status.phase == PHASE_EXITED && !attempt->checkpoints.failed;

    return !attempt->checkpoints.busy && owes_checkpoint(attempt) &&
           (at_once || now >= attempt->checkpoints.look_at);
}

static enum spool_step exited_step(const struct attempt *attempt, int64_t now)
{
    const enum spool_step collect = attempt->awaits_uploads ? SPOOL_UPLOAD : SPOOL_COLLECT;

    if (attempt->checkpoints.busy || owes_checkpoint(attempt))
        return SPOOL_WAIT;

    /* What a lost job left running goes first, so that a restart does not overlap it. */
    if (attempt->lost)
        return attempt->swept ? collect : SPOOL_WAIT;
    if (needs_verdict(attempt) && attempt->sighting.presence != PRESENCE_GONE &&
        now < attempt->exited_at + VERDICT_PATIENCE)
        return SPOOL_WAIT;
    return attempt->awaits_probe ? SPOOL_WAIT : collect;
}

static enum spool_step live_step(const struct attempt *attempt)
{
    if (attempt->status.phase < PHASE_RUNNING)
        return unclaimed_step(attempt);
    if (attempt->sighting.presence == PRESENCE_GONE)
        return SPOOL_DECLARE_LOST;
    return attempt->controls_written < attempt_controls(attempt) ? SPOOL_WRITE_CONTROL : SPOOL_WAIT;
}

static bool needs_sweep(const struct attempt *attempt)
{
    bool withdrawn = attempt->evidence.claim.holder != CLAIMANT_RUNNER &&
                     attempt->status.phase == PHASE_ENDED && attempt->handover == HANDOVER_PAST &&
                     attempt->sighting.presence != PRESENCE_GONE;

    return !attempt->swept && !attempt->finished && (attempt->lost || withdrawn);
}

bool attempt_has_left(const struct attempt *attempt)
{
    return attempt->status.phase >= PHASE_EXITED && !needs_sweep(attempt);
}

enum spool_step attempt_spool_step(const struct attempt *attempt, int64_t now)
{
    if (attempt->spool_busy || attempt->awaits_journal || now < attempt->retry_at)
        return SPOOL_WAIT;
    if (attempt->finished)
        return SPOOL_CLEAN;
    if (attempt->status.phase == PHASE_ENDED) {
        bool quiet = !attempt->manager_busy && !attempt->follow.busy && !needs_sweep(attempt);
        return quiet && (attempt->acknowledged || attempt->disowned) ? SPOOL_FINISH : SPOOL_WAIT;
    }
    if (attempt->status.phase == PHASE_EXITED)
        return exited_step(attempt, now);

    enum spool_step step = live_step(attempt);
    bool may_run = attempt->handover >= HANDOVER_SUBMITTING;
    return step == SPOOL_WAIT && may_run && now >= attempt->look_at ? SPOOL_LOOK : step;
}

/* The grace is the runner's to keep, since a manager's own is shorter or longer. The manager is
 * asked only where the runner cannot act, or has not. */
static bool needs_cancel(const struct attempt *attempt, int64_t now)
{
    if (!attempt_is_preempted(attempt) || attempt_is_cancelled(attempt))
        return attempt_is_cancelled(attempt);
    return attempt->suspension.since ||
           (attempt->controls_written == attempt_controls(attempt) &&
            now >=
                attempt->control_at + attempt->order->grace_s * G_TIME_SPAN_SECOND + CANCEL_AGAIN);
}

static enum manager_step suspension_step(const struct attempt *attempt)
{
    bool wanted = attempt->order->suspend;

    if (!attempt->suspension.since)
        return wanted ? MANAGER_BEGIN_SUSPENSION : MANAGER_WAIT;
    if (attempt->suspension.seen == SUSPENSION_OFF)
        return wanted ? MANAGER_SUSPEND : MANAGER_END_SUSPENSION;
    return attempt->suspension.seen == SUSPENSION_ON && !wanted ? MANAGER_RESUME : MANAGER_WAIT;
}

enum manager_step attempt_manager_step(const struct attempt *attempt, int64_t now)
{
    enum phase phase = attempt->status.phase;

    if (attempt->manager_busy || attempt->awaits_journal)
        return MANAGER_WAIT;
    if (needs_sweep(attempt))
        return MANAGER_CANCEL;
    if (phase == PHASE_PREPARING && attempt->handover == HANDOVER_PREPARED && is_wanted(attempt))
        return attempt->intended ? MANAGER_SUBMIT : MANAGER_INTEND;
    if (phase != PHASE_RUNNING)
        return MANAGER_WAIT;
    if (needs_cancel(attempt, now))
        return !attempt->cancelled_at || now >= attempt->cancelled_at + CANCEL_AGAIN
                   ? MANAGER_CANCEL
                   : MANAGER_WAIT;
    if (attempt->controls_rung < attempt->controls_written)
        return MANAGER_RING;
    return attempt_is_preempted(attempt) ? MANAGER_WAIT : suspension_step(attempt);
}

/* Only the holder's fate counts, and a job that waits or runs again is no longer the holder. */
static enum presence presence_of(const struct claim *claim, const struct local_job *job)
{
    if (job->state == LOCAL_ENDED)
        return PRESENCE_GONE;
    if (claim->holder != CLAIMANT_RUNNER && job->state == LOCAL_HELD)
        return PRESENCE_HELD;
    if (claim->holder != CLAIMANT_RUNNER)
        return job->state == LOCAL_STUCK ? PRESENCE_STUCK : PRESENCE_PRESENT;
    if (local_state_waits(job->state) ||
        (claim->local_id && job->state == LOCAL_RUNNING && job->run != claim->run))
        return PRESENCE_GONE;
    return PRESENCE_PRESENT;
}

struct sighting attempt_sight(const struct attempt *attempt, const GPtrArray *jobs)
{
    const struct claim *claim = &attempt->evidence.claim;
    struct sighting best = {.presence = PRESENCE_GONE};
    const char *detail = NULL;

    for (unsigned i = 0; jobs && i < jobs->len; i++) {
        const struct local_job *job = jobs->pdata[i];
        if (claim->local_id && !g_str_equal(claim->local_id, job->id))
            continue;
        enum presence presence = presence_of(claim, job);
        if (presence > best.presence)
            continue;
        best = (struct sighting){presence, job->limit, .cancelled = job->cancelled};
        detail = job->detail;
    }
    best.detail = g_strdup(detail);
    return best;
}

/* Slurm does not tell a plain user who cancelled a job. One that has the means is taken to have
 * done it, since it would do so again at each restart. */
static bool cancelled_itself(const struct attempt *attempt)
{
    static const char means[] = "scancel";
    const struct spec *spec = attempt->order->spec;
    size_t size = 0;

    if (!attempt->sighting.cancelled)
        return false;
    for (char **word = spec->command; word && *word; word++)
        if (strstr(*word, means))
            return true;

    const void *script = spec->script ? g_bytes_get_data(spec->script, &size) : NULL;
    return script && memmem(script, size, means, strlen(means));
}

enum outcome attempt_outcome(const struct attempt *attempt)
{
    const struct result *result = &attempt->evidence.result;
    bool by_itself = !attempt->lost && result->ending == ENDING_EXITED;

    if (by_itself && result->exit_code == 0)
        return OUTCOME_COMPLETED;
    if (!attempt->lost && result->ending == ENDING_TIMEOUT)
        return OUTCOME_TIMEOUT;
    if (attempt->order->want == WANT_CANCEL &&
        (!by_itself || (result->signal && attempt_is_cancelled(attempt))))
        return OUTCOME_CANCELLED;
    if (attempt->sighting.limit != LIMIT_NONE)
        return attempt->sighting.limit == LIMIT_TIME ? OUTCOME_TIMEOUT : OUTCOME_OUT_OF_MEMORY;
    if (attempt->eviction && (!by_itself || result->signal))
        return OUTCOME_EVICTED;
    if (attempt->lost || result->ending == ENDING_BROKEN || attempt->site_fault)
        return OUTCOME_LOST;
    return by_itself || cancelled_itself(attempt) ? OUTCOME_FAILED : OUTCOME_EVICTED;
}

static char *explain(const struct attempt *attempt)
{
    const char *detail = attempt->sighting.detail;
    const char *what = attempt->status.outcome == OUTCOME_EVICTED ? _("it was ended at the site")
                       : attempt->status.outcome == OUTCOME_LOST  ? _("it left no result")
                                                                  : NULL;

    if (attempt->status.outcome == OUTCOME_EVICTED && attempt->eviction)
        return g_strdup(attempt->eviction);
    if (attempt->status.outcome == OUTCOME_LOST && attempt->site_fault)
        return g_strdup_printf(_("it failed at once, and %s"), attempt->site_fault);
    if (attempt->evidence.result.message || !what)
        return g_strdup(attempt->evidence.result.message);
    return detail ? g_strdup_printf(_("%s; the manager says %s"), what, detail) : g_strdup(what);
}

void attempt_judge(struct attempt *attempt)
{
    const struct result *result = &attempt->evidence.result;
    struct attempt_status *status = &attempt->status;

    status->outcome = attempt_outcome(attempt);
    status->message = explain(attempt);
    if (!status->message && status->outcome == OUTCOME_FAILED && cancelled_itself(attempt))
        status->message =
            g_strdup(_("it was cancelled at the site, presumably by its own scancel"));
    if (attempt->lost)
        return;
    status->exit_code = result->exit_code;
    status->signal = result->signal;
    status->finished_at = result->finished_at;
    status->peak_memory_kib = result->peak_memory_kib;
    status->cpu_ms = result->cpu_ms;
}

void attempt_name_failed_nodes(struct attempt *attempt, const json_t *nodes)
{
    struct attempt_status *status = &attempt->status;

    if (!status->nodes || status->outcome == OUTCOME_COMPLETED)
        return;
    g_autoptr(GPtrArray) own = hostlist_expand(status->nodes);
    g_autoptr(GPtrArray) down = g_ptr_array_new();

    for (guint i = 0; i < own->len; i++)
        if (g_strcmp0(json_get_text(json_object_get(nodes, own->pdata[i]), "state"),
                      node_state_names[NODE_DOWN]) == 0)
            g_ptr_array_add(down, own->pdata[i]);
    if (down->len == 0)
        return;
    g_autofree char *names = hostlist_shorten(down);
    g_autofree char *fact =
        g_strdup_printf(ngettext("node %s is down", "nodes %s are down", down->len), names);
    g_autofree char *before = status->message;

    status->message = g_strjoin("; ", fact, before, NULL);
}
