/* A forecast runs between real cycles, so its effort is bounded. Past that it gives no time. */
#include "metasched/engine/forecast.h"

#include "info-service/ledger.h"
#include "info-service/timeline.h"
#include "metasched/engine/internal.h"

enum { MOST_AHEAD = 2000, MOST_EFFORT = 100000 };

struct inquiry {
    struct forecast *forecast;
    struct job_id id;
};

void forecast_clear(struct forecast *forecast)
{
    json_decref(forecast->sites);
    json_decref(forecast->policies);
}

/* Parked jobs start wherever there is room first, like all that wait. In the first cycle, which
 * is the one that is explained, all but the `asked` one still have their licences. */
static struct site *copy_unparked(const struct site *site, struct job_id asked)
{
    struct site *copy = site_copy(site);

    for (guint i = copy->runs->len; i-- > 0;) {
        struct run *run = copy->runs->pdata[i];

        if (!run_waits(run))
            continue;
        if (run->request->licences && job_id_compare(run->job.id, asked) != 0)
            g_array_append_vals(copy->runless_licences, run->request->licences->data,
                                run->request->licences->len);
        ledger_release(copy, run);
    }
    return copy;
}

static struct engine *copy_engine(const struct engine *engine, struct job_id asked)
{
    const int64_t now = engine->cycle.now;
    struct engine *copy = engine_new(engine->charter, engine->policies, CLOCK_VIRTUAL, now);

    shares_copy_past(copy->shares, engine->shares, now);
    for (size_t i = 0; i < engine->seats->len; i++) {
        const struct seat *seat = engine->seats->pdata[i];
        const guint place = copy->seats->len;

        if (!seat->site || seat->view.reservation)
            continue;
        engine_put_site(copy, copy_unparked(seat->site, asked));
        ((struct seat *)copy->seats->pdata[place])->last_turn = seat->last_turn;
    }
    copy->starts = engine->starts;
    lending_copy_promises(copy->lending, engine->lending);
    locality_copy_clocks(copy->locality, engine->locality);
    queue_shadow(copy->queue, engine->queue, asked, now);
    return copy;
}

/* The last look at the group stands: when it is blocked, or when the job itself is placed. */
static void observe(struct engine *engine, void *context)
{
    const struct group *group = engine->group;
    struct inquiry *inquiry = context;

    forecast_clear(inquiry->forecast);
    inquiry->forecast->sites = explain_sites(engine, group);
    inquiry->forecast->policies = explain_policies(engine, group);
    if (job_id_compare(group->facts.id, inquiry->id) == 0)
        engine->observed = NULL;
}

static void consider(int64_t *next, int64_t moment, int64_t now)
{
    if (moment > now)
        *next = MIN(*next, moment);
}

/* When the site's room or its possible victims next change. */
static int64_t next_change(const struct engine *engine, const struct seat *seat, int tier)
{
    const int64_t now = engine->cycle.now;
    int64_t next = TIME_UNKNOWN;

    for (size_t i = 0; i < seat->tenants->len; i++) {
        const struct gs_run *run = seat->tenants->pdata[i];

        consider(&next, timeline_end(run->until, now), now);
        if (run->running && run->tier < tier)
            consider(&next, run->started_at + engine->cycle.min_runtime_ms, now);
    }
    for (size_t i = 0; i < seat->site->uses->len; i++) {
        const struct use *use = &g_array_index(seat->site->uses, struct use, i);

        if (use->kind != USE_HELD)
            consider(&next, use->kind == USE_LOCAL ? timeline_end(use->until, now) : use->until,
                     now);
    }
    for (size_t i = 0; i < seat->site->deferrals->len; i++)
        consider(&next, g_array_index(seat->site->deferrals, struct deferral, i).until, now);
    if (seat->site->runless_licences->len > 0)
        consider(&next, timeline_end(now, now), now);
    return next;
}

