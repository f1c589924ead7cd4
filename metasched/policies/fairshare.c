/* Fair share. Two jobs are compared where their users' paths from the top of the tree part, by
 * usage for each share. So nothing that happens inside an account changes its standing. A job's
 * own cost counts only at its user's node, where it lets small jobs pass large ones. */
#include "metasched/policies/policies.h"

static double standing(const struct gs_share *share, const struct gs_job *job)
{
    return (share->usage + share->pledged + (share == job->user ? job->cost : 0)) / share->shares;
}

static int order(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *a,
                 const struct gs_job *b)
{
    const struct gs_share *left = a->user, *right = b->user;

    if (left == right)
        return COMPARE(a->cost, b->cost);
    while (left->depth > right->depth)
        left = left->parent;
    while (right->depth > left->depth)
        right = right->parent;
    while (left->parent != right->parent) {
        left = left->parent;
        right = right->parent;
    }
    const int by_standing = COMPARE(standing(left, a), standing(right, b));

    return by_standing ? by_standing : COMPARE(left->index, right->index);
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
