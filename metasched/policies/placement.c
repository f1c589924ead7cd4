/* Which of the sites with room gets a job. Where they rank alike, the engine has them take turns.
 */
#include "metasched/policies/policies.h"

/* The least room left over, which keeps large gaps for large jobs. */
static double by_fit(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                     const struct gs_site *site)
{
    return (double)job->need.cpus / (double)site->free.cpus;
}

static double by_load(G_GNUC_UNUSED const struct gs_cycle *cycle,
                      G_GNUC_UNUSED const struct gs_job *job, const struct gs_site *site)
{
    return (double)site->free.cpus / (double)site->total.cpus;
}

const struct gs_policy best_fit_policy = {GRIDSPAN_POLICY_VERSION, "best_fit", .rank = by_fit};
const struct gs_policy least_loaded_policy = {GRIDSPAN_POLICY_VERSION, "least_loaded",
                                              .rank = by_load};
const struct gs_policy round_robin_policy = {GRIDSPAN_POLICY_VERSION, "round_robin"};
