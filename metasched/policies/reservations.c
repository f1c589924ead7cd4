/* Reservations. A reservation's jobs go first, and start while its window is open. What they leave
 * unused is lent, as a last resort, to jobs that can give it back. */
#include "metasched/policies/policies.h"

#include "common/part.h"
#include "common/units.h"

static int order(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *a,
                 const struct gs_job *b)
{
    return COMPARE(b->reservation != 0, a->reservation != 0);
}

static bool may_borrow(const struct gs_cycle *cycle, const struct gs_job *job,
                       const struct gs_reservation *window)
{
    const int64_t worthwhile = MIN(cycle->min_runtime_ms, (window->end - window->start) / 2);

    return job->may_requeue && job->preemptions < cycle->max_preemptions &&
           window->end - cycle->now >= MIN(job->time_ms, worthwhile);
}

static bool filter(const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site, struct gs_reason *why)
{
    const struct gs_reservation *window = site->reservation;

    if (!window)
        return true;
    const bool early = cycle->now < window->start;
    /* In the last window it has nothing to lose by trying, nor if it asks for a whole one. */
    const bool late =
        cycle->now >= window->end || (job->reservation && window->repeats &&
                                      job->time_ms + 1000 <= window->end - window->start &&
                                      cycle->now + job->time_ms > window->end + LATE_START_MS);

    if (why && early) {
        g_autofree char *wait = format_duration((window->start - cycle->now + 999) / 1000);

        SAY(why->text, _("reservation %ld opens in %s"), (long)window->id, wait);
    } else if (why && late) {
        SAY(why->text, _("too little is left of this window of reservation %ld"), (long)window->id);
        SAY(why->advice, "%s", _("with a shorter --time, or none, it need not wait for the next"));
    }
    return !early && !late && (job->reservation || may_borrow(cycle, job, window));
}

static double rank(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site)
{
    return site->reservation && !job->reservation ? -G_MAXINT : 0;
}

static void explain(G_GNUC_UNUSED const struct gs_cycle *cycle, const struct gs_job *job,
                    struct gs_reason *why)
{
    if (job->reservation)
        SAY(why->text, _("it runs only in reservation %ld, and takes back what is lent of that"),
            (long)job->reservation);
}

const struct gs_policy reservations_policy = {
    GRIDSPAN_POLICY_VERSION, "reservations", .order = order,
    .filter = filter,        .rank = rank,   .explain = explain};
