/* Licences in the scheduling cycle. */
#include "tests/unit/world.h"

/* Licences "a" and "b", and sites 1 and 2 of 4 CPUs. */
static struct world *licensed_world(int64_t total, const char *only_at)
{
    struct world *world = world_new("preempt.min_runtime=0s");
    const struct licence pools[] = {
        {g_strdup("a"), total, only_at ? g_strsplit(only_at, ",", -1) : NULL},
        {g_strdup("b"), total}};

    g_array_append_vals(world->charter->licences, pools, G_N_ELEMENTS(pools));
    engine_free(world->engine);
    world->engine =
        engine_new(world->charter, lineup_policies(world->lineup), CLOCK_VIRTUAL, world->now);
    for (int id = 1; id <= 2; id++)
        engine_put_site(world->engine, named_site(id, 4));
    return world;
}

static void put_in(struct world *world, enum queue_id queue, int64_t id, int cpus, int64_t time_s,
                   const char *licences)
{
    const struct job_facts job = facts_of(world, id, 1, queue);
    auto_request request = {.tasks = 1, .cpus_per_task = cpus, .time_s = time_s};

    assert_true(request_add_licences(&request, licences, NULL));
    engine_put_job(world->engine, &job, &request);
}

static void put(struct world *world, int64_t id, int cpus, int64_t time_s, const char *licences)
{
    put_in(world, NORMAL, id, cpus, time_s, licences);
}

TEST(one_cycle_lends_no_more_than_the_total_over_all_sites)
{
    owned(world) world = licensed_world(3, NULL);

    for (int id = 1; id <= 5; id++)
        put(world, id, 2, 60, "A");
    assert_text(cycle(world), "1@1 2@1 3@2");
    assert_text(cycle(world), "");
    end(world, 1, 2);
    assert_text(cycle(world), "4@1");
    assert_text(why_not(world, 5, 0), "it waits for 1 of the licence \"a\": 3 in use, of 3");
}

TEST(a_job_takes_all_of_its_licences_or_none)
{
    owned(world) world = licensed_world(1, NULL);

    put(world, 1, 1, 100, "a");
    put(world, 2, 1, 100, "a,b");
    put(world, 3, 1, 100, "b");
    assert_text(cycle(world), "1@1 3@1");
    end(world, 1, 1);
    assert_text(cycle(world), "");
    end(world, 1, 3);
    assert_text(cycle(world), "2@2");
}

TEST(a_licence_is_used_only_at_its_sites)
{
    owned(world) world = licensed_world(9, "s2");

    put(world, 1, 4, 60, "a");
    put(world, 2, 4, 60, "a");
    assert_text(cycle(world), "1@2");
    assert_text(why_not(world, 2, 0), "the licence \"a\" cannot be used at site \"s1\"");
}

TEST(jobs_that_need_one_pass_a_job_that_needs_many_only_if_they_do_not_delay_it)
{
    owned(world) world = licensed_world(3, NULL);
    auto_forecast forecast = {0};

    put(world, 1, 1, 100, "a");
    put(world, 2, 1, 100, "a:3");
    put(world, 3, 1, 101, "a");
    put(world, 4, 1, 100, "a");
    assert_text(cycle(world), "1@1 4@1");
    assert_text(why_not(world, 3, 0),
                "the licence \"a\" is kept for job 2, which is ahead of it and needs 3 in 1m40s");
    assert_true(forecast_waiting(world->engine, (struct job_id){2, NO_ELEMENT}, &forecast));
    assert_int_equal(forecast.start, world->now + 100000);
    end(world, 1, 1);
    assert_text(cycle(world), "");
    end(world, 1, 4);
    assert_text(cycle(world), "2@2");
}

TEST(a_job_that_lacks_a_licence_neither_holds_nor_preempts_cpus)
{
    owned(world) world = licensed_world(1, NULL);

    put(world, 1, 1, 100, "a");
    assert_text(cycle(world), "1@1");
    put_in(world, URGENT, 2, 4, 100, "a");
    put_in(world, SCAVENGER, 3, 4, 5000, "");
    put_in(world, SCAVENGER, 4, 3, 5000, "");
    assert_text(cycle(world), "4@1 3@2");
    pass(world, 50);
    assert_text(cycle(world), "");
    end(world, 1, 1);
    assert_text(cycle(world), "2@1 evict 4");
}

TEST(nothing_is_kept_for_a_job_that_cannot_run_anyway)
{
    owned(world) world = licensed_world(2, NULL);

    put(world, 1, 1, 100, "a");
    put(world, 2, 1, 100, "a:3");
    put(world, 3, 5, 100, "a:2");
    put(world, 4, 1, 100, "gone");
    put(world, 5, 1, 200, "a");
    assert_text(cycle(world), "1@1 5@1");
    assert_text(why_not(world, 2, 0), "it needs 3 of the licence \"a\", and the federation has 2");
}

struct running {
    int64_t site, id, ends, licences;
};

/* Small jobs keep coming, and end well before their limits. Returns how long the large one waits.
 */
static int wait_in_a_stream(GRand *random)
{
    enum { TOTAL = 4, LARGE = 20, LONGEST = 1000 };
    owned(world) world = licensed_world(TOTAL, NULL);
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct running));
    int lent = 0, second = 0;

    for (bool started = false; !started && second < LONGEST; second++, pass(world, 1)) {
        for (guint i = runs->len; i-- > 0;) {
            const struct running run = g_array_index(runs, struct running, i);

            if (run.ends > second)
                continue;
            end(world, run.site, run.id);
            lent -= (int)run.licences;
            g_array_remove_index(runs, i);
        }
        if (second == LARGE)
            put(world, second, 4, 100, "a:4");
        else
            put(world, second, 1, 20 * g_rand_int_range(random, 1, 6), second % 2 ? "a" : "");
        g_autoptr(GArray) decisions = engine_cycle(world->engine, SIZE_MAX);

        for (size_t i = 0; i < decisions->len; i++) {
            const struct decision *start = &g_array_index(decisions, struct decision, i);
            const int64_t id = start->job.id.number;
            const struct running run = {start->site, id, second + g_rand_int_range(random, 5, 20),
                                        id == LARGE ? TOTAL : id % 2};

            lent += (int)run.licences;
            assert_in_range(lent, 0, TOTAL);
            started |= id == LARGE;
            g_array_append_val(runs, run);
        }
    }
    return second - LARGE;
}

TEST(a_job_that_needs_many_licences_and_cpus_is_not_starved_by_a_stream_of_small_ones)
{
    for (guint32 seed = 1; seed <= 20; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);

        /* One limit for the older jobs, one for the licences, and one for the CPUs. */
        assert_in_range(wait_in_a_stream(random), 0, 300);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_cycle_lends_no_more_than_the_total_over_all_sites),
        cmocka_unit_test(a_job_takes_all_of_its_licences_or_none),
        cmocka_unit_test(a_licence_is_used_only_at_its_sites),
        cmocka_unit_test(
            jobs_that_need_one_pass_a_job_that_needs_many_only_if_they_do_not_delay_it),
        cmocka_unit_test(a_job_that_lacks_a_licence_neither_holds_nor_preempts_cpus),
        cmocka_unit_test(nothing_is_kept_for_a_job_that_cannot_run_anyway),
        cmocka_unit_test(
            a_job_that_needs_many_licences_and_cpus_is_not_starved_by_a_stream_of_small_ones),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