/* Ends what is due by the engine's time, having been seen at `before`. */
static void end_due(struct engine *engine, struct seat *seat, int64_t before)
{
    struct site *site = seat->site;

    timeline_drop_holds(site);
    g_array_set_size(site->runless_licences, 0);
    for (size_t i = site->uses->len; i-- > 0;) {
        const struct use *use = &g_array_index(site->uses, struct use, i);

        if (use->kind == USE_LOCAL && timeline_end(use->until, before) <= engine->cycle.now) {
            resources_add(&g_array_index(site->nodes, struct node, use->share.node).free,
                          use->share.taken, 1);
            g_array_remove_index_fast(site->uses, (guint)i);
        }
    }
    for (size_t i = seat->tenants->len; i-- > 0;)
        if (timeline_end(((struct gs_run *)seat->tenants->pdata[i])->until, before) <=
            engine->cycle.now)
            seat_end_run(engine, seat, i);
    seat_refresh(seat);
}

static bool advance(struct engine *engine, int tier)
{
    const int64_t before = engine->cycle.now;
    int64_t next = TIME_UNKNOWN;

    for (size_t i = 0; i < engine->seats->len; i++) {
        const struct seat *seat = engine->seats->pdata[i];

        consider(&next, next_change(engine, seat, tier), before);
        engine->effort += (seat->tenants->len + seat->site->nodes->len) / 16;
    }
    engine_set_time(engine, next);
    for (size_t i = 0; next < TIME_UNKNOWN && i < engine->seats->len; i++)
        end_due(engine, engine->seats->pdata[i], before);
    return next < TIME_UNKNOWN && engine->effort < MOST_EFFORT;
}

static bool read_decisions(const GArray *decisions, struct job_id id, struct forecast *forecast)
{
    for (size_t i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);

        if (forecast->start && decision->kind == DECIDE_START)
            break;
        if (forecast->start) {
            forecast->victims++;
        } else if (decision->kind == DECIDE_START && job_id_compare(decision->job.id, id) == 0) {
            forecast->start = decision->at;
            forecast->site = decision->site;
        } else {
            forecast->ahead += decision->kind == DECIDE_START;
        }
    }
    return forecast->start != 0;
}

static void run_forward(struct engine *copy, const struct job_facts *job,
                        const struct request *request, struct forecast *forecast)
{
    struct inquiry inquiry = {.forecast = forecast, .id = job->id};
    size_t ahead;

    if (!queue_find(copy->queue, job->id, &ahead))
        engine_put_job(copy, job, request);
    copy->observed = queue_find(copy->queue, job->id, &ahead);
    const int tier = copy->observed->standing.queue->tier;
    const bool within_reach = ahead < MOST_AHEAD;

    copy->observe = observe;
    copy->observer = &inquiry;
    g_autoptr(GArray) decisions = engine_cycle(copy, SIZE_MAX);

    copy->observed = NULL;
    copy->observer = NULL;
    while (within_reach && !read_decisions(decisions, job->id, forecast) && advance(copy, tier)) {
        g_array_unref(decisions);
        decisions = engine_cycle(copy, SIZE_MAX);
    }
    if (!forecast->start)
        forecast->ahead = MAX(forecast->ahead, (int64_t)ahead);
}

bool forecast_waiting(const struct engine *engine, struct job_id id, struct forecast *forecast)
{
    size_t ahead;
    const struct group *group = queue_find(engine->queue, id, &ahead);

    *forecast = (struct forecast){0};
    if (!group)
        return false;
    owned(engine) copy = copy_engine(engine, id);

    run_forward(copy, queue_facts(engine->queue, id), &group->request, forecast);
    return true;
}

void forecast_new(const struct engine *engine, const struct job_facts *job,
                  const struct request *request, struct forecast *forecast)
{
    owned(engine) copy = copy_engine(engine, job->id);

    *forecast = (struct forecast){0};
    run_forward(copy, job, request, forecast);
}
