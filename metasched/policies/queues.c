/* Queues: a higher tier goes first, and a job keeps to its queue's sites and limits. */
#include "metasched/policies/policies.h"

static int order(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *a,
                 const struct gs_job *b)
{
    return COMPARE(b->queue->tier, a->queue->tier);
}

static bool within(const struct gs_job *job, const struct gs_load *load,
                   const struct gs_load *limit, const char *who, struct gs_reason *why)
{
    const struct {
        long has, needs, most;
        const char *format;
    } limits[] = {
        {load->jobs, 1, limit->jobs,
         N_("\"%s\" runs %ld jobs in queue \"%s\", whose limit is %ld")},
        {load->cpus, job->need.cpus, limit->cpus,
         N_("\"%s\" uses %ld CPUs in queue \"%s\", whose limit is %ld")},
        {load->gpus, job->need.gpus, limit->gpus,
         N_("\"%s\" uses %ld GPUs in queue \"%s\", whose limit is %ld")},
    };

    if (!limit->jobs && !limit->cpus && !limit->gpus)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        if (!limits[i].most || !limits[i].needs ||
            limits[i].has + limits[i].needs <= limits[i].most)
            continue;
        if (why) {
            SAY(why->text, _(limits[i].format), who, limits[i].has, job->queue->name,
                limits[i].most);
            SAY(why->advice, "%s", _("wait for those jobs to end, or use another queue"));
        }
        return false;
    }
    return true;
}

static int64_t tightest(int64_t a, int64_t b, int64_t c)
{
    return MIN(MIN(a ? a : INT64_MAX, b ? b : INT64_MAX), c ? c : INT64_MAX);
}

static bool is_small_enough(const struct gs_job *job, struct gs_reason *why)
{
    const struct gs_queue *q = job->queue;
    const struct {
        long needs, most;
        const char *what;
    } limits[] = {
        {job->need.cpus, tightest(q->job_limit.cpus, q->user_limit.cpus, q->account_limit.cpus),
         N_("CPUs")},
        {job->need.gpus, tightest(q->job_limit.gpus, q->user_limit.gpus, q->account_limit.gpus),
         N_("GPUs")},
        {job->need.memory_mib, tightest(q->job_limit.memory_mib, 0, 0), N_("MiB of memory")},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        if (limits[i].needs <= limits[i].most)
            continue;
        if (why) {
            SAY(why->text, _("it would take %ld %s there, and queue \"%s\" allows %ld"),
                limits[i].needs, _(limits[i].what), q->name, limits[i].most);
            SAY(why->advice, "%s", _("ask for less, or use another queue"));
        }
        return false;
    }
    return true;
}

static bool keeps_to_limits(const struct gs_job *job, struct gs_reason *why)
{
    const struct gs_queue *queue = job->queue;
    const struct gs_share *account = job->user->depth > 1 ? job->user->parent : job->user;

    return is_small_enough(job, why) &&
           within(job, job->user_load, &queue->user_limit, job->user->name, why) &&
           within(job, job->account_load, &queue->account_limit, account->name, why);
}

static bool filter(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site, struct gs_reason *why)
{
    const struct gs_queue *queue = job->queue;

    if (job->reservation) /* which is its limit */
        return true;
    if (queue->sites[0] && !g_strv_contains(queue->sites, site->name)) {
        if (why)
            SAY(why->text, _("queue \"%s\" does not use site \"%s\""), queue->name, site->name);
        return false;
    }
    return keeps_to_limits(job, why);
}

static bool bars(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job)
{
    return !job->reservation && !keeps_to_limits(job, NULL);
}

const struct gs_policy queues_policy = {GRIDSPAN_POLICY_VERSION, "queues", .order = order,
                                        .filter = filter, .bars = bars};
