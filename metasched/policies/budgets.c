/* A job does not start while the budget of its account, or of one above that, is used up. */
#include "metasched/policies/policies.h"

static bool filter(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                   G_GNUC_UNUSED const struct gs_site *site, struct gs_reason *why)
{
    if (job->user->exhausted && why) {
        SAY(why->text, _("the budget of account \"%s\" is used up"), job->user->exhausted->name);
        SAY(why->advice, "%s",
            _("\"grid budgets\" shows when it renews; an operator can raise it"));
    }
    return !job->user->exhausted;
}

static bool bars(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job)
{
    return job->user->exhausted != NULL;
}

const struct gs_policy budgets_policy = {GRIDSPAN_POLICY_VERSION, "budgets", .filter = filter,
                                         .bars = bars};
