/* Whether a group could use a seat, mostly without a fit. Each short cut only ever says no where
 * the fit would. */
#include "info-service/prospects.h"
#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

enum { MISFITS_KEPT = 32 };

enum ability { ABILITY_UNKNOWN, ABILITY_ABLE, ABILITY_UNABLE };

bool seat_serves(const struct seat *seat, const struct group *group)
{
    const int64_t named = group->request.reservation;

    if (!seat->site)
        return false;
    if (!seat->view.reservation)
        return !named;
    return named ? named == seat->reservation.id : group->standing.queue->borrows;
}

static void forget_outdated(const struct engine *engine, struct group *group)
{
    g_array_set_size(group->abilities, engine->site_count);
    for (size_t i = 0; i < engine->seats->len; i++) {
        const struct seat *seat = engine->seats->pdata[i];

        if (seat->terms_as_of > group->able_as_of)
            g_array_index(group->abilities, uint8_t, seat->number) = ABILITY_UNKNOWN;
    }
    group->able_as_of = engine->changes;
}

bool room_suits(const struct engine *engine, struct group *group, const struct seat *seat)
{
    if (!seat_serves(seat, group))
        return false;
    if (seat->view.reservation)
        return site_can_take(seat->site, &group->request);
    if (group->able_as_of != engine->changes)
        forget_outdated(engine, group);
    uint8_t *ability = &g_array_index(group->abilities, uint8_t, seat->number);

    if (*ability == ABILITY_UNKNOWN)
        *ability = site_can_take(seat->site, &group->request) ? ABILITY_ABLE : ABILITY_UNABLE;
    return *ability == ABILITY_ABLE;
}

/* Whether `a` is spread like `b`, and asks for at least as much for at least as long. */
static bool asks_no_less(const struct request *a, const struct request *b)
{
    return a->time_s >= b->time_s && a->cpus_per_task >= b->cpus_per_task &&
           a->memory_mib >= b->memory_mib && !a->memory_mib == !b->memory_mib &&
           a->memory_per == b->memory_per && a->tasks == b->tasks && a->nodes == b->nodes &&
           a->tasks_per_node == b->tasks_per_node && a->gpus == b->gpus &&
           a->gpus_per == b->gpus_per && a->exclusive == b->exclusive && a->queue == b->queue;
}

bool room_may_hold(const struct seat *seat, const struct group *group)
{
    if (seat->view.free.cpus < group->first.need.cpus ||
        !resources_hold(seat->widest, group->least))
        return false;
    for (size_t i = 0; i < seat->misfits->len; i++)
        if (asks_no_less(&group->request, &g_array_index(seat->misfits, struct request, i)))
            return false;
    return true;
}

/* Not of a request with counters, nor of GPUs that are spread by trial and error. */
static void note_misfit(struct seat *seat, const struct request *request)
{
    if (needs_count(request->counters) ||
        (request->gpus && request->gpus_per == GPUS_PER_JOB && request->tasks > 1))
        return;
    for (guint i = seat->misfits->len; i-- > 0;)
        if (asks_no_less(&g_array_index(seat->misfits, struct request, i), request))
            g_array_remove_index_fast(seat->misfits, i);
    if (seat->misfits->len < MISFITS_KEPT)
        g_array_append_vals(seat->misfits, request, 1);
}

GArray *room_fit(struct seat *seat, const struct group *group, int64_t now)
{
    if (!room_may_hold(seat, group))
        return NULL;
    GArray *shares = timeline_fit(seat->site, &group->request, now, now);

    if (!shares)
        note_misfit(seat, &group->request);
    return shares;
}
