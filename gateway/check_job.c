/* One attempt from submit to clean-up, without a journal. It is judged as the gateway would. */
#include "gateway/check_job.h"

#include "common/units.h"
#include "gateway/description.h"

#include <glib-unix.h>

enum {
    LOOK_INTERVAL_MS = 50,
    POLL_INTERVAL_MS = 1000,
    LATE_FILE_MS = 3000, /* NFS may show the end of a job before its files */
    OVERRUN_S = 60,
};

static bool prepare(const struct check_job *job, GError **error)
{
    const struct order *order = job->attempt->order;
    const struct account *account = job->manager->account;
    g_autoptr(GBytes) description =
        description_make(order, job->config, "", (struct run_limits){.kill_grace_s = 1});
    g_autofree char *work = g_build_filename(order->token, SPOOL_WORK, NULL);

    return account_make_folder(account, order->token, error) &&
           account_make_folder(account, work, error) &&
           spool_write(job->spool, order->token, SPOOL_SCRIPT, ACCESS_WRITE_PROGRAM,
                       order->spec->script, error) &&
           spool_write(job->spool, order->token, SPOOL_JOB, ACCESS_WRITE, description, error);
}

bool check_job_submit(struct check_job *job, char *const *command, GError **error)
{
    const struct config *config = job->config;
    int64_t memory_mib = config->manager.memory_mib_per_cpu ? config->manager.memory_mib_per_cpu
                                                            : job->capacity->memory_mib_per_cpu;
    g_autoptr(json_t) json = probe_order(command, memory_mib);
    struct order *order = order_from_json(json, error);

    if (!order)
        return false;
    job->attempt = attempt_new(order);
    g_autoptr(GArray) offered = rules_offer_partitions(config->rules, job->capacity->partitions);
    g_auto(GStrv) partitions =
        rules_partitions(config->rules, &(struct offer){.partitions = offered}, order);
    g_autofree char *folder = g_build_filename(config->spool, order->token, NULL);
    const struct submission submission = {
        .token = order->token,
        .runner = spool_runner(job->spool),
        .folder = folder,
        .log = SPOOL_MANAGER_LOG,
        .request = &order->spec->request,
        .partitions = partitions && *partitions ? partitions : NULL,
        .account = rules_charged_account(config->rules, order->queue)};

    job->submitted_at = time_now();
    return prepare(job, error) &&
           config->adapter->submit(job->manager, &submission, &job->attempt->status.local_id,
                                   error) == SUBMIT_ACCEPTED;
}

static bool poll_manager(const struct check_job *job, GError **error)
{
    struct attempt *attempt = job->attempt;
    g_autoptr(GArray) all = local_job_array_new();
    g_autoptr(GPtrArray) own = g_ptr_array_new();

    if (!job->manager->adapter->poll(job->manager, all, error))
        return false;
    for (unsigned i = 0; i < all->len; i++)
        if (g_str_equal(g_array_index(all, struct local_job, i).token, attempt->order->token))
            g_ptr_array_add(own, &g_array_index(all, struct local_job, i));
    g_free(attempt->sighting.detail);
    attempt->sighting = attempt_sight(attempt, own);
    return true;
}

static bool look(struct check_job *job, GError **error)
{
    struct attempt *attempt = job->attempt;
    const struct claim *claim = &attempt->evidence.claim;

    evidence_clear(&attempt->evidence);
    if (!spool_look(job->spool, attempt->order->token, &attempt->evidence, error))
        return false;
    if (claim->holder == CLAIMANT_RUNNER && attempt->status.phase < PHASE_RUNNING) {
        job->seen_running_at = time_now();
        attempt->status.phase = PHASE_RUNNING;
        attempt->status.started_at = claim->started_at;
        attempt->status.nodes = g_strdup(claim->nodes);
    }
    return true;
}

static void conclude(struct check_job *job)
{
    struct attempt *attempt = job->attempt;
    struct attempt_status *status = &attempt->status;

    job->log = spool_quote(job->spool, attempt->order->token, SPOOL_MANAGER_LOG);
    attempt->lost = attempt->evidence.result.state != RESULT_VALID;
    if (status->phase == PHASE_RUNNING)
        attempt_judge(attempt);
    else
        status->outcome = OUTCOME_WITHDRAWN;
    if (!status->message)
        status->message = spool_quote(job->spool, attempt->order->token, SPOOL_STDERR);
    if (!status->message && !attempt->evidence.result.exit_code)
        status->message = g_strdup(job->log ? job->log : attempt->sighting.detail);
    status->phase = PHASE_ENDED;
}

static gboolean raise_flag(void *flag)
{
    *(bool *)flag = true;
    return G_SOURCE_CONTINUE;
}

static bool follow(struct check_job *job, enum phase phase, int64_t patience_s,
                   const bool *interrupted, GError **error)
{
    struct attempt *attempt = job->attempt;
    int64_t poll_at = time_now() + POLL_INTERVAL_MS;
    int64_t present_at = poll_at;

    while (look(job, error)) {
        int64_t now = time_now();
        bool started = attempt->status.phase == PHASE_RUNNING;

        if (attempt->evidence.result.state == RESULT_VALID ||
            (attempt->sighting.presence > PRESENCE_PRESENT && now > present_at + LATE_FILE_MS))
            conclude(job);
        if (attempt->status.phase >= phase)
            return true;
        if (*interrupted ||
            now > (started ? job->seen_running_at + (int64_t)(PROBE_TIME_S + OVERRUN_S) * 1000
                           : job->submitted_at + patience_s * 1000))
            return fail(error, ERR_TIMED_OUT, _("a probe job had not %s after %ld s%s%s"),
                        started ? _("ended") : _("started"), (long)(now - job->submitted_at) / 1000,
                        attempt->sighting.detail ? ": " : "",
                        attempt->sighting.detail ? attempt->sighting.detail : "");
        if (now >= poll_at) {
            if (!poll_manager(job, error))
                return false;
            poll_at = time_now() + POLL_INTERVAL_MS;
            present_at = attempt->sighting.presence == PRESENCE_PRESENT ? poll_at : present_at;
        }
        g_usleep(LOOK_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
        g_main_context_iteration(NULL, FALSE);
    }
    return false;
}

bool check_job_await(struct check_job *job, enum phase phase, int64_t patience_s, GError **error)
{
    bool interrupted = false;
    guint on_int = g_unix_signal_add(SIGINT, raise_flag, &interrupted);
    guint on_term = g_unix_signal_add(SIGTERM, raise_flag, &interrupted);
    bool reached = follow(job, phase, patience_s, &interrupted, error);

    g_source_remove(on_int);
    g_source_remove(on_term);
    return reached;
}

/* A job that the cancel misses finds no folder, and runs nothing. */
void check_job_end(struct check_job *job)
{
    struct attempt *attempt = g_steal_pointer(&job->attempt);

    g_clear_pointer(&job->log, g_free);
    if (!attempt)
        return;
    if (attempt->evidence.result.state != RESULT_VALID)
        job->manager->adapter->cancel(job->manager, attempt->order->token, NULL);
    spool_clean(job->spool, attempt->order->token, NULL);
    attempt_free(attempt);
}
