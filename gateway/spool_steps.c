/* An attempt's steps in the spool. Each has a half that blocks, on a thread, and a half that takes
 * in the answer. A step that fails is tried again, later each time. */
#include "gateway/gateway.h"

#include "common/units.h"
#include "gateway/description.h"
#include "gateway/recipe.h"
#include "gateway/runner/hooks.h"
#include "gateway/runner/steps.h"
#include "gateway/staging.h"
#include "gateway/urls/notes.h"
#include "gateway/urls/steps.h"

#define LOOK_INTERVAL (1500 * G_TIME_SPAN_MILLISECOND)
enum { RETRY_MAX_DOUBLINGS = 6 };

struct spool_task {
    struct task task;
    struct attempt *attempt;
    const struct spool_handler *handler;
    const char *token;
    const char *site;
    struct run_limits limits;
    int64_t spool_mib;
    bool disowned;
    size_t controls;
    GBytes *control;
    struct recipe *recipe; /* or NULL */

    bool account_refused;
    struct evidence evidence;
    struct outputs outputs;
    char *log;
};

struct spool_handler {
    enum lane lane;
    bool (*run)(struct spool_task *task, GError **error);

    /* Returns false if the step is to be tried again. */
    bool (*take)(struct gateway *gateway, struct spool_task *task, const GError *error);
};

static bool stage(struct spool_task *task, enum spool_step step, GError **error)
{
    const struct gateway *gateway = task->task.gateway;
    struct http *http = clients_borrow(gateway->clients, task->attempt, error);
    const struct staging staging = {gateway->account,
                                    gateway->cache,
                                    http,
                                    task->token,
                                    task->attempt->order->spec,
                                    gateway->quota,
                                    task->spool_mib << 20,
                                    .haul = task->attempt->haul,
                                    .holdings = gateway->holdings,
                                    .checkpoint = task->attempt->order->checkpoint};

    if (!http)
        return false;
    bool done = step == SPOOL_PREPARE ? stage_in(&staging, error)
                                      : stage_out(&staging, &task->outputs, error);
    clients_return(gateway->clients, http);
    return done;
}

/* What is done in the folder later is done as its owner. One that an earlier start of the gateway
 * left may be another's, and has never been submitted. */
static bool make_folder(struct spool_task *task, GError **error)
{
    const struct account *own = task->task.gateway->account;
    const char *local = task->attempt->local_account;
    const struct account *owner = local ? account_assume(own, local, error) : own;

    task->account_refused = !owner && error_code(*error) == ERR_FORBIDDEN;
    return owner &&
           (account_holding(own, task->token, NULL) == owner ||
            account_remove(own, task->token, error)) &&
           account_make_folder(owner, task->token, error);
}

static bool run_prepare(struct spool_task *task, GError **error)
{
    const struct gateway *gateway = task->task.gateway;
    const struct order *order = task->attempt->order;
    const struct spec *spec = order->spec;
    g_autofree char *work = g_build_filename(task->token, SPOOL_WORK, NULL);
    g_autofree char *checkpoints = g_build_filename(task->token, SPOOL_CHECKPOINTS, NULL);
    g_autoptr(GBytes) description =
        description_make(task->recipe ? recipe_order(task->recipe) : order, gateway->config,
                         task->site, task->limits);
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);

    hook_pause("before-prepare");

    /* A journal from a backup may not know that it has started, and its files must stay. */
    if (!spool_look(gateway->spool, task->token, &task->evidence, error))
        return false;
    if (task->attempt->unwanted || task->evidence.claim.holder != CLAIMANT_NONE)
        return true;

    if (!make_folder(task, error) || !account_make_folder(gateway->account, work, error) ||
        (spec->checkpoint.files && !account_make_folder(gateway->account, checkpoints, error)))
        return false;
    hook_pause("after-folder");
    if (order_has_files(order) && !spec->request.in_place && !stage(task, SPOOL_PREPARE, error))
        return false;
    hook_pause("after-inputs");

    /* The control file is there from the start, since NFS remembers that a file was missing. */
    return (!spec->script || spool_write(gateway->spool, task->token, SPOOL_SCRIPT,
                                         ACCESS_WRITE_PROGRAM, spec->script, error)) &&
           (!task->recipe || spool_write(gateway->spool, task->token, SPOOL_STEPS, ACCESS_WRITE,
                                         recipe_steps(task->recipe), error)) &&
           spool_write(gateway->spool, task->token, SPOOL_CONTROL, ACCESS_WRITE, nothing, error) &&
           spool_write(gateway->spool, task->token, SPOOL_JOB, ACCESS_WRITE, description, error);
}

