/* The phases of a cycle. Each decision is charged before the next is made. */
#include "metasched/engine/engine.h"

#include "info-service/ledger.h"
#include "info-service/prospects.h"
#include "metasched/engine/queue.h"

/* Outlives the site's counters, which are replaced with each report. */
struct seat {
    struct site *site; /* NULL once removed */
    int64_t id;
    uint64_t last_turn;
};

struct engine {
    const struct policy *const *policies;
    struct queue *queue;
    GArray *seats;
    uint64_t turns;
    GArray *decisions; /* of the running cycle */
};

static void seat_clear(void *seat)
{
    site_free(((struct seat *)seat)->site);
}

struct engine *engine_new(const struct policy *const *policies)
{
    struct engine *engine = g_new(struct engine, 1);

    *engine =
        (struct engine){policies, queue_new(), g_array_new(FALSE, FALSE, sizeof(struct seat))};
    g_array_set_clear_func(engine->seats, seat_clear);
    return engine;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    queue_free(engine->queue);
    g_array_unref(engine->seats);
    g_free(engine);
}

static void seat_site(struct engine *engine, int64_t id, struct site *site)
{
    for (size_t i = 0; i < engine->seats->len; i++) {
        struct seat *seat = &g_array_index(engine->seats, struct seat, i);

        if (seat->id == id) {
            site_free(seat->site);
            seat->site = site;
            return;
        }
    }
    g_array_append_vals(engine->seats, &(struct seat){site, id}, 1);
}

void engine_put_site(struct engine *engine, struct site *site)
{
    seat_site(engine, site->id, site);
}

void engine_remove_site(struct engine *engine, int64_t id)
{
    seat_site(engine, id, NULL);
}

void engine_put_job(struct engine *engine, const struct waiting_job *job)
{
    queue_put(engine->queue, job);
}

void engine_remove_job(struct engine *engine, struct job_id id)
{
    queue_remove(engine->queue, id);
}

static int order_jobs(const void *a, const void *b, void *context)
{
    const struct engine *engine = context;

    for (const struct policy *const *policy = engine->policies; *policy; policy++) {
        const int order = (*policy)->order ? (*policy)->order((*policy)->state, a, b) : 0;

        if (order)
            return order;
    }
    return 0;
}

static bool passes_filters(const struct engine *engine, const struct waiting_job *job,
                           const struct site *site)
{
    if (!site || !site_can_start(site, job->request))
        return false;
    for (const struct policy *const *policy = engine->policies; *policy; policy++)
        if ((*policy)->filter && !(*policy)->filter((*policy)->state, job, site))
            return false;
    return true;
}

static double rank_site(const struct engine *engine, const struct waiting_job *job,
                        const struct site *site)
{
    double score = 0;

    for (const struct policy *const *policy = engine->policies; *policy; policy++)
        if ((*policy)->rank)
            score += (*policy)->rank((*policy)->state, job, site);
    return score;
}

/* Sites that rank alike take turns. */
static struct seat *choose_seat(const struct engine *engine, const struct waiting_job *job)
{
    struct seat *best = NULL;
    double best_score = 0;

    for (size_t i = 0; i < engine->seats->len; i++) {
        struct seat *seat = &g_array_index(engine->seats, struct seat, i);

        if (!passes_filters(engine, job, seat->site))
            continue;
        const double score = rank_site(engine, job, seat->site);

        if (!best || score > best_score ||
            (score == best_score && seat->last_turn < best->last_turn)) {
            best = seat;
            best_score = score;
        }
    }
    return best;
}

static bool place_job(const struct waiting_job *job, void *context)
{
    struct engine *engine = context;
    struct seat *seat = choose_seat(engine, job);

    if (seat) {
        ledger_charge(seat->site, job->request);
        seat->last_turn = ++engine->turns;
        g_array_append_vals(engine->decisions,
                            (&(struct decision){job->id, job->revision, seat->id}), 1);
    }
    for (const struct policy *const *policy = engine->policies; *policy; policy++)
        if (seat && (*policy)->charge)
            (*policy)->charge((*policy)->state, job, seat->site);
        else if (!seat && (*policy)->make_room)
            (*policy)->make_room((*policy)->state, job);
    return seat != NULL;
}

GArray *engine_cycle(struct engine *engine, size_t limit)
{
    engine->decisions = g_array_new(FALSE, FALSE, sizeof(struct decision));
    queue_serve(engine->queue, order_jobs, place_job, engine, limit);
    return g_steal_pointer(&engine->decisions);
}
