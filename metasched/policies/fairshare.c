/* Fair share. Two jobs are compared where their users' paths from the top of the tree part, by
 * usage for each share. So nothing that happens inside an account changes its standing. A job's
 * own cost counts only at its user's node, where it lets small jobs pass large ones. */
#include "metasched/policies/policies.h"

/* The bias grows with a job's cost, by one for this many CPU-seconds, so it leaves small jobs be.
 */
enum { COST_PER_BIAS_S = 360 };

/* A user's own jobs whose costs are within the same step go by age. */
enum { COST_STEP_S = 3600 };

static double standing(const struct gs_cycle *cycle, const struct gs_share *share,
                       const struct gs_job *job)
{
    const double own = share == job->user
                           ? job->cost * (1 + MIN(job->cost / COST_PER_BIAS_S, cycle->size_bias))
                           : 0;

    return (share->usage + share->pledged + own) / share->shares;
}

int compare_standings(const struct gs_cycle *cycle, const struct gs_job *a, const struct gs_job *b,
                      bool favoured)
{
    const struct gs_share *left = a->user, *right = b->user;

    while (left->depth > right->depth)
        left = left->parent;
    while (right->depth > left->depth)
        right = right->parent;
    while (left->parent != right->parent) {
        left = left->parent;
        right = right->parent;
    }
    const int by_standing = COMPARE(standing(cycle, left, a) / (favoured ? left->favour : 1),
                                    standing(cycle, right, b) / (favoured ? right->favour : 1));

    return by_standing ? by_standing : COMPARE(left->index, right->index);
}

static int order(const struct gs_cycle *cycle, const struct gs_job *a, const struct gs_job *b)
{
    return a->user == b->user
               ? COMPARE((int64_t)(a->cost / COST_STEP_S), (int64_t)(b->cost / COST_STEP_S))
               : compare_standings(cycle, a, b, false);
}

static void explain(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                    struct gs_reason *why)
{
    const struct gs_share *share = job->user;

    while (share->depth > 1)
        share = share->parent;
    if (share->parent->usage > 0)
        SAY(why->text,
            _("\"%s\" is entitled to %.1f%% of the federation, and has had %.1f%% of its recent "
              "use"),
            share->name, 100 * share->entitled, 100 * share->usage / share->parent->usage);
}

const struct gs_policy fairshare_policy = {GRIDSPAN_POLICY_VERSION, "fairshare", .order = order,
                                           .explain = explain};