/* Only `withdrawn` is held against the site. */
static enum outcome outcome_for(const GError *error)
{
    switch (error_code(error)) {
    case ERR_TOO_LARGE:
    case ERR_INVALID_INPUT:
        return OUTCOME_REFUSED;
    case ERR_UNPLACEABLE:
        return OUTCOME_DEFERRED;
    default:
        return OUTCOME_WITHDRAWN;
    }
}

static bool take_prepare(struct gateway *gateway, struct spool_task *task, const GError *error)
{
    if (!error && task->evidence.claim.holder != CLAIMANT_NONE) {
        progress_observe(gateway, task->attempt, &task->evidence);
        return true;
    }
    if (task->attempt->unwanted)
        return true;
    if (!error) {
        hook_pause("after-prepare");
        task->attempt->awaits_downloads =
            remotes_have(task->attempt->order->spec->remotes, DIRECTION_IN);
        if (!task->attempt->awaits_downloads)
            task->attempt->handover = HANDOVER_PREPARED;
        return true;
    }
    if (error_is_transient(error))
        return false;
    const enum outcome outcome = task->account_refused ? OUTCOME_REFUSED : outcome_for(error);
    progress_give_back(task->attempt, outcome, error->message);
    if (outcome == OUTCOME_WITHDRAWN)
        quarantine_failed_start(gateway->quarantine, task->attempt, error->message);
    return true;
}

static bool run_look(struct spool_task *task, GError **error)
{
    bool done = spool_look(task->task.gateway->spool, task->token, &task->evidence, error);

    hook_pause("after-look");
    return done;
}

static bool take_look(struct gateway *gateway, struct spool_task *task, const GError *error)
{
    if (!error)
        progress_observe(gateway, task->attempt, &task->evidence);
    return !error;
}

static bool run_withdraw(struct spool_task *task, GError **error)
{
    const struct spool *spool = task->task.gateway->spool;

    hook_pause("before-withdrawal");
    task->log = spool_quote(spool, task->token, SPOOL_MANAGER_LOG);
    return spool_withdraw(spool, task->token, &task->evidence, error);
}

static bool take_withdraw(struct gateway *gateway, struct spool_task *task, const GError *error)
{
    enum claimant holder = error ? CLAIMANT_NONE : task->evidence.claim.holder;

    /* One that no manager has ever heard of needs no claim, for which there may be no room. */
    if (holder == CLAIMANT_GATEWAY ||
        (holder == CLAIMANT_NONE && task->attempt->handover < HANDOVER_SUBMITTING)) {
        progress_withdrawn(gateway, task->attempt, task->log);
        return true;
    }
    return take_look(gateway, task, error) && holder == CLAIMANT_RUNNER;
}

static bool run_write_control(struct spool_task *task, GError **error)
{
    hook_pause("before-control");
    return spool_write(task->task.gateway->spool, task->token, SPOOL_CONTROL, ACCESS_WRITE,
                       task->control, error);
}

/* A failure must not keep the gateway from looking for the result. */
static bool take_write_control(struct gateway *gateway, struct spool_task *task,
                               const GError *error)
{
    if (error)
        log_attempt(LOG_LEVEL_WARNING, gateway, task->attempt, "%s", error->message);
    hook_pause("after-control");
    task->attempt->controls_written = task->controls;
    task->attempt->control_at = g_get_monotonic_time();
    return true;
}

