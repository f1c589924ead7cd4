/* The plain orders. Where they see no difference, the engine takes the older job. */
#include "metasched/policies/policies.h"

static int by_priority(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *a,
                       const struct gs_job *b)
{
    return COMPARE(b->priority, a->priority);
}

static int by_time(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *a,
                   const struct gs_job *b)
{
    return COMPARE(a->time_ms, b->time_ms);
}

const struct gs_policy fcfs_policy = {GRIDSPAN_POLICY_VERSION, "fcfs"};
const struct gs_policy priority_policy = {GRIDSPAN_POLICY_VERSION, "priority",
                                          .order = by_priority};
const struct gs_policy shortest_policy = {GRIDSPAN_POLICY_VERSION, "shortest", .order = by_time};
