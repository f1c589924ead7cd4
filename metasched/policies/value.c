/* User value. It does not outrank the order in force, but scales what that compares by the user's
 * favour, which is bounded: so whoever has used less, or waited longer, by that factor goes first.
 */
#include "metasched/policies/policies.h"

/* Order alone leaves a job that is second in line to be passed by smaller ones. With this much
 * favour it holds a start too, while fewer than that many are held. */
enum { HOLDING_FAVOUR = 10, HOLDING_DEPTH = 4 };

static int by_favoured_standing(const struct gs_cycle *cycle, const struct gs_job *a,
                                const struct gs_job *b)
{
    return a->user == b->user ? 0 : compare_standings(cycle, a, b, true);
}

static int by_favoured_age(const struct gs_cycle *cycle, const struct gs_job *a,
                           const struct gs_job *b)
{
    /* Jobs that have only just come go by favour alone. */
    return COMPARE((double)(MAX(cycle->now - b->queued_at, 0) + 1) * b->user->favour,
                   (double)(MAX(cycle->now - a->queued_at, 0) + 1) * a->user->favour);
}

static int by_priority_and_favoured_age(const struct gs_cycle *cycle, const struct gs_job *a,
                                        const struct gs_job *b)
{
    return a->priority == b->priority ? by_favoured_age(cycle, a, b) : 0;
}

static int by_favoured_time(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *a,
                            const struct gs_job *b)
{
    return COMPARE((double)a->time_ms / a->user->favour, (double)b->time_ms / b->user->favour);
}

static bool make_room(struct gs_cycle *cycle, const struct gs_job *job,
                      const struct gs_site *const *sites, size_t count)
{
    return job->user->favour >= HOLDING_FAVOUR &&
           hold_earliest(cycle, job, sites, count, HOLDING_DEPTH);
}

static bool ignores(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                    const struct gs_site *const *sites, size_t count)
{
    return job->user->favour < HOLDING_FAVOUR || count_holds(job, sites, count) >= HOLDING_DEPTH;
}

static void explain_shares(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                           struct gs_reason *why)
{
    const struct gs_share *user = job->user, *top = user;

    while (top->depth > 1)
        top = top->parent;
    if (top == user)
        SAY(why->text, _("its user has a value of %.2f out of 1, so their shares count %.1f times"),
            user->value, user->favour);
    else
        SAY(why->text,
            _("its user has a value of %.2f out of 1, so their shares count %.1f times; those of "
              "\"%s\" count %.1f times"),
            user->value, user->favour, top->name, top->favour);
}

static void explain_age(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                        struct gs_reason *why)
{
    SAY(why->text, _("its user has a value of %.2f out of 1, so its age counts %.1f times"),
        job->user->value, job->user->favour);
}

static void explain_time(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                         struct gs_reason *why)
{
    SAY(why->text,
        _("its user has a value of %.2f out of 1, so it ranks as if it were %.1f times shorter"),
        job->user->value, job->user->favour);
}

const struct gs_policy fairshare_value_policy = {
    GRIDSPAN_POLICY_VERSION, "value", .order = by_favoured_standing, .explain = explain_shares};
const struct gs_policy fcfs_value_policy = {GRIDSPAN_POLICY_VERSION, "value",
                                            .order = by_favoured_age, .explain = explain_age};
const struct gs_policy priority_value_policy = {GRIDSPAN_POLICY_VERSION, "value",
                                                .order = by_priority_and_favoured_age,
                                                .explain = explain_age};
const struct gs_policy shortest_value_policy = {GRIDSPAN_POLICY_VERSION, "value",
                                                .order = by_favoured_time, .explain = explain_time};
const struct gs_policy value_backfill_policy = {GRIDSPAN_POLICY_VERSION, "value",
                                                .make_room = make_room, .ignores = ignores};