static bool run_declare_lost(struct spool_task *task, GError **error)
{
    hook_pause("before-lost");
    return spool_declare_lost(task->task.gateway->spool, task->token, &task->evidence, error);
}

static bool take_declare_lost(struct gateway *gateway, struct spool_task *task, const GError *error)
{
    if (error || task->evidence.result.state != RESULT_VOID)
        return take_look(gateway, task, error) && task->evidence.result.state == RESULT_VALID;
    hook_pause("after-lost");
    task->attempt->lost = true;
    progress_to(gateway, task->attempt, PHASE_EXITED);
    return true;
}

static bool run_collect(struct spool_task *task, GError **error)
{
    hook_pause("before-collect");
    if (order_is_probe(task->attempt->order))
        task->outputs.note = spool_quote(task->task.gateway->spool, task->token, SPOOL_STDERR);
    return task->disowned || stage(task, SPOOL_COLLECT, error);
}

/* NULL if the job's output is whole. */
static char *explain_cut(const struct result *result)
{
    if (result->spool_full)
        return g_strdup(_("the site's spool was full, so output may be missing"));
    if (!result->output_cut_at)
        return NULL;
    g_autofree char *limit = format_size(result->output_cut_at >> 20);

    return g_strdup_printf(_("it printed more than the site's max_output of %s, which ends a job; "
                             "write large output to a file"),
                           limit);
}

static bool take_collect(struct gateway *gateway, struct spool_task *task, const GError *error)
{
    struct attempt *attempt = task->attempt;
    struct attempt_status *status = &attempt->status;

    if (error)
        return false;
    hook_pause("after-collect");
    attempt_judge(attempt);
    attempt_name_failed_nodes(attempt, survey_view(gateway->survey)->nodes);
    status->outputs = g_steal_pointer(&task->outputs.stored);
    status->output_error = g_steal_pointer(&task->outputs.error);
    if (!status->output_error)
        status->output_error = explain_cut(&attempt->evidence.result);
    if (!status->message)
        status->message = g_steal_pointer(&task->outputs.note);
    url_steps_conclude(gateway, attempt);
    progress_to(gateway, attempt, PHASE_ENDED);
    return true;
}

static bool run_clean(struct spool_task *task, GError **error)
{
    const struct gateway *gateway = task->task.gateway;
    g_autofree char *kept = g_strconcat(task->token, SPOOL_KEPT_SUFFIX, NULL);

    hook_pause("before-clean");
    if (task->attempt->haul)
        notes_forget_all(gateway->config->dir, task->token);
    return task->attempt->kept ? account_rename(gateway->account, task->token, kept, error)
                               : spool_clean(gateway->spool, task->token, error);
}

static bool take_clean(struct gateway *gateway, struct spool_task *task, const GError *error)
{
    const struct attempt *attempt = task->attempt;
    const struct order *order = attempt->order;

    if (error)
        return false;
    hook_pause("after-clean");
    journal_retire(gateway->journal, order->token,
                   json_pack("{s:s, s:i, s:s?, s:s*, s:s, s:o}", "job",
                             job_id_format(order->job).text, "attempt", order->attempt, "user",
                             order->user, "local_account", attempt->local_account, "outcome",
                             outcome_names[attempt->status.outcome], "at",
                             json_from_time(time_now())));
    if (gateway->troubles[TROUBLE_SPOOL])
        survey_hurry(gateway->survey);
    quota_forget(gateway->quota, order->token);
    g_ptr_array_remove_fast(gateway->awaiting, task->attempt);
    g_hash_table_remove(gateway->attempts, order->token);
    return true;
}

