/* The phases of a cycle. Each decision is charged, to its site and to the share tree, before the
 * next is made. */
#include "info-service/ledger.h"
#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

/* After a blocked group the rest are sifted, and ever more rarely, until that takes about as long
 * as the turns in between. */
enum { SIFT_GROWTH = 4, SIFTED_PER_TURN = 16 };

int cycle_order(const void *left, const void *right, void *context)
{
    const struct engine *engine = context;
    const struct group *a = left, *b = right;

    FOR_EACH_POLICY (engine) {
        const int order = (*policy)->order ? (*policy)->order(&engine->cycle, left, right) : 0;

        if (order)
            return order;
    }
    if (a->facts.queued_at != b->facts.queued_at)
        return a->facts.queued_at < b->facts.queued_at ? -1 : 1;
    return job_id_compare(a->facts.id, b->facts.id);
}

/* The site's latest deferral of the user, if they have as many jobs there as then; or NULL. */
static const struct deferral *find_deferral(const struct engine *engine, int64_t user,
                                            const struct seat *seat)
{
    if (!seat->defers)
        return NULL;
    const struct site *site = seat->site;
    const GArray *deferrals = (site->whole ? site->whole : site)->deferrals;

    for (size_t d = 0; d < deferrals->len; d++) {
        const struct deferral *deferral = &g_array_index(deferrals, struct deferral, d);
        int64_t jobs = 0;

        if (deferral->user != user)
            continue;
        for (size_t s = 0; s < engine->seats->len; s++) {
            const struct seat *part = engine->seats->pdata[s];

            for (size_t i = 0; part->id == seat->id && i < part->tenants->len; i++)
                jobs += ((struct tenant *)part->tenants->pdata[i])->run->job.user == user;
        }
        if (jobs == deferral->jobs ||
            (jobs > deferral->jobs && deferral->until > engine->cycle.now))
            return deferral;
    }
    return NULL;
}

bool cycle_distrusts(const struct engine *engine, const struct seat *seat)
{
    const struct job_facts *job = &engine->group->facts;

    return seat->site->doubted || job->stalled_at >> seat->id % 63 & 1 ||
           (job->parked_at && find_deferral(engine, job->user, seat));
}

static bool has_storage(const struct engine *engine, int64_t user, struct gs_reason *why)
{
    const GArray *full = engine->charter->full_users;

    for (guint i = 0; i < full->len; i++) {
        if (g_array_index(full, int64_t, i) != user)
            continue;
        if (why) {
            g_strlcpy(why->text, _("its user's storage at the centre is full"), sizeof why->text);
            g_strlcpy(why->advice,
                      _("\"grid discard\" removes the files of finished jobs and whole arrays; or "
                        "an operator "
                        "can raise the limit that \"grid limits\" shows"),
                      sizeof why->advice);
        }
        return false;
    }
    return true;
}

bool cycle_filter(const struct engine *engine, const struct group *group, const struct seat *seat,
                  struct gs_reason *why)
{
    const struct deferral *deferral =
        seat->id == group->facts.parked_at ? NULL : find_deferral(engine, group->facts.user, seat);

    if (deferral && deferral->until > engine->cycle.now) {
        if (why)
            g_snprintf(why->text, sizeof why->text,
                       _("site \"%s\" has put off a job of this user, and is asked again in %lds"),
                       seat->view.name, (long)(deferral->until - engine->cycle.now + 999) / 1000);
        return false;
    }
    if (!has_storage(engine, group->facts.user, why) ||
        !lending_allows_site(engine, group, seat, why))
        return false;
    FOR_EACH_POLICY (engine) {
        if ((*policy)->filter &&
            !(*policy)->filter(&engine->cycle, &group->first, &seat->view, why)) {
            if (why && !why->text[0])
                g_snprintf(why->text, sizeof why->text, _("the policy \"%s\" rules it out"),
                           (*policy)->name);
            return false;
        }
    }
    return true;
}

bool cycle_filter_fit(const struct engine *engine, const struct group *group,
                      const struct seat *seat, const GArray *shares, struct gs_reason *why)
{
    const struct gs_resources *need = &group->first.need;
    struct resources size = {0};

    for (size_t i = 0; i < shares->len; i++)
        resources_add(&size, g_array_index(shares, struct share, i).taken, 1);
    if (size.cpus == need->cpus && size.memory_mib == need->memory_mib && size.gpus == need->gpus)
        return true;
    struct group fitted = *group;

    fitted.first.need = (struct gs_resources){size.cpus, size.memory_mib, size.gpus};
    return cycle_filter(engine, &fitted, seat, why);
}

bool cycle_is_open(const struct engine *engine, struct group *group, const struct seat *seat)
{
    return room_suits(engine, group, seat) && cycle_filter(engine, group, seat, NULL);
}

