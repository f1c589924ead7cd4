/* Backfill. The first blocked job holds its earliest start at one site, and later jobs may start
 * only where they do not delay it. A later blocked job holds a start too if no site that it could
 * use has a hold, so that jobs for other sites are not left unprotected. */
#include "metasched/policies/policies.h"

/* Once CPUs have stood idle for a job it keeps its place, or they would have idled for nothing.
 * Only up to this many CPU-seconds: on real traces, doing so for larger jobs made waits a tenth
 * longer. Those have ageing. */
enum { KEEPS_PLACE_UP_TO_S = 36000 };

static bool keeps_place(const struct gs_job *job)
{
    return job->draining && job->cost < KEEPS_PLACE_UP_TO_S;
}

static int order(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *a,
                 const struct gs_job *b)
{
    return COMPARE(keeps_place(b), keeps_place(a));
}

/* Not room that it could only borrow. */
static bool is_own(const struct gs_job *job, const struct gs_site *site)
{
    return job->reservation || !site->reservation;
}

int count_holds(const struct gs_job *job, const struct gs_site *const *sites, size_t count)
{
    int holds = 0;

    for (size_t i = 0; i < count; i++)
        holds += is_own(job, sites[i]) ? sites[i]->holds : 0;
    return holds;
}

bool hold_earliest(struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *const *sites, size_t count, int depth)
{
    const struct gs_site *best = NULL;
    int64_t best_start = INT64_MAX;

    if (count_holds(job, sites, count) >= depth)
        return false;
    for (size_t i = 0; i < count; i++) {
        const int64_t start =
            is_own(job, sites[i]) ? cycle->earliest_before(cycle, sites[i], best_start) : 0;

        if (start) {
            best = sites[i];
            best_start = start;
        }
    }
    return best && cycle->hold(cycle, best, best_start);
}

static bool make_room(struct gs_cycle *cycle, const struct gs_job *job,
                      const struct gs_site *const *sites, size_t count)
{
    return hold_earliest(cycle, job, sites, count, 1);
}

static bool ignores(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                    const struct gs_site *const *sites, size_t count)
{
    return count_holds(job, sites, count) > 0;
}

const struct gs_policy backfill_policy = {GRIDSPAN_POLICY_VERSION, "backfill",
                                          .make_room = make_room, .ignores = ignores};
const struct gs_policy draining_policy = {GRIDSPAN_POLICY_VERSION, "draining", .order = order};
