/* What makes the engine fast must not change what it decides. */
#include "tests/unit/world.h"

#include "info-service/ledger.h"
#include "info-service/prospects.h"
#include "info-service/timeline.h"

enum { SITES = 4, JOBS = 160, CYCLES = 40, SEEDS = 16 };

static long turns_seen;

static bool count_turn(G_GNUC_UNUSED struct gs_cycle *cycle, G_GNUC_UNUSED const struct gs_job *job,
                       G_GNUC_UNUSED const struct gs_site *const *sites, G_GNUC_UNUSED size_t count)
{
    turns_seen++;
    return false;
}

static bool always(G_GNUC_UNUSED const struct gs_cycle *cycle,
                   G_GNUC_UNUSED const struct gs_job *job,
                   G_GNUC_UNUSED const struct gs_site *const *sites, G_GNUC_UNUSED size_t count)
{
    return true;
}

/* Both only count the blocked jobs that have a turn. With the second, all have one. */
static const struct gs_policy lenient = {GRIDSPAN_POLICY_VERSION, "lenient",
                                         .make_room = count_turn, .ignores = always};
static const struct gs_policy thorough = {GRIDSPAN_POLICY_VERSION, "thorough",
                                          .make_room = count_turn};

struct trial {
    struct world *world;
    struct job_facts facts[JOBS + 1];
    struct request requests[JOBS + 1];
    bool waits[JOBS + 1];
    bool limited; /* so a job may wait though it fits */
    GString *log;
};

static void submit(struct trial *trial, int64_t id)
{
    engine_put_job(trial->world->engine, &trial->facts[id], &trial->requests[id]);
    trial->waits[id] = true;
}

static void invent_job(struct trial *trial, int64_t id, GRand *random, bool tiers)
{
    static char *some_sites[] = {"s1", "s2", "s3", NULL};
    struct request *request = &trial->requests[id];

    trial->facts[id] = facts_of(trial->world, id, g_rand_int_range(random, 1, USERS + 1),
                                tiers ? g_rand_int_range(random, NORMAL, SCAVENGER + 1) : NORMAL);
    trial->facts[id].priority = g_rand_int_range(random, 0, 8) == 0;
    *request = REQUEST_INIT;
    request->tasks = g_rand_int_range(random, 0, 4) ? 1 : g_rand_int_range(random, 2, 4);
    request->cpus_per_task = g_rand_int_range(random, 1, 6);
    request->memory_mib = g_rand_int_range(random, 0, 6);
    request->time_s = 300 * g_rand_int_range(random, 1, 12);
    request->sites = g_rand_int_range(random, 0, 5) ? NULL : some_sites + id % 3;
    submit(trial, id);
}

static void add_site(const struct trial *trial, int64_t id, bool contested)
{
    struct site *site = plain_site(id, 2, (struct resources){4 + id, id == 1 ? 0 : 8});

    g_free(site->name);
    site->name = g_strdup_printf("s%d", (int)id);
    site->status.memory_mib_per_cpu = id % 2;
    site->status.offer.max_waiting = 2;
    site->status.queue.running_jobs = contested;
    engine_put_site(trial->world->engine, site);
}

/* As a report would: some runs have ended, and those that were told to leave wait again. */
static void report(struct trial *trial, int64_t id, GRand *random)
{
    struct site *site = site_copy(engine_site(trial->world->engine, id));
    g_autoptr(GArray) back = g_array_new(FALSE, FALSE, sizeof(int64_t));

    for (guint i = site->runs->len; i-- > 0;) {
        struct run *run = site->runs->pdata[i];
        const bool leaves = run->state == RUN_RECALLED || run->state == RUN_LEAVING;

        if (leaves)
            g_array_append_val(back, run->job.id.number);
        if (leaves || g_rand_int_range(random, 0, 6) == 0) {
            ledger_release(site, run);
        } else if (run->state == RUN_STARTING) {
            run->state = RUN_RUNNING;
            run->started_at = trial->world->now;
        }
    }
    engine_put_site(trial->world->engine, site);
    for (size_t i = 0; i < back->len; i++)
        submit(trial, g_array_index(back, int64_t, i));
}

