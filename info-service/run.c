/* Runs, and sums of resources. */
#include "info-service/run.h"

struct run *run_new(const struct job_facts *job, enum run_state state, int64_t started_at,
                    int64_t until, GArray *shares)
{
    struct run *run = g_new(struct run, 1);

    *run = (struct run){
        .job = *job, .state = state, .started_at = started_at, .until = until, .shares = shares};
    for (size_t i = 0; i < shares->len; i++)
        resources_add(&run->size, g_array_index(shares, struct share, i).taken, 1);
    return run;
}

void run_free(struct run *run)
{
    g_array_unref(run->shares);
    if (run->request)
        g_rc_box_release_full(run->request, (GDestroyNotify)request_clear);
    g_free(run);
}

struct run *run_copy(const struct run *run)
{
    struct run *copy = g_memdup2(run, sizeof *run);

    copy->shares = g_array_ref(run->shares);
    copy->request = run->request ? g_rc_box_acquire(run->request) : NULL;
    return copy;
}

void run_remember(struct run *run, const struct request *request)
{
    if (!run_waits(run) && !needs_count(request->counters) && !needs_count(request->licences))
        return;
    run->request = g_rc_box_new(struct request);
    request_copy(run->request, request);
}

bool run_waits(const struct run *run)
{
    return run->state < RUN_STARTING;
}

struct resources resources_least(struct resources a, struct resources b)
{
    return (struct resources){MIN(a.cpus, b.cpus), MIN(a.memory_mib, b.memory_mib),
                              MIN(a.gpus, b.gpus)};
}

struct resources resources_most(struct resources a, struct resources b)
{
    return (struct resources){MAX(a.cpus, b.cpus), MAX(a.memory_mib, b.memory_mib),
                              MAX(a.gpus, b.gpus)};
}

struct resources resources_from_json(const json_t *json)
{
    return (struct resources){json_get_int(json, "cpus"), json_get_int(json, "memory_mib"),
                              json_get_int(json, "gpus")};
}
