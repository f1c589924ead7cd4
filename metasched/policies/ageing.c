/* A job that has long been among the four oldest of its top account, or of its user if that has
 * none, goes first in its tier, so that no order can keep it waiting for ever. */
#include "metasched/policies/policies.h"

static int64_t aged_since(const struct gs_cycle *cycle, const struct gs_job *job)
{
    return job->senior_since && cycle->now - job->senior_since >= cycle->ageing_ms
               ? job->senior_since
               : INT64_MAX;
}

static int order(const struct gs_cycle *cycle, const struct gs_job *a, const struct gs_job *b)
{
    return COMPARE(aged_since(cycle, a), aged_since(cycle, b));
}

static void explain(const struct gs_cycle *cycle, const struct gs_job *job, struct gs_reason *why)
{
    if (aged_since(cycle, job) != INT64_MAX)
        SAY(why->text, "%s",
            _("it has waited so long that it goes before younger jobs of its tier"));
}

const struct gs_policy ageing_policy = {GRIDSPAN_POLICY_VERSION, "ageing", .order = order,
                                        .explain = explain};
