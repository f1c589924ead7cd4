/* The data policy. At the first rate, of 100M a second, the input LARGE takes 100 s to move. */
#include "tests/unit/world.h"

enum input { NONE, LARGE, OTHER, SMALL };
static const int64_t sizes_mib[] = {[LARGE] = 10000, [OTHER] = 5000, [SMALL] = 300};

static void put_site(struct world *world, int64_t id, int64_t cpus, enum input cached)
{
    struct site *site = named_site(id, cpus);

    site->status.cached_inputs = inputs_new();
    if (cached)
        inputs_add(site->status.cached_inputs, cached, sizes_mib[cached]);
    engine_put_site(world->engine, site);
}

static void put_in(struct world *world, enum queue_id queue, int64_t id, int64_t time_s,
                   uint32_t input, uint32_t second_input)
{
    struct job_facts job = facts_of(world, id, 1, queue);

    job.inputs[0] = input;
    job.inputs[1] = second_input;
    engine_put_job(world->engine, &job,
                   &(struct request){.tasks = 1, .cpus_per_task = 1, .time_s = time_s});
}

static void put(struct world *world, int64_t id, int64_t time_s, uint32_t input)
{
    put_in(world, NORMAL, id, time_s, input, NONE);
}

/* Site 1 has LARGE, and job 1 fills it for so long. Site 2 is idle. */
static struct world *busy_world(const char *settings, int64_t busy_s)
{
    struct world *world = world_new(settings);

    put_site(world, 1, 1, LARGE);
    put_in(world, SCAVENGER, 1, busy_s, NONE, NONE);
    assert_text(cycle(world), "1@1");
    put_site(world, 2, 4, NONE);
    return world;
}

TEST(a_job_goes_to_the_site_that_has_the_most_of_its_inputs)
{
    owned(world) world = world_new(NULL);

    put_site(world, 1, 2, NONE);
    put_site(world, 2, 64, OTHER);
    put_site(world, 3, 99, LARGE);
    put(world, 1, 60, NONE);
    put(world, 2, 60, OTHER);
    put_in(world, NORMAL, 3, 60, OTHER, LARGE);
    put(world, 4, 60, SMALL);
    assert_text(cycle(world), "1@1 2@2 3@3 4@1");
}

TEST(it_waits_for_that_site_if_that_is_shorter_than_the_move)
{
    owned(world) world = busy_world(NULL, 99);

    put(world, 2, 60, LARGE);
    assert_text(cycle(world), "");
    assert_text(why_not(world, 2, 1), "it waits for site \"s1\", which has its inputs and should "
                                      "have room in 1m39s; moving them here takes 1m40s");
    pass(world, 99);
    end(world, 1, 1);
    assert_text(cycle(world), "2@1");
}

TEST(it_does_not_wait_if_that_is_longer_as_the_rate_decides)
{
    owned(world) slow = busy_world(NULL, 101);
    owned(world) fast = busy_world("data.transfer_rate=1G", 11);

    put(slow, 2, 60, LARGE);
    assert_text(cycle(slow), "2@2");
    put(fast, 2, 60, LARGE);
    assert_text(cycle(fast), "2@2");
}

TEST(a_forecast_that_keeps_slipping_costs_at_most_the_time_of_the_move)
{
    owned(world) world = busy_world(NULL, 1);
    int waited = 0;

    put(world, 2, 60, LARGE);
    for (; waited <= 100; waited++) {
        g_autofree char *decided = cycle(world);

        if (strstr(decided, "2@2"))
            break;
        pass(world, 1);
        end(world, 1, waited ? 100 + waited : 1);
        put_in(world, URGENT, 101 + waited, 1, LARGE, NONE);
    }
    assert_in_range(waited, 98, 100);
}

TEST(a_long_queue_does_not_leave_another_site_idle_for_longer_than_the_move)
{
    owned(world) world = busy_world(NULL, 40);

    for (int id = 2; id < 20; id++)
        put(world, id, 40, LARGE);
    assert_text(cycle(world), "");
    pass(world, 40);
    end(world, 1, 1);
    assert_text(cycle(world), "2@1");
    pass(world, 40);
    end(world, 1, 2);
    assert_text(cycle(world), "3@1 4@2 5@2 6@2 7@2");
}

TEST(no_job_is_preempted_to_save_a_move)
{
    owned(world) world = busy_world("preempt.min_runtime=0s", 90);

    put_in(world, URGENT, 2, 60, LARGE, NONE);
    assert_text(cycle(world), "");
}

TEST(a_job_that_waits_for_its_data_does_not_keep_others_waiting)
{
    owned(world) world = busy_world(NULL, 50);
    owned(world) early = world_new(NULL);

    put(world, 2, 60, LARGE);
    put(world, 3, 60, OTHER);
    assert_text(cycle(world), "3@2");

    /* These come before any site has their inputs. */
    put(early, 1, 50, NONE);
    put(early, 2, 60, LARGE);
    put(early, 3, 60, OTHER);
    put_site(early, 1, 1, LARGE);
    assert_text(cycle(early), "1@1");
    put_site(early, 2, 4, NONE);
    assert_text(cycle(early), "");
    assert_text(cycle(early), "3@2");
}

static int filtered;

static bool count_filtering(G_GNUC_UNUSED const struct gs_cycle *cycle,
                            G_GNUC_UNUSED const struct gs_job *job,
                            G_GNUC_UNUSED const struct gs_site *site,
                            G_GNUC_UNUSED struct gs_reason *why)
{
    filtered++;
    return false;
}

TEST(inputs_that_are_small_or_that_no_site_has_make_no_groups)
{
    static const struct gs_policy counter = {GRIDSPAN_POLICY_VERSION, "counter",
                                             .filter = count_filtering};
    static const struct gs_policy *const policies[] = {&counter, NULL};
    owned(world) world = world_new(NULL);
    struct site *site = named_site(1, 1);

    engine_free(world->engine);
    world->engine = engine_new(world->charter, policies, CLOCK_VIRTUAL, world->now);
    site->status.cached_inputs = inputs_new();
    for (uint32_t input = 1; input <= INPUTS_PER_SITE; input++)
        inputs_add(site->status.cached_inputs, input, sizes_mib[SMALL]);
    engine_put_site(world->engine, site);
    for (uint32_t id = 1; id <= 1000; id++)
        put(world, id, 60, id);
    assert_text(cycle(world), "");
    assert_in_range(filtered, 1, 2 * 3); /* at most two groups, each asked about thrice */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_goes_to_the_site_that_has_the_most_of_its_inputs),
        cmocka_unit_test(it_waits_for_that_site_if_that_is_shorter_than_the_move),
        cmocka_unit_test(it_does_not_wait_if_that_is_longer_as_the_rate_decides),
        cmocka_unit_test(a_forecast_that_keeps_slipping_costs_at_most_the_time_of_the_move),
        cmocka_unit_test(a_long_queue_does_not_leave_another_site_idle_for_longer_than_the_move),
        cmocka_unit_test(no_job_is_preempted_to_save_a_move),
        cmocka_unit_test(a_job_that_waits_for_its_data_does_not_keep_others_waiting),
        cmocka_unit_test(inputs_that_are_small_or_that_no_site_has_make_no_groups),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
