/* What the engine knows between cycles. Every run is staked in the share tree while it is here. */
#include "info-service/ledger.h"
#include "info-service/prospects.h"
#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

enum { BORROWERS_TIER = INT_MIN / 2 };

static struct gs_resources to_view(struct resources resources)
{
    return (struct gs_resources){resources.cpus, resources.memory_mib, resources.gpus};
}

static void seat_free(void *data)
{
    struct seat *seat = data;

    g_ptr_array_unref(seat->tenants);
    g_ptr_array_unref(seat->parked);
    g_array_unref(seat->misfits);
    if (!seat->view.reservation)
        site_free(seat->site);
    g_free(seat);
}

struct engine *engine_new(const struct charter *charter, const struct gs_policy *const *policies,
                          enum engine_clock clock, int64_t now)
{
    const struct tunables *tunables = &charter->tunables;
    struct engine *engine = g_new(struct engine, 1);

    *engine = (struct engine){.cycle = {now, tunables->ageing_s * 1000, tunables->grace_s * 1000,
                                        tunables->min_runtime_s * 1000, tunables->max_preemptions,
                                        tunables->size_bias,
                                        .transfer_mib_per_s = tunables->transfer_mib_per_s},
                              .charter = charter,
                              .policies = policies,
                              .clock = clock,
                              .shares = shares_new(charter),
                              .lending = lending_new(charter),
                              .locality = locality_new(),
                              .seats = g_ptr_array_new_with_free_func(seat_free),
                              .spare_tenants = g_ptr_array_new_with_free_func(g_free),
                              .turns = turns_new(cycle_order, engine),
                              .sieve = {g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                                        g_hash_table_new(NULL, NULL)},
                              .open_seats = g_ptr_array_new()};
    engine->queue = queue_new(engine->shares);
    verbs_install(&engine->cycle);
    parking_install(&engine->cycle);
    return engine;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    queue_free(engine->queue);
    g_ptr_array_unref(engine->seats);
    g_ptr_array_unref(engine->open_seats);
    g_ptr_array_unref(engine->sieve.roomy);
    g_ptr_array_unref(engine->sieve.marked);
    g_ptr_array_unref(engine->sieve.parked);
    g_hash_table_unref(engine->sieve.outranked);
    g_ptr_array_unref(engine->spare_tenants);
    turns_free(engine->turns);
    lending_free(engine->lending);
    locality_free(engine->locality);
    shares_free(engine->shares);
    g_free(engine);
}

void engine_set_time(struct engine *engine, int64_t now)
{
    engine->cycle.now = MAX(engine->cycle.now, now);
}

int64_t engine_time(const struct engine *engine)
{
    return engine->cycle.now;
}

void seat_refresh(struct seat *seat)
{
    seat->view.free = to_view(site_room(seat->site));
    seat->view.runs = (const struct gs_run *const *)seat->tenants->pdata;
    seat->view.run_count = seat->tenants->len;
    seat->view.parked = (const struct gs_run *const *)seat->parked->pdata;
    seat->view.parked_count = seat->parked->len;
    seat->widest = site_widest_room(seat->site);
}

/* `sign` is 1 or -1. */
static void count_tenant(struct seat *seat, const struct tenant *tenant, int sign)
{
    seat->suspended += sign * tenant->view.suspended;
    seat->yielding += sign * tenant->yielding;
}

static void show_state(struct seat *seat, struct tenant *tenant)
{
    const struct run *run = tenant->run;

    tenant->view.until = run->until;
    tenant->view.running = run->state == RUN_RUNNING;
    tenant->view.suspended = run->state == RUN_SUSPENDED;
    tenant->view.parked = run->state == RUN_PARKED;
    tenant->yielding = run->state > RUN_RUNNING || run->needs_victims;
    seat->first_end = MIN(seat->first_end, run->until);
    count_tenant(seat, tenant, 1);
}

void tenant_set_state(struct seat *seat, struct tenant *tenant, enum run_state state, int64_t until)
{
    count_tenant(seat, tenant, -1);
    tenant->run->state = state;
    tenant->run->until = until;
    show_state(seat, tenant);
    /* An earlier end makes room. */
    g_array_set_size(seat->misfits, 0);
}

