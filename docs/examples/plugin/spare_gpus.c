/* A policy that keeps long jobs without GPUs off the sites that have some.
 *
 *     cc -shared -fPIC -I PREFIX/include -o spare_gpus.so spare_gpus.c
 */
#include <gridspan/policy.h>

#include <stdio.h>

enum { SHORT_MS = 10 * 60 * 1000 };

static bool filter(const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site, struct gs_reason *why)
{
    (void)cycle;
    if (site->total.gpus == 0 || job->need.gpus > 0 || job->time_ms <= SHORT_MS)
        return true;
    if (why) {
        snprintf(why->text, sizeof why->text, "site \"%s\" is kept for jobs with GPUs", site->name);
        snprintf(why->advice, sizeof why->advice, "a --time of 10m or less is let in");
    }
    return false;
}

const struct gs_policy gridspan_policy = {
    .version = GRIDSPAN_POLICY_VERSION,
    .name = "spare_gpus",
    .filter = filter,
};
