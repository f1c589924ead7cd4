/* Data. A job goes to a site that has its inputs, and waits for that site if it should have room
 * before they could have been moved to another. The time that it has waited already counts, so a
 * forecast that keeps slipping costs it at most the time of one move. */
#include "metasched/policies/policies.h"

#include "common/units.h"

/* A shorter move only counts towards a site's rank. */
enum { WORTH_WAITING_MS = 1000 };

static int64_t move_ms(const struct gs_cycle *cycle, int64_t size_mib)
{
    return size_mib * 1000 / cycle->transfer_mib_per_s;
}

static int64_t size_at(const struct gs_job *job, const struct gs_site *site)
{
    for (size_t i = 0; i < job->copy_count; i++)
        if (g_str_equal(job->copies[i]->site->name, site->name))
            return job->copies[i]->size_mib;
    return 0;
}

static char *format_ms(int64_t ms)
{
    return format_duration((ms + 999) / 1000);
}

static void explain_choice(const struct gs_cycle *cycle, const struct gs_copy *copy,
                           int64_t saved_ms, struct gs_reason *why)
{
    g_autofree char *wait = format_ms(copy->start - cycle->now);
    g_autofree char *move = format_ms(saved_ms);

    if (copy->start > cycle->now)
        SAY(why->text,
            _("it waits for site \"%s\", which has its inputs and should have room in %s; moving "
              "them here takes %s"),
            copy->site->name, wait, move);
    else
        SAY(why->text, _("site \"%s\" has its inputs, and room; moving them here takes %s"),
            copy->site->name, move);
}

static bool filter(const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site, struct gs_reason *why)
{
    const int64_t here_mib = size_at(job, site);

    for (size_t i = 0; job->could_start_since && i < job->copy_count; i++) {
        const struct gs_copy *copy = job->copies[i];
        const int64_t saved_ms = move_ms(cycle, copy->size_mib - here_mib);

        if (!copy->start || saved_ms < WORTH_WAITING_MS ||
            (copy->start > cycle->now && copy->start >= job->could_start_since + saved_ms))
            continue;
        if (why)
            explain_choice(cycle, copy, saved_ms, why);
        return false;
    }
    return true;
}

static double rank(const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site)
{
    return MIN((double)move_ms(cycle, size_at(job, site)) / WORTH_WAITING_MS, 1);
}

/* No one is preempted, and no place in a site's queue taken, for a job that could run elsewhere. */
static bool make_room(struct gs_cycle *cycle, const struct gs_job *job,
                      G_GNUC_UNUSED const struct gs_site *const *sites, G_GNUC_UNUSED size_t count)
{
    const struct gs_copy *best = NULL;

    for (size_t i = 0; job->could_start_since && i < job->copy_count; i++) {
        const struct gs_copy *copy = job->copies[i];

        if (copy->start && (!best || copy->start < best->start) &&
            filter(cycle, job, copy->site, NULL))
            best = copy;
    }
    if (best)
        cycle->hold(cycle, best->site, best->start);
    return best != NULL;
}

/* It acts only for a job that has room somewhere. */
static bool ignores(G_GNUC_UNUSED const struct gs_cycle *cycle,
                    G_GNUC_UNUSED const struct gs_job *job,
                    G_GNUC_UNUSED const struct gs_site *const *sites, G_GNUC_UNUSED size_t count)
{
    return true;
}

static void explain(const struct gs_cycle *cycle, const struct gs_job *job, struct gs_reason *why)
{
    if (job->copy_count == 0)
        return;
    const struct gs_copy *most = job->copies[0];

    for (size_t i = 1; i < job->copy_count; i++)
        if (job->copies[i]->size_mib > most->size_mib)
            most = job->copies[i];
    g_autofree char *size = format_bytes(most->size_mib << 20);
    g_autofree char *move = format_ms(move_ms(cycle, most->size_mib));

    SAY(why->text, _("site \"%s\" has %s of its inputs, which is worth a wait of up to %s"),
        most->site->name, size, move);
}

const struct gs_policy data_policy = {GRIDSPAN_POLICY_VERSION, "data",
                                      .filter = filter,        .rank = rank,
                                      .make_room = make_room,  .explain = explain,
                                      .ignores = ignores};
