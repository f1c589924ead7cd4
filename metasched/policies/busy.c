/* Busy sites. A blocked job waits in the shortest local queue that has a place. If none has, it has
 * a job that it outranks taken back, but only where that cannot go to and fro. */
#include "metasched/policies/policies.h"

static int count_parked(const struct gs_site *site, const struct gs_share *user)
{
    int count = 0;

    for (size_t i = 0; i < site->parked_count; i++)
        count += site->parked[i]->parked && site->parked[i]->user == user;
    return count;
}

static bool may_outrank(const struct gs_job *job, const struct gs_run *run)
{
    if (run->tier != job->queue->tier)
        return run->tier < job->queue->tier;
    if (run->user == job->user)
        return run->queue == job->queue && run->priority < job->priority;
    return run->outranked;
}

/* Standings cross all the time, so a mere exchange of places waits for a settled site. */
static bool outranks(const struct gs_job *job, const struct gs_site *site, const struct gs_run *run)
{
    return may_outrank(job, run) && (run->tier != job->queue->tier || run->user == job->user ||
                                     count_parked(site, run->user) - count_parked(site, job->user) >
                                         (site->unsettled ? 1 : 0));
}

/* The lowest tier, then the lowest priority, then the latest. */
static bool is_weaker(const struct gs_run *a, const struct gs_run *b)
{
    if (a->tier != b->tier)
        return a->tier < b->tier;
    return a->priority != b->priority ? a->priority < b->priority : a->id > b->id;
}

/* For its place, or for what it takes of a cap or a counter. */
static bool displace(struct gs_cycle *cycle, const struct gs_job *job, const struct gs_site *site)
{
    const struct gs_run *weakest = NULL;

    for (size_t i = 0; i < site->parked_count; i++) {
        const struct gs_run *run = site->parked[i];

        if (run->parked && (!weakest || is_weaker(run, weakest)) && outranks(job, site, run) &&
            cycle->may_park(cycle, site, run))
            weakest = run;
    }
    return weakest && cycle->recall(cycle, site, weakest);
}

static double backlog(const struct gs_site *site)
{
    return (double)site->local_waiting_cpus / (double)site->total.cpus;
}

static bool make_room(struct gs_cycle *cycle, const struct gs_job *job,
                      const struct gs_site *const *sites, size_t count)
{
    const struct gs_site *best = NULL;
    bool place_coming = false;

    for (size_t i = 0; !job->parked && i < count; i++) {
        place_coming |= sites[i]->recalling;
        if (sites[i]->parking_places > 0 && (!best || backlog(sites[i]) < backlog(best)) &&
            cycle->may_park(cycle, sites[i], NULL))
            best = sites[i];
    }
    for (size_t i = 0; !job->parked && !best && !place_coming && i < count; i++)
        place_coming = displace(cycle, job, sites[i]);
    return best && cycle->park(cycle, best);
}

static bool ignores(const struct gs_cycle *cycle, const struct gs_job *job,
                    const struct gs_site *const *sites, size_t count)
{
    if (cycle->parking_places > 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (sites[i]->recalling)
            return true;
    for (size_t i = 0; i < cycle->parked_count; i++)
        if (cycle->parked[i]->parked && may_outrank(job, cycle->parked[i]))
            return false;
    return true;
}

const struct gs_policy busy_policy = {GRIDSPAN_POLICY_VERSION, "busy", .make_room = make_room,
                                      .ignores = ignores};