void seat_hold(struct seat *seat, const struct group *group, const GArray *shares, int64_t start)
{
    timeline_hold(seat->site, group->facts.id, &group->request, shares, start);
    seat->first_end = MIN(seat->first_end, start + group->first.time_ms);
}

void seat_admit(struct engine *engine, struct seat *seat, struct run *run)
{
    const int64_t now = engine->cycle.now;
    const struct standing standing = shares_standing(engine->shares, &run->job);
    const struct resources size = run->size;
    const int64_t limit_ms = run->until - (run->started_at ? run->started_at : now);
    const bool uses = run->started_at && run->state != RUN_SUSPENDED && !run->prepaid;
    const bool borrowed = run->prepaid && !run->job.reservation;
    GPtrArray *spare = engine->spare_tenants;
    struct tenant *tenant =
        spare->len ? g_ptr_array_steal_index(spare, spare->len - 1) : g_new(struct tenant, 1);

    *tenant = (struct tenant){
        {run->job.id.number, run->job.id.element, run->job.preemptions, standing.user,
         standing.queue, to_view(size), run->started_at, run->until, run->job.may_requeue,
         .borrowed = borrowed, .tier = borrowed ? BORROWERS_TIER : standing.queue->tier,
         .priority = run->job.priority},
        run,
        standing,
        {size, uses ? MIN(run->started_at, now) : 0,
         run->prepaid || run_waits(run)
             ? 0
             : shares_pledge(engine->shares, &standing, size, MAX(limit_ms, 0)),
         .exempt = run->job.reservation != 0}};
    show_state(seat, tenant);
    shares_stake(engine->shares, &standing, &tenant->stake, 1, now);
    g_ptr_array_add(seat->tenants, tenant);
    seat->view.lowest_tier = MIN(seat->view.lowest_tier, tenant->view.tier);
    if (run_waits(run))
        parking_enlist(engine, seat, tenant);
}

static void dismiss(struct engine *engine, struct seat *seat, size_t index)
{
    struct tenant *tenant = seat->tenants->pdata[index];
    const struct job_facts *queued = g_ptr_array_remove_fast(seat->parked, tenant)
                                         ? queue_facts(engine->queue, tenant->run->job.id)
                                         : NULL;

    if (queued && queued->parked_at == seat->id)
        queue_remove(engine->queue, queued->id, engine->cycle.now);
    count_tenant(seat, tenant, -1);
    shares_stake(engine->shares, &tenant->standing, &tenant->stake, -1, engine->cycle.now);
    g_ptr_array_add(engine->spare_tenants,
                    g_ptr_array_steal_index_fast(seat->tenants, (guint)index));
}

void seat_end_run(struct engine *engine, struct seat *seat, size_t index)
{
    struct run *run = ((struct tenant *)seat->tenants->pdata[index])->run;
    const int64_t now = engine->cycle.now;

    dismiss(engine, seat, index);
    if (run->started_at && !run->prepaid)
        shares_charge(engine->shares, &run->job, run->size, run->started_at, now, now);
    ledger_release(seat->site, run);
    seat_refresh(seat);
}

struct seat *seat_find(const struct engine *engine, int64_t id)
{
    for (size_t i = 0; i < engine->seats->len; i++) {
        struct seat *seat = engine->seats->pdata[i];

        if (seat->id == id && !seat->view.reservation)
            return seat;
    }
    return NULL;
}

void engine_remove_site(struct engine *engine, int64_t id)
{
    struct seat *own = seat_find(engine, id);

    for (guint i = engine->seats->len; i-- > 0;) {
        struct seat *seat = engine->seats->pdata[i];

        while (seat->id == id && seat->tenants->len > 0)
            dismiss(engine, seat, seat->tenants->len - 1);
        if (seat->id == id && seat != own)
            g_ptr_array_remove_index(engine->seats, i);
    }
    if (own)
        g_clear_pointer(&own->site, site_free);
}

static struct seat *add_seat(struct engine *engine, int64_t id)
{
    struct seat *seat = g_new(struct seat, 1);

    *seat = (struct seat){.id = id,
                          .tenants = g_ptr_array_new_with_free_func(g_free),
                          .parked = g_ptr_array_new(),
                          .misfits = g_array_new(FALSE, FALSE, sizeof(struct request))};
    g_ptr_array_add(engine->seats, seat);
    return seat;
}