void cycle_open(struct engine *engine)
{
    g_ptr_array_set_size(engine->open_seats, 0);
    for (size_t i = 0; i < engine->seats->len; i++)
        if (cycle_is_open(engine, engine->group, engine->seats->pdata[i]))
            g_ptr_array_add(engine->open_seats, engine->seats->pdata[i]);
}

static double rank_seat(const struct engine *engine, const struct seat *seat)
{
    double score = 0;

    FOR_EACH_POLICY (engine) {
        if ((*policy)->rank)
            score += (*policy)->rank(&engine->cycle, &engine->group->first, &seat->view);
    }
    return score;
}

void cycle_decide(struct engine *engine, enum decision_kind kind, const struct seat *seat,
                  const struct run *run, int64_t at)
{
    const struct part *part = seat->site->part;
    struct decision decision = {
        kind, run->job, seat->id, run->size, at, kind == DECIDE_START && at > engine->cycle.now};

    decision.firm = decision.preempts &&
                    (part || timeline_meets_reservation(seat->site, &engine->group->request, at));
    decision.part = part ? part->token : NULL;
    decision.parks = kind == DECIDE_START && run_waits(run);
    decision.licensed = kind == DECIDE_START && needs_count(engine->group->request.licences) > 0;
    g_array_append_val(engine->decisions, decision);
}

void cycle_start(struct engine *engine, struct seat *seat, GArray *shares, int64_t at)
{
    const struct group *group = engine->group;
    const bool virtual = engine->clock == CLOCK_VIRTUAL;
    const enum run_state state = virtual ? RUN_RUNNING : shares->len ? RUN_STARTING : RUN_PARKED;
    struct run *run =
        run_new(&group->facts, state, virtual ? at : 0, at + group->first.time_ms, shares);

    if (run_waits(run))
        run->size = (struct resources){group->first.need.cpus, group->first.need.memory_mib,
                                       group->first.need.gpus};
    run_remember(run, &group->request);
    run->prepaid = seat->view.reservation != NULL;
    if (run->prepaid)
        run->until = MIN(run->until, seat->reservation.end);
    ledger_charge(seat->site, run);
    lending_charge(engine, run->until);
    seat_admit(engine, seat, run);
    seat_refresh(seat);
    seat->last_turn = ++engine->starts;
    engine->placed = true;
    cycle_decide(engine, DECIDE_START, seat, run, at);
}

/* A seat that may have room for the visited group. */
struct option {
    struct seat *seat;
    bool distrusted;
    double score;
};

/* A distrusted site comes last, and sites that rank alike take turns. */
static bool is_better(const struct option *a, const struct option *b)
{
    if (a->distrusted != b->distrusted)
        return b->distrusted;
    return a->score != b->score ? a->score > b->score : a->seat->last_turn < b->seat->last_turn;
}

struct seat *cycle_choose(struct engine *engine, const struct seat *except, GArray **best_shares)
{
    struct group *group = engine->group;
    g_autofree struct option *options = g_new(struct option, engine->seats->len);
    size_t count = 0;

    for (size_t i = 0; i < engine->seats->len; i++) {
        struct seat *seat = engine->seats->pdata[i];

        if (seat != except && room_may_hold(seat, group) && cycle_is_open(engine, group, seat))
            options[count++] =
                (struct option){seat, cycle_distrusts(engine, seat), rank_seat(engine, seat)};
    }
    for (; count > 0; count--) {
        size_t best = 0;

        for (size_t i = 1; i < count; i++)
            best = is_better(&options[i], &options[best]) ? i : best;
        struct seat *seat = options[best].seat;
        g_autoptr(GArray) shares = room_fit(seat, group, engine->cycle.now);

        if (shares && cycle_filter_fit(engine, group, seat, shares, NULL)) {
            *best_shares = g_steal_pointer(&shares);
            return seat;
        }
        memmove(&options[best], &options[best + 1], (count - best - 1) * sizeof *options);
    }
    return NULL;
}

void cycle_make_room(struct engine *engine)
{
    const GPtrArray *open = engine->open_seats;

    FOR_EACH_POLICY (engine) {
        if (engine->placed || open->len == 0 ||
            ((*policy)->make_room &&
             (*policy)->make_room(&engine->cycle, &engine->group->first,
                                  (const struct gs_site *const *)open->pdata, open->len)))
            break;
    }
}

static void place_first(struct engine *engine)
{
    GArray *shares = NULL;
    struct seat *best = engine->licensed ? cycle_choose(engine, NULL, &shares) : NULL;

    if (best) {
        cycle_start(engine, best, shares, engine->cycle.now);
        return;
    }
    cycle_open(engine);
    if (engine->licensed || lending_keeps_promise(engine))
        cycle_make_room(engine);
    if (!engine->placed && engine->held_from)
        lending_hold(engine, engine->held_from);
    else if (!engine->licensed && engine->open_seats->len > 0)
        lending_queue(engine);
}