static void assert_none_fits(const struct trial *trial, const struct site *site)
{
    for (int64_t id = 1; id <= JOBS; id++)
        if (trial->waits[id] && site_can_take(site, &trial->requests[id]))
            assert_null(
                timeline_fit(site, &trial->requests[id], trial->world->now, trial->world->now));
}

static void log_cycle(struct trial *trial)
{
    g_autoptr(GArray) decisions = engine_cycle(trial->world->engine, SIZE_MAX);
    bool only_starts = true;

    for (size_t i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);

        trial->waits[decision->job.id.number] = false;
        only_starts &= decision->kind == DECIDE_START;
        g_string_append_printf(trial->log, "%s %d@%d, ",
                               decision->parks                   ? "park"
                               : decision->kind == DECIDE_RECALL ? "recall"
                               : decision->kind == DECIDE_EVICT  ? "evict"
                                                                 : "start",
                               (int)decision->job.id.number, (int)decision->site);
    }
    for (int64_t id = 1; id <= SITES; id++) {
        const struct site *site = engine_site(trial->world->engine, id);

        for (size_t i = 0; i < site->uses->len; i++)
            g_string_append_printf(trial->log, "hold %d@%d, ",
                                   (int)g_array_index(site->uses, struct use, i).job.number,
                                   (int)id);
        if (only_starts && !trial->limited)
            assert_none_fits(trial, site);
    }
}

static char *run_trial(guint32 seed, const struct gs_policy *counter)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) policies = g_ptr_array_new_with_free_func(g_free);
    owned(world) world = world_new(seed & 4 ? "scheduler.order=shortest" : "scheduler.ageing=1h");
    struct trial trial = {world, .log = g_string_new(NULL)};

    g_array_index(world->charter->queues, struct queue_rules, NORMAL).user_limit.jobs =
        seed & 8 ? 2 : 0;
    trial.limited = seed & 8;
    g_ptr_array_add(policies, g_memdup2(counter, sizeof *counter));
    for (const struct gs_policy *const *policy = lineup_policies(world->lineup); *policy;
         policy++) {
        struct gs_policy *copy = g_memdup2(*policy, sizeof **policy);

        copy->bars = counter->ignores ? copy->bars : NULL;
        g_ptr_array_add(policies, copy);
    }
    g_ptr_array_add(policies, NULL);
    engine_free(world->engine);
    world->engine = engine_new(world->charter, (void *)policies->pdata, CLOCK_REAL, world->now);
    for (int64_t id = 1; id <= SITES; id++)
        add_site(&trial, id, seed & 1 && id > 2);
    for (int64_t round = 0, id = 1; round < CYCLES; round++, pass(world, 200)) {
        for (; id <= MIN(JOBS, 60 + 4 * round); id++)
            invent_job(&trial, id, random, seed & 2);
        log_cycle(&trial);
        for (int64_t site = 1; site <= SITES; site++)
            report(&trial, site, random);
    }
    return g_string_free(trial.log, FALSE);
}

TEST(jobs_that_get_no_turn_would_have_done_nothing_with_one)
{
    g_autoptr(GString) all = g_string_new(NULL);
    long spared = 0, given = 0;

    for (guint32 seed = 0; seed < SEEDS; seed++) {
        turns_seen = 0;
        g_autofree char *expected = run_trial(seed, &thorough);

        given += turns_seen;
        spared += turns_seen;
        turns_seen = 0;
        assert_text(run_trial(seed, &lenient), expected);
        spared -= turns_seen;
        g_string_append(all, expected);
    }
    assert_true(spared > given / 3);
    assert_true(strstr(all->str, "park") && strstr(all->str, "recall") &&
                strstr(all->str, "evict") && strstr(all->str, "hold"));
}

static void put(const struct world *world, int64_t id, int64_t user, int cpus, int64_t time_s)
{
    const struct job_facts job = facts_of(world, id, user, NORMAL);

    engine_put_job(world->engine, &job,
                   &(struct request){.tasks = 1, .cpus_per_task = cpus, .time_s = time_s});
}