static void occupy_seat(struct engine *engine, struct seat *seat, struct site *site)
{
    const struct part *part = site->part;

    seat->site = site;
    seat->surveyed = false;
    seat->defers = (site->whole ? site->whole : site)->deferrals->len > 0;
    seat->first_end = TIME_UNKNOWN;
    for (size_t i = 0; i < site->uses->len; i++)
        seat->first_end = MIN(seat->first_end, g_array_index(site->uses, struct use, i).until);
    seat->view = (struct gs_site){.name = site->name,
                                  .total = to_view(site_total(site)),
                                  .can_suspend = site->status.can_suspend,
                                  .lowest_tier = INT_MAX,
                                  .local_waiting_cpus = site->status.queue.waiting_cpus,
                                  .reservation = part ? &seat->reservation : NULL};
    if (part)
        seat->reservation = (struct gs_reservation){
            part->reservation, part->start,
            part->earlier.nodes ? MIN(part->ordered.until, part->earlier.until)
                                : part->ordered.until,
            part->repeats};
    for (size_t i = 0; i < site->runs->len; i++)
        seat_admit(engine, seat, site->runs->pdata[i]);
    seat_refresh(seat);
}

void engine_put_site(struct engine *engine, struct site *site)
{
    struct seat *seat = seat_find(engine, site->id);

    if (!seat) {
        seat = add_seat(engine, site->id);
        seat->number = engine->site_count++;
    }
    if (!seat->site || !site_same_terms(seat->site, site))
        seat->terms_as_of = ++engine->changes;
    engine_remove_site(engine, site->id);
    occupy_seat(engine, seat, site);
    for (size_t i = 0; i < site->enclaves->len; i++)
        occupy_seat(engine, add_seat(engine, site->id), site->enclaves->pdata[i]);
}

const struct site *engine_site(const struct engine *engine, int64_t id)
{
    const struct seat *seat = seat_find(engine, id);

    return seat ? seat->site : NULL;
}

void engine_end_run(struct engine *engine, int64_t site, struct job_id job)
{
    for (size_t s = 0; s < engine->seats->len; s++) {
        struct seat *seat = engine->seats->pdata[s];

        for (size_t i = 0; seat->id == site && i < seat->tenants->len; i++) {
            const struct gs_run *run = seat->tenants->pdata[i];

            if (run->id == job.number && run->element == job.element) {
                seat_end_run(engine, seat, i);
                return;
            }
        }
    }
}

void engine_put_job(struct engine *engine, const struct job_facts *job,
                    const struct request *request)
{
    struct request shape = *request;

    shape.inputs_key = locality_group_key(engine, job);
    queue_put(engine->queue, job, &shape, engine->cycle.now);
}

static void copy_job(const struct job_facts *job, const struct request *request, void *to)
{
    if (!job->parked_at)
        engine_put_job(to, job, request);
}

void engine_copy_jobs(struct engine *to, const struct engine *from)
{
    queue_read(from->queue, copy_job, to);
}

void engine_remove_job(struct engine *engine, struct job_id id)
{
    const struct job_facts *queued = queue_facts(engine->queue, id);

    /* A parked one comes and goes with its site. */
    if (queued && !queued->parked_at)
        queue_remove(engine->queue, id, engine->cycle.now);
}

struct past_usage engine_charge(struct engine *engine, const struct job_facts *job,
                                struct resources size, int64_t start, int64_t end)
{
    return shares_charge(engine->shares, job, size, start, end, engine->cycle.now);
}

void engine_restore_usage(struct engine *engine, const struct past_usage *past)
{
    shares_restore(engine->shares, past, engine->cycle.now);
}

void engine_revalue(struct engine *engine)
{
    shares_revalue(engine->shares);
}

json_t *engine_describe_shares(const struct engine *engine)
{
    const struct tunables *tunables = &engine->charter->tunables;

    return json_pack(
        "{s:o, s:I, s:f, s:f, s:f}", "shares", shares_to_json(engine->shares, engine->cycle.now),
        "half_life_s", (json_int_t)tunables->half_life_s, "gpu_weight", tunables->gpu_weight,
        "memory_weight", tunables->memory_weight, "value_weight", tunables->value_weight);
}
