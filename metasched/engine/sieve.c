/* In a full federation nearly every group is blocked, and its turn would change nothing. Those are
 * sifted out all at once, without being ordered or shown every site. Within a cycle room only
 * shrinks and holds only grow, so what is true of a group now is true at its turn. */
#include "metasched/engine/internal.h"

static void survey_seat(struct engine *engine, struct seat *seat)
{
    struct sieve *sieve = &engine->sieve;
    struct gs_cycle *cycle = &engine->cycle;

    if (seat->widest.cpus > 0)
        g_ptr_array_add(sieve->roomy, seat);
    sieve->widest = resources_most(sieve->widest, seat->widest);
    if (seat->view.reservation)
        return;
    if (seat->view.holds > 0 || seat->view.recalling)
        g_ptr_array_add(sieve->marked, seat);
    cycle->lowest_tier = MIN(cycle->lowest_tier, seat->view.lowest_tier);
    if (!parking_is_open(engine, seat))
        return;
    cycle->parking_places += MAX(seat->view.parking_places, 0);
    g_ptr_array_extend(sieve->parked, seat->parked, NULL, NULL);
    for (size_t i = 0; i < seat->parked->len; i++) {
        const struct gs_run *run = seat->parked->pdata[i];

        if (run->outranked)
            g_hash_table_add(sieve->outranked, (void *)run->user);
    }
}

static void survey(struct engine *engine)
{
    struct sieve *sieve = &engine->sieve;

    g_ptr_array_set_size(sieve->roomy, 0);
    g_ptr_array_set_size(sieve->marked, 0);
    g_ptr_array_set_size(sieve->parked, 0);
    g_hash_table_remove_all(sieve->outranked);
    sieve->widest = (struct resources){0};
    engine->cycle.lowest_tier = INT_MAX;
    engine->cycle.parking_places = 0;
    for (size_t i = 0; i < engine->seats->len; i++) {
        struct seat *seat = engine->seats->pdata[i];

        if (seat->site && seat->site->state == SITE_UP)
            survey_seat(engine, seat);
    }
    engine->cycle.parked = (const struct gs_run *const *)sieve->parked->pdata;
    engine->cycle.parked_count = sieve->parked->len;
}

/* Its turn does more than look for room. */
static bool has_business(const struct engine *engine, const struct group *group)
{
    return group->first.draining || group->first.parked || group->first.reservation ||
           group == engine->observed || needs_count(group->request.licences) > 0 ||
           locality_has_clock(engine, &group->facts) ||
           g_hash_table_contains(engine->sieve.outranked, group->first.user);
}

static bool is_barred(const struct engine *engine, const struct group *group)
{
    FOR_EACH_POLICY (engine) {
        if ((*policy)->bars && (*policy)->bars(&engine->cycle, &group->first))
            return true;
    }
    return false;
}

bool sieve_is_idle(struct group *group, void *context)
{
    const struct engine *engine = context;
    const struct sieve *sieve = &engine->sieve;
    GPtrArray *open = engine->open_seats;

    if (has_business(engine, group))
        return false;
    if (is_barred(engine, group))
        return true;
    g_ptr_array_set_size(open, 0);
    for (size_t i = 0; i < sieve->marked->len; i++)
        if (cycle_is_open(engine, group, sieve->marked->pdata[i]))
            g_ptr_array_add(open, sieve->marked->pdata[i]);
    FOR_EACH_POLICY (engine) {
        if ((*policy)->make_room &&
            !((*policy)->ignores &&
              (*policy)->ignores(&engine->cycle, &group->first,
                                 (const struct gs_site *const *)open->pdata, open->len)))
            return false;
    }
    for (size_t i = 0; resources_hold(sieve->widest, group->least) && i < sieve->roomy->len; i++)
        if (room_may_hold(sieve->roomy->pdata[i], group) &&
            cycle_is_open(engine, group, sieve->roomy->pdata[i]))
            return false;
    return true;
}

void sieve_sift(struct engine *engine)
{
    const size_t before = turns_left(engine->turns);

    survey(engine);
    turns_drop(engine->turns, sieve_is_idle);
    engine->effort += before - turns_left(engine->turns);
}
