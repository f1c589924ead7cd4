/* What a policy can do for a blocked job. Each verb checks the fit itself, so no policy can
 * overfill a node. */
#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

static int64_t earliest_before(struct gs_cycle *cycle, const struct gs_site *site, int64_t limit)
{
    const struct engine *engine = (struct engine *)cycle;
    const struct seat *seat = (const struct seat *)site;

    if (seat->first_end >= limit)
        return 0;
    const int64_t start = lending_earliest(
        engine, engine->group,
        timeline_earliest_before(seat->site, &engine->group->request, cycle->now, limit));

    return start < limit ? start : 0;
}

static int64_t earliest(struct gs_cycle *cycle, const struct gs_site *site)
{
    return earliest_before(cycle, site, INT64_MAX);
}

static bool hold(struct gs_cycle *cycle, const struct gs_site *site, int64_t start)
{
    struct engine *engine = (struct engine *)cycle;
    const struct group *group = engine->group;
    struct seat *seat = (struct seat *)site;
    g_autoptr(GArray) shares =
        start >= cycle->now ? timeline_fit(seat->site, &group->request, cycle->now, start) : NULL;

    if (!shares || !cycle_filter_fit(engine, group, seat, shares, NULL) ||
        lending_earliest(engine, group, start) != start)
        return false;
    engine->held_from = start;
    seat_hold(seat, group, shares, start);
    seat->view.holds++;
    seat->awaited |= !group->facts.parked_at;
    engine->draining = group->first.draining || site->free.cpus > 0;
    return true;
}

/* Not if it would then run into a reservation. */
static bool is_suspended_instead(const struct gs_cycle *cycle, const struct gs_site *site,
                                 const struct gs_run *victim)
{
    const int64_t pause_ms = cycle->grace_ms + ((const struct engine *)cycle)->group->first.time_ms;

    return (victim->suspended || (victim->queue->suspends && site->can_suspend)) &&
           timeline_may_delay(((const struct seat *)site)->site,
                              ((const struct tenant *)victim)->run, cycle->now, pause_ms);
}

/* Never now, so that runs which are leaving count as gone even without a grace. */
static int64_t after_grace(const struct gs_cycle *cycle)
{
    return cycle->now + MAX(cycle->grace_ms, 1);
}

static GArray *fit_without(const struct gs_cycle *cycle, const struct gs_site *site,
                           const struct gs_run *const *victims, size_t count)
{
    const struct engine *engine = (const struct engine *)cycle;
    const struct seat *seat = (const struct seat *)site;
    g_autofree struct yield *yields = g_new(struct yield, count);

    if (!engine->licensed || (count > 0 && cycle->now < seat->site->evict_from))
        return NULL;

    for (size_t i = 0; i < count; i++) {
        yields[i] = (struct yield){((const struct tenant *)victims[i])->run,
                                   is_suspended_instead(cycle, site, victims[i])};
        if (!victims[i]->running && !(victims[i]->suspended && yields[i].cpus_only))
            return NULL;
    }
    g_autoptr(GArray) shares = timeline_fit_without(seat->site, &engine->group->request, cycle->now,
                                                    after_grace(cycle), yields, count);

    return shares && cycle_filter_fit(engine, engine->group, seat, shares, NULL)
               ? g_steal_pointer(&shares)
               : NULL;
}

static bool fits_without(struct gs_cycle *cycle, const struct gs_site *site,
                         const struct gs_run *const *victims, size_t count)
{
    g_autoptr(GArray) shares = fit_without(cycle, site, victims, count);

    return shares != NULL;
}

static bool preempt(struct gs_cycle *cycle, const struct gs_site *site,
                    const struct gs_run *const *victims, size_t count)
{
    struct engine *engine = (struct engine *)cycle;
    struct seat *seat = (struct seat *)site;
    const int64_t start = after_grace(cycle);
    /* The list may be the site's own, which the start below can move. */
    g_autofree struct tenant **tenants = g_memdup2(victims, count * sizeof *victims);
    GArray *shares = engine->placed ? NULL : fit_without(cycle, site, victims, count);

    if (!shares)
        return false;
    /* It can preempt once it is back. */
    if (engine->group->facts.parked_at) {
        g_array_unref(shares);
        parking_recall_visited(engine);
        return true;
    }
    /* The manager would give them the room first. */
    for (size_t i = 0; i < seat->parked->len; i++)
        parking_recall(engine, seat, seat->parked->pdata[i], RECALL_OUTRANKED);
    g_autofree bool *suspends = g_new(bool, count);

    for (size_t i = 0; i < count; i++)
        suspends[i] = is_suspended_instead(cycle, site, &tenants[i]->view);
    cycle_start(engine, seat, shares, start);
    for (size_t i = 0; i < count; i++) {
        const struct run *run = tenants[i]->run;

        if (tenants[i]->view.suspended)
            continue;
        if (suspends[i]) {
            tenant_set_state(seat, tenants[i], RUN_SUSPENDED,
                             run->until + start - cycle->now + engine->group->first.time_ms);
            cycle_decide(engine, DECIDE_SUSPEND, seat, run, cycle->now);
        } else {
            tenant_set_state(seat, tenants[i], RUN_LEAVING, MIN(run->until, start));
            cycle_decide(engine, DECIDE_EVICT, seat, run, start);
        }
        tenants[i]->view.preemptions = ++tenants[i]->run->job.preemptions;
    }
    return true;
}

void verbs_install(struct gs_cycle *cycle)
{
    cycle->earliest = earliest;
    cycle->earliest_before = earliest_before;
    cycle->hold = hold;
    cycle->fits_without = fits_without;
    cycle->preempt = preempt;
}
