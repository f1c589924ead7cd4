/* What must hold of the engine for any sites, jobs and settings. The test keeps its own books. */
#include "tests/unit/world.h"

#include "info-service/prospects.h"

enum {
    SITES = 3,
    MOST_NODES = 3,
    JOBS = 120,
    SEEDS = 60,
    GRACE_S = 30,
    MIN_RUNTIME_S = 60,
    CAP = 3
};

struct job {
    struct job_facts facts;
    struct request request;
    int64_t arrival;
    int64_t run_ms;
    int64_t site; /* 0 unless it has one */
    int64_t start;
    int64_t end;
    bool waits;
    bool done;
};

struct trial {
    struct world *world;
    struct job jobs[JOBS + 1];
    GString *log;
    int holds;
    int evictions;
};

static void invent_job(struct trial *trial, int64_t id, GRand *random)
{
    struct job *job = &trial->jobs[id];
    struct request *request = &job->request;

    job->facts = facts_of(trial->world, id, g_rand_int_range(random, 1, USERS + 1), NORMAL);
    job->facts.queue = g_rand_int_range(random, NORMAL, SCAVENGER + 1);
    job->facts.priority = g_rand_int_range(random, 0, 2);
    job->arrival = job->facts.queued_at += 1000 * g_rand_int_range(random, 0, 6000);
    *request = REQUEST_INIT;
    request->tasks = request->nodes =
        g_rand_int_range(random, 0, 4) ? 1 : g_rand_int_range(random, 2, MOST_NODES + 1);
    request->cpus_per_task = g_rand_int_range(random, 1, 7);
    request->memory_mib = g_rand_int_range(random, 1, 7);
    request->gpus = g_rand_int_range(random, 0, 5) == 0;
    request->time_s = 100 * g_rand_int_range(random, 1, 20);
    job->run_ms = 1000 * g_rand_int_range(random, 1, (int)request->time_s + 1);
}

/* What has started by `time` and, by its limit, not ended. */
static struct resources taken_at(const struct trial *trial, const struct site *site, size_t node,
                                 int64_t time)
{
    struct resources taken = {0};

    for (size_t r = 0; r < site->runs->len; r++) {
        const struct run *run = site->runs->pdata[r];
        const struct job *job = &trial->jobs[run->job.id.number];
        const int64_t limit =
            run->state == RUN_LEAVING ? job->end : job->start + job->request.time_s * 1000;

        assert_int_equal(job->site, site->id);
        assert_int_equal(run->shares->len, job->request.nodes);
        for (size_t s = 0; job->start <= time && time < limit && s < run->shares->len; s++)
            if (g_array_index(run->shares, struct share, s).node == node)
                resources_add(&taken,
                              (struct resources){job->request.cpus_per_task,
                                                 job->request.memory_mib, job->request.gpus},
                              1);
    }
    return taken;
}

static void assert_room(const struct site *site, size_t node, struct resources taken)
{
    const struct resources total = g_array_index(site->nodes, struct node, node).total;

    assert_true(taken.cpus <= total.cpus && taken.memory_mib <= total.memory_mib &&
                taken.gpus <= total.gpus);
}

static void check_site(struct trial *trial, const struct site *site)
{
    for (size_t node = 0; node < site->nodes->len; node++) {
        assert_room(site, node, taken_at(trial, site, node, trial->world->now));
        assert_room(site, node, taken_at(trial, site, node, trial->world->now + GRACE_S * 1000));
    }
    /* All that was started after a hold has left its room. */
    for (size_t i = 0; i < site->uses->len; i++) {
        const struct use *hold = &g_array_index(site->uses, struct use, i);
        struct resources taken = taken_at(trial, site, hold->share.node, hold->from);

        resources_add(&taken, hold->share.taken, 1);
        assert_room(site, hold->share.node, taken);
        trial->holds++;
    }
}

static int tier_of(const struct job *job)
{
    return job->facts.queue == URGENT ? 1 : job->facts.queue == NORMAL ? 0 : -1;
}

static void follow_decisions(struct trial *trial)
{
    g_autoptr(GArray) decisions = engine_cycle(trial->world->engine, SIZE_MAX);
    const struct job *claimant = &trial->jobs[0];

    for (size_t i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);
        struct job *job = &trial->jobs[decision->job.id.number];

        g_string_append_printf(trial->log, "%d:%d@%d ", decision->kind,
                               (int)decision->job.id.number, (int)decision->site);
        if (decision->kind == DECIDE_START) {
            assert_true(job->waits);
            job->waits = false;
            job->site = decision->site;
            job->start = decision->at;
            job->end = job->start + job->run_ms;
            claimant = job;
            continue;
        }
        assert_true(decision->kind == DECIDE_EVICT && tier_of(job) < tier_of(claimant));
        assert_int_equal(job->site, claimant->site);
        assert_true(trial->world->now - job->start >= MIN_RUNTIME_S * 1000);
        assert_in_range(++job->facts.preemptions, 1, CAP);
        job->end = MIN(job->end, decision->at);
        trial->evictions++;
    }
}

