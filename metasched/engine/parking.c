/* Attempts that wait in a busy site's own queue. Their jobs keep their turns in the global queue,
 * and are recalled when another site has room for them. That room is then held until they are back.
 *
 * In a long backlog each would be recalled before the site came to it. So after one recall, those
 * at that site linger for an hour: their users' other jobs take the turns first. */
#include "info-service/caps.h"
#include "info-service/prospects.h"
#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

enum {
    UNSETTLED_MS = 3600 * 1000,
    RECALL_MS = 60 * 1000, /* allowed for a recall to take effect */
};

static bool is_unsettled(const struct engine *engine, const struct site *site)
{
    return site->recalled_at && engine->cycle.now < site->recalled_at + UNSETTLED_MS;
}

void parking_enlist(struct engine *engine, struct seat *seat, struct tenant *tenant)
{
    struct job_facts job = tenant->run->job;

    g_ptr_array_add(seat->parked, tenant);
    seat->view.parking_places--;
    seat->view.unsettled = is_unsettled(engine, seat->site);
    tenant->fresh = engine->group != NULL;
    job.parked_at = seat->id;
    job.lingers = seat->view.unsettled && tenant->view.parked;
    /* A site that is away cannot give it back. One that a cycle parks comes with the site's news.
     */
    if (seat->site->state <= SITE_QUARANTINED && !tenant->fresh)
        queue_put(engine->queue, &job, tenant->run->request, engine->cycle.now);
}

void parking_prepare(struct seat *seat)
{
    seat->awaited = seat->view.recalling = false;
    seat->view.parking_places =
        seat->view.reservation ? 0 : seat->site->status.offer.max_waiting - seat->parked->len;
    for (size_t i = 0; i < seat->parked->len; i++) {
        struct tenant *tenant = seat->parked->pdata[i];

        tenant->fresh = false;
        tenant->view.outranked = tenant->view.parked;
        seat->view.recalling |= !tenant->view.parked;
    }
}

void parking_note_turn(struct engine *engine)
{
    for (size_t s = 0; s < engine->seats->len; s++) {
        const GPtrArray *parked = ((struct seat *)engine->seats->pdata[s])->parked;

        for (size_t i = 0; i < parked->len; i++)
            ((struct gs_run *)parked->pdata[i])->outranked &=
                ((struct gs_run *)parked->pdata[i])->user != engine->group->standing.user;
    }
}

void parking_recall(struct engine *engine, struct seat *seat, struct tenant *tenant,
                    enum recall_cause cause)
{
    if (!tenant->view.parked)
        return;
    tenant_set_state(seat, tenant, RUN_RECALLED, tenant->run->until);
    tenant->view.outranked = false;
    seat->view.recalling = true;
    cycle_decide(engine, DECIDE_RECALL, seat, tenant->run, engine->cycle.now);
    g_array_index(engine->decisions, struct decision, engine->decisions->len - 1).cause = cause;
}

static struct tenant *find_tenant(const struct seat *home, struct job_id id)
{
    size_t i = 0;

    while (job_id_compare(((struct tenant *)home->parked->pdata[i])->run->job.id, id) != 0)
        i++;
    return home->parked->pdata[i];
}

void parking_recall_visited(struct engine *engine)
{
    const struct job_facts *job = &engine->group->facts;
    struct seat *home = seat_find(engine, job->parked_at);

    parking_recall(engine, home, find_tenant(home, job->id), RECALL_FOR_ROOM);
    engine->placed = true;
}

/* The manager may start it at any moment, and knows nothing of parts that it does not enforce. */
static bool is_welcome(const struct site *site, const struct request *request, int64_t now)
{
    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if (use->part && use->part->enforced_by != ENFORCED_BY_SITE && use->until > now &&
            use->from < now + request->time_s * 1000 + RECALL_MS)
            return false;
    }
    return site->state == SITE_UP;
}