TEST(a_group_learns_of_each_change_to_a_sites_terms)
{
    enum { PAUSED, SMALL, BRIEF, GREEDY, CAPPED, BARRED, OBSTACLES };

    for (int obstacle = 0; obstacle < OBSTACLES; obstacle++) {
        owned(world) world = world_new(NULL);
        struct site *site = plain_site(1, 1, (struct resources){obstacle == SMALL ? 1 : 4, 8});

        site->state = obstacle == PAUSED ? SITE_PAUSED : SITE_UP;
        site->status.max_time_s = obstacle == BRIEF ? 10 : 0;
        site->status.memory_mib_per_cpu = obstacle == GREEDY ? 8 : 0;
        site->status.offer.max_cpus = obstacle == CAPPED;
        site->status.offer.denied_users = obstacle == BARRED ? g_strsplit("user", ",", 1) : NULL;
        engine_put_site(world->engine, site);
        put(world, 1, 1, 2, 100);
        put(world, 2, 1, 2, 100);
        put(world, 3, 1, 2, 100);
        assert_text(cycle(world), "");
        struct site *again = site_copy(site);

        engine_put_site(world->engine, plain_site(1, 1, (struct resources){4, 8}));
        assert_text(cycle(world), "1@1 2@1");
        engine_put_site(world->engine, again);
        assert_text(cycle(world), "");
    }
}

/* Every job takes its whole limit, so a forecast can be exact. */
TEST(a_forecast_sees_the_jobs_that_it_has_yet_to_copy)
{
    owned(world) world = world_new("scheduler.ageing=1h");
    int64_t expected[JOBS + 1] = {0};

    engine_put_site(world->engine, named_site(1, 8));
    for (int64_t id = 1; id <= JOBS; id++)
        put(world, id, 1 + id % USERS, 1 + (int)id % 4, 600);
    for (int64_t id = 7; id <= JOBS; id += 17) {
        auto_forecast forecast = {0};

        assert_true(forecast_waiting(world->engine, (struct job_id){id, NO_ELEMENT}, &forecast));
        expected[id] = forecast.start;
        assert_true(forecast.start >= world->now);
    }
    for (size_t started = 0; started < JOBS;) {
        g_autoptr(GArray) decisions = engine_cycle(world->engine, SIZE_MAX);

        pass(world, 600);
        for (size_t i = 0; i < decisions->len; i++, started++) {
            const struct decision *decision = &g_array_index(decisions, struct decision, i);
            const int64_t id = decision->job.id.number;

            assert_true(!expected[id] || expected[id] == decision->at);
            end(world, 1, id);
        }
    }
}

TEST(a_new_job_is_counted_behind_all_of_its_group)
{
    owned(world) world = world_new(NULL);
    const struct job_facts job = facts_of(world, 9999, 1, NORMAL);
    auto_forecast forecast = {0};

    engine_put_site(world->engine, named_site(1, 1));
    for (int64_t id = 1; id <= 2500; id++)
        put(world, id, 1, 1, 60);
    forecast_new(world->engine, &job,
                 &(struct request){.tasks = 1, .cpus_per_task = 1, .time_s = 60}, &forecast);
    assert_int_equal(forecast.start, 0);
    assert_int_equal(forecast.ahead, 2500);
}

TEST(waiting_jobs_move_to_an_engine_with_other_settings)
{
    owned(world) after = world_new("scheduler.order=shortest");
    struct world *before = world_new("scheduler.order=fcfs");

    for (int64_t id = 1; id <= 3; id++)
        put(before, id, id, 1, 1000 - id);
    engine_put_site(after->engine, named_site(1, 4));
    engine_copy_jobs(after->engine, before->engine);
    world_free(before);
    assert_text(cycle(after), "3@1 2@1 1@1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_that_get_no_turn_would_have_done_nothing_with_one),
        cmocka_unit_test(a_group_learns_of_each_change_to_a_sites_terms),
        cmocka_unit_test(a_forecast_sees_the_jobs_that_it_has_yet_to_copy),
        cmocka_unit_test(a_new_job_is_counted_behind_all_of_its_group),
        cmocka_unit_test(waiting_jobs_move_to_an_engine_with_other_settings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
