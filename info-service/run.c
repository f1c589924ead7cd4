/* Runs, and sums of resources. */
#include "info-service/run.h"

struct run *run_new(const struct job_facts *job, enum run_state state, int64_t started_at,
                    int64_t until, GArray *shares)
{
    struct run *run = g_new(struct run, 1);

    *run = (struct run){*job, state, started_at, until, shares};
    return run;
}

void run_free(struct run *run)
{
    g_array_unref(run->shares);
    g_free(run);
}

struct resources run_size(const struct run *run)
{
    struct resources sum = {0};

    for (size_t i = 0; i < run->shares->len; i++)
        resources_add(&sum, g_array_index(run->shares, struct share, i).taken, 1);
    return sum;
}

void resources_add(struct resources *sum, struct resources more, int sign)
{
    sum->cpus += sign * more.cpus;
    sum->memory_mib += sign * more.memory_mib;
    sum->gpus += sign * more.gpus;
}