/* Ends and admits what is due. Returns when that is next so, or INT64_MAX. */
static int64_t step(struct trial *trial)
{
    struct engine *engine = trial->world->engine;
    const int64_t now = trial->world->now;
    int64_t next = INT64_MAX;

    for (struct job *job = trial->jobs + 1; job <= trial->jobs + JOBS; job++) {
        const bool ends = job->site && job->end == now;

        if (ends) {
            engine_end_run(engine, job->site, job->facts.id);
            job->site = 0;
            job->done = job->end - job->start == job->run_ms;
        }
        if ((ends && !job->done) || job->arrival == now) {
            engine_put_job(engine, &job->facts, &job->request);
            job->waits = true;
        }
    }
    follow_decisions(trial);
    for (int64_t site = 1; site <= SITES; site++)
        check_site(trial, engine_site(engine, site));
    for (const struct job *job = trial->jobs + 1; job <= trial->jobs + JOBS; job++)
        next = MIN(next, job->site ? job->end : job->arrival > now ? job->arrival : INT64_MAX);
    return next;
}

static char *run_trial(guint32 seed, int *holds, int *evictions)
{
    static const char *const orders[] = {"fairshare", "fcfs", "priority", "shortest"};
    static const char *const placements[] = {"best_fit", "least_loaded", "round_robin"};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree char *settings = g_strdup_printf("scheduler.order=%s scheduler.placement=%s",
                                                orders[seed % 4], placements[seed % 3]);
    owned(world) world = world_new(settings);
    struct trial trial = {world, .log = g_string_new(NULL)};

    for (int64_t id = 1; id <= SITES; id++) {
        const int nodes = g_rand_int_range(random, 1, MOST_NODES + 1);
        const int size = g_rand_int_range(random, 4, 12);

        engine_put_site(world->engine,
                        plain_site(id, nodes, (struct resources){size, 15 - size, id - 1}));
    }
    for (int64_t id = 1; id <= JOBS; id++)
        invent_job(&trial, id, random);
    for (int64_t next; (next = step(&trial)) != INT64_MAX;)
        pass(world, (next - world->now) / 1000);
    for (const struct job *job = trial.jobs + 1; job <= trial.jobs + JOBS; job++) {
        bool fits = false;

        for (int64_t site = 1; site <= SITES; site++)
            fits |= site_can_take(engine_site(world->engine, site), &job->request);
        assert_int_equal(job->done, fits);
    }
    *holds += trial.holds;
    *evictions += trial.evictions;
    return g_string_free(trial.log, FALSE);
}

TEST(nothing_is_overfilled_delayed_looped_or_left_and_runs_repeat)
{
    int holds = 0, evictions = 0;

    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autofree char *first = run_trial(seed, &holds, &evictions);

        assert_text(run_trial(seed, &holds, &evictions), first);
    }
    assert_true(holds > 1000 && evictions > 1000);
}

/* Narrow jobs that come first by every order keep arriving, and would keep the site full. */
TEST(a_wide_job_is_not_starved_by_an_endless_stream_of_narrow_ones)
{
    const char *const orders[] = {"scheduler.order=fairshare", "scheduler.order=fcfs",
                                  "scheduler.order=priority", "scheduler.order=shortest"};

    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        owned(world) world = world_new(orders[i]);
        const int64_t begin = world->now;
        bool started = false;

        engine_put_site(world->engine, plain_site(1, 1, (struct resources){4}));
        for (int64_t id = 1; !started; id++, pass(world, 600)) {
            struct job_facts job = facts_of(world, id, id == 9 ? 3 : 2, NORMAL);

            assert_in_range(world->now - begin, 0, (86400 + 9000) * 1000);
            if (id == 9)
                engine_charge(world->engine, &job, (struct resources){99999}, begin, world->now);
            job.priority = id != 9;
            engine_put_job(world->engine, &job,
                           &(struct request){.tasks = 1,
                                             .cpus_per_task = id == 9 ? 4 : 1,
                                             .time_s = id == 9 ? 9999 : 1800});
            const struct site *site = engine_site(world->engine, 1);

            for (guint r = site->runs->len; r-- > 0;)
                if (((struct run *)site->runs->pdata[r])->until <= world->now)
                    engine_end_run(world->engine, 1, ((struct run *)site->runs->pdata[r])->job.id);
            g_autoptr(GArray) decisions = engine_cycle(world->engine, SIZE_MAX);

            for (size_t d = 0; d < decisions->len; d++)
                started |= g_array_index(decisions, struct decision, d).job.id.number == 9;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_overfilled_delayed_looped_or_left_and_runs_repeat),
        cmocka_unit_test(a_wide_job_is_not_starved_by_an_endless_stream_of_narrow_ones),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