static const struct spool_handler handlers[] = {
    [SPOOL_PREPARE] = {LANE_SPOOL, run_prepare, take_prepare},
    [SPOOL_LOOK] = {LANE_SPOOL, run_look, take_look},
    [SPOOL_WITHDRAW] = {LANE_SPOOL, run_withdraw, take_withdraw},
    [SPOOL_WRITE_CONTROL] = {LANE_SPOOL, run_write_control, take_write_control},
    [SPOOL_DECLARE_LOST] = {LANE_SPOOL, run_declare_lost, take_declare_lost},
    [SPOOL_COLLECT] = {LANE_OUTPUT, run_collect, take_collect},
    [SPOOL_CLEAN] = {LANE_CLEAN, run_clean, take_clean},
};

static bool run(struct task *base, GError **error)
{
    struct spool_task *task = (struct spool_task *)base;

    return task->handler->run(task, error);
}

static void postpone(struct gateway *gateway, struct attempt *attempt, const GError *error)
{
    /* The session tells of a centre that is away, and work resumes as soon as it is back. */
    bool away = error && error_is_transient(error);

    if (error && !away)
        log_attempt(LOG_LEVEL_WARNING, gateway, attempt, "%s; trying again", error->message);
    attempt->retry_at = g_get_monotonic_time() + (G_TIME_SPAN_SECOND / 2 << attempt->failures);
    attempt->failures = away ? 0 : MIN(attempt->failures + 1, RETRY_MAX_DOUBLINGS);
}

static void finish(struct task *base, const GError *error)
{
    struct spool_task *task = (struct spool_task *)base;

    task->attempt->spool_busy = false;
    gateway_touch(base->gateway, task->attempt);
    if (!task->handler->take(base->gateway, task, error))
        postpone(base->gateway, task->attempt, error);
    evidence_clear(&task->evidence);
    outputs_clear(&task->outputs);
    g_bytes_unref(task->control);
    g_clear_pointer(&task->recipe, recipe_free);
    g_free(task->log);
}

/* Rule 7: once the folder is renamed, only the journal can say what became of the attempt. */
static void finish_attempt(struct gateway *gateway, struct attempt *attempt)
{
    hook_pause("before-journal-outcome");
    attempt->finished = true;
    if (hook_set("without-rule-7"))
        gateway_touch(gateway, attempt);
    else
        gateway_journal(gateway, attempt,
                        json_pack("{s:s}", "outcome", outcome_names[attempt->status.outcome]),
                        JOURNAL_DURABLE);
}

void spool_step_take(struct gateway *gateway, struct attempt *attempt, enum spool_step step)
{
    if (step == SPOOL_FINISH)
        finish_attempt(gateway, attempt);
    if (step == SPOOL_DOWNLOAD || step == SPOOL_UPLOAD)
        url_steps_take(gateway, attempt, step);
    if (!handlers[step].run)
        return;

    const struct order *order = attempt->order;
    struct spool_task *task = g_new0(struct spool_task, 1);
    *task =
        (struct spool_task){.task = {run, finish, gateway},
                            .attempt = attempt,
                            .handler = &handlers[step],
                            .token = order->token,
                            .site = gateway->site,
                            .limits = {gateway->rules->kill_grace_s, gateway->rules->output_mib},
                            .spool_mib = gateway->rules->spool_mib,
                            .disowned = attempt->disowned};
    if (step == SPOOL_PREPARE)
        task->recipe = recipe_new(
            order, &(struct recipe_place){gateway->site, gateway->rules->installed,
                                          spool_runner(gateway->spool), gateway->config->spool});
    if (step == SPOOL_LOOK)
        attempt->look_at = g_get_monotonic_time() + LOOK_INTERVAL;
    if (step == SPOOL_WRITE_CONTROL) {
        task->controls = attempt_controls(attempt);
        task->control =
            description_control(order->signals, attempt_is_preempted(attempt) ? order->grace_s : -1,
                                attempt_is_cancelled(attempt));
    }
    attempt->spool_busy = true;
    work_add(gateway->work,
             step == SPOOL_PREPARE && order_has_files(order) ? LANE_INPUT : task->handler->lane,
             &task->task);
}