/* Says whether the group's first job was placed, and so leaves. */
static bool visit(struct engine *engine, struct group *group)
{
    engine->group = group;
    engine->placed = false;
    engine->licensed = lending_admits(engine, group, NULL);
    engine->held_from = 0;
    engine->draining = false;
    engine->effort++;
    locality_begin_visit(engine);
    if (group == engine->observed)
        engine->observe(engine, engine->observer);
    parking_note_turn(engine);
    if (group->facts.parked_at)
        parking_visit(engine);
    else
        place_first(engine);
    locality_end_visit(engine);
    group_set_draining(group, engine->draining);
    return engine->placed && !group->facts.parked_at;
}

static void take_first(struct engine *engine, struct group *group)
{
    const bool more = group_has_more(group);

    if (!more)
        turns_pass(engine->turns);
    queue_take_first(engine->queue, group, engine->cycle.now);
    if (more)
        turns_replay(engine->turns);
}

/* Until `limit` jobs or a fence are placed, or no group is left. */
static void serve(struct engine *engine, size_t limit)
{
    size_t placed = 0, blocked = 0, sift_after = 1;
    bool sifted = false;
    struct group *group;

    turns_begin(engine->turns, queue_line_up(engine->queue, engine->cycle.now));
    while (placed < limit && (group = turns_first(engine->turns))) {
        if (sifted && sieve_is_idle(group, engine)) {
            engine->effort++;
        } else if (visit(engine, group)) {
            placed = group->facts.fence ? limit : placed + 1;
            take_first(engine, group);
            continue;
        }
        turns_pass(engine->turns);
        if (++blocked < sift_after)
            continue;
        sieve_sift(engine);
        sift_after = MIN(blocked * SIFT_GROWTH, 1 + turns_left(engine->turns) / SIFTED_PER_TURN);
        sifted = true;
        blocked = 0;
    }
}

/* Adds the run's CPUs to `room`, a figure for each node. Says whether none of its nodes is short.
 */
static bool shift_cpus(int64_t *room, const struct run *run, int sign)
{
    bool enough = true;

    for (size_t i = 0; i < run->shares->len; i++) {
        const struct share *share = &g_array_index(run->shares, struct share, i);

        room[share->node] += sign * share->taken.cpus;
        enough &= room[share->node] >= 0;
    }
    return enough;
}

/* Not while a job of a higher tier is starting, since the manager may put that one on other nodes
 * than were forecast. */
static void resume_suspended(struct engine *engine, struct seat *seat)
{
    int starting_tier = INT_MIN;
    g_autofree int64_t *room = g_new(int64_t, seat->site->nodes->len);

    for (size_t i = 0; i < seat->site->nodes->len; i++)
        room[i] = g_array_index(seat->site->nodes, struct node, i).free.cpus;
    for (size_t i = 0; i < seat->tenants->len; i++) {
        const struct tenant *tenant = seat->tenants->pdata[i];

        if (tenant->run->state == RUN_STARTING)
            starting_tier = MAX(starting_tier, tenant->view.queue->tier);
        if (tenant->view.suspended && !tenant->run->stopping)
            shift_cpus(room, tenant->run, 1);
    }
    for (size_t i = 0; i < seat->tenants->len; i++) {
        struct tenant *tenant = seat->tenants->pdata[i];

        if (!tenant->view.suspended || tenant->run->stopping ||
            tenant->view.queue->tier < starting_tier)
            continue;
        if (shift_cpus(room, tenant->run, -1)) {
            tenant_set_state(seat, tenant, RUN_RUNNING, tenant->run->until);
            cycle_decide(engine, DECIDE_RESUME, seat, tenant->run, engine->cycle.now);
        } else {
            shift_cpus(room, tenant->run, 1);
        }
    }
}

GArray *engine_cycle(struct engine *engine, size_t limit)
{
    engine->decisions = g_array_new(FALSE, FALSE, sizeof(struct decision));
    for (size_t i = 0; i < engine->seats->len; i++) {
        struct seat *seat = engine->seats->pdata[i];

        seat->view.holds = 0;
        if (!seat->site)
            continue;
        timeline_drop_holds(seat->site);
        g_array_set_size(seat->misfits, 0);
        parking_prepare(seat);
        if (seat->suspended && seat->site->state <= SITE_QUARANTINED)
            resume_suspended(engine, seat);
    }
    lending_begin_cycle(engine);
    serve(engine, limit);
    engine->group = NULL;
    locality_end_cycle(engine);
    return g_steal_pointer(&engine->decisions);
}