void parking_visit(struct engine *engine)
{
    const struct group *group = engine->group;
    const int64_t now = engine->cycle.now;
    struct seat *home = seat_find(engine, group->facts.parked_at);
    struct tenant *tenant = find_tenant(home, group->facts.id);
    g_autoptr(GArray) shares = NULL;

    /* It must not count against its own queue's limits. */
    shares_stake(engine->shares, &tenant->standing, &tenant->stake, -1, now);
    struct seat *other = cycle_choose(engine, home, &shares);

    if (other && engine->licensed && !cycle_distrusts(engine, other)) {
        seat_hold(other, group, shares, now);
        parking_recall(engine, home, tenant, RECALL_FOR_ROOM);
    } else if (!engine->licensed || !is_welcome(home->site, &group->request, now) ||
               !cycle_filter(engine, group, home, NULL)) {
        parking_recall(engine, home, tenant, RECALL_UNWELCOME);
    } else if (tenant->run->shares->len == 0) {
        cycle_open(engine);
        cycle_make_room(engine);
    }
    shares_stake(engine->shares, &tenant->standing, &tenant->stake, 1, now);
}

/* Where only the grid has work, room shows as it comes, and binding late is better. */
static bool is_contested(const struct seat *seat)
{
    const struct local_queue *own = &seat->site->status.queue;

    return own->waiting_jobs || own->running_jobs || seat->tenants->len == seat->parked->len;
}

/* Room that is being made or awaited is meant for another. */
bool parking_is_open(const struct engine *engine, const struct seat *seat)
{
    return engine->clock == CLOCK_REAL && !seat->view.reservation && !seat->awaited &&
           !seat->yielding && is_contested(seat);
}

static bool caps_admit_without(const struct site *site, const struct request *request, int64_t now,
                               const struct tenant *gone)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    struct site without = *site;

    for (size_t i = 0; i < site->runs->len; i++)
        if (site->runs->pdata[i] != gone->run)
            g_ptr_array_add(runs, site->runs->pdata[i]);
    without.runs = runs;
    return caps_admit(&without, request, now, now, NULL);
}

/* It cannot start there now, but the site would let it wait. */
static bool is_merely_early(const struct site *site, const struct request *request, int64_t now,
                            const struct tenant *gone)
{
    g_autofree char *reason = NULL;
    const enum verdict verdict = site_verdict(site, request, &reason);

    if (caps_admit(site, request, now, now, NULL))
        return verdict == VERDICT_LATER;
    return gone && verdict <= VERDICT_LATER && caps_admit_without(site, request, now, gone);
}

static bool may_park(struct gs_cycle *cycle, const struct gs_site *site,
                     const struct gs_run *instead_of)
{
    const struct engine *engine = (struct engine *)cycle;
    const struct seat *seat = (const struct seat *)site;
    const struct group *group = engine->group;

    if (engine->placed || !engine->licensed || group->facts.parked_at ||
        !parking_is_open(engine, seat) ||
        !is_welcome(seat->site, &group->request, cycle->now + RECALL_MS) ||
        !is_merely_early(seat->site, &group->request, cycle->now,
                         (const struct tenant *)instead_of))
        return false;
    /* Other users get their turn at the places before this one has a second. */
    for (size_t i = 0; i < seat->parked->len; i++)
        if (((struct tenant *)seat->parked->pdata[i])->fresh &&
            ((struct gs_run *)seat->parked->pdata[i])->user == group->standing.user)
            return false;
    g_autoptr(GArray) shares = fit_request(seat->site, &group->request, FIT_EVER);

    return shares && cycle_filter_fit(engine, group, seat, shares, NULL);
}

static bool park(struct gs_cycle *cycle, const struct gs_site *site)
{
    struct engine *engine = (struct engine *)cycle;

    if (site->parking_places <= 0 || !may_park(cycle, site, NULL))
        return false;
    /* Later jobs of this cycle must not take the room that it waits for. */
    if (site->holds == 0)
        cycle->hold(cycle, site, cycle->earliest(cycle, site));
    ((struct seat *)site)->awaited = false;
    cycle_start(engine, (struct seat *)site, g_array_new(FALSE, FALSE, sizeof(struct share)),
                cycle->now);
    return true;
}

static bool recall(struct gs_cycle *cycle, const struct gs_site *site, const struct gs_run *parked)
{
    const bool possible = parked->parked && !((const struct tenant *)parked)->fresh;

    if (possible)
        parking_recall((struct engine *)cycle, (struct seat *)site, (struct tenant *)parked,
                       RECALL_OUTRANKED);
    return possible;
}

void parking_install(struct gs_cycle *cycle)
{
    cycle->may_park = may_park;
    cycle->park = park;
    cycle->recall = recall;
}
