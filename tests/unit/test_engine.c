/* The scheduling cycle with the built-in policies, case by case. */
#include "tests/unit/world.h"

#include "metasched/engine/forecast.h"

static void put_site(struct world *world, int64_t id, int nodes, int64_t cpus)
{
    engine_put_site(world->engine, plain_site(id, nodes, (struct resources){cpus}));
}

static void put(struct world *world, int64_t id, int64_t user, enum queue_id queue, int cpus,
                int64_t time_s)
{
    const struct job_facts job = facts_of(world, id, user, queue);

    engine_put_job(world->engine, &job,
                   &(struct request){.tasks = 1, .cpus_per_task = cpus, .time_s = time_s});
}

TEST(one_cycle_fills_every_site_to_its_room_and_no_further)
{
    owned(world) world = world_new(NULL);
    int given[4] = {0};

    put_site(world, 1, 100, 5);
    put_site(world, 2, 10, 32);
    put_site(world, 3, 500, 1);
    for (int id = 1; id <= 1000; id++)
        put(world, id, 1 + id % USERS, NORMAL, 2, 60);
    g_autoptr(GArray) decisions = engine_cycle(world->engine, SIZE_MAX);

    for (size_t i = 0; i < decisions->len; i++)
        given[g_array_index(decisions, struct decision, i).site]++;
    assert_memory_equal(given, ((int[]){0, 200, 160, 0}), sizeof given);
    assert_text(cycle(world), "");
}

TEST(one_cycle_divides_by_shares_however_many_users_and_pieces_an_account_has)
{
    owned(world) world = world_new(NULL);
    int64_t cpus[ACCOUNTS + 1] = {0};

    put_site(world, 1, 1, 400);
    /* The first account has four users and small jobs, and comes first. */
    for (int id = 1; id <= 400; id++)
        put(world, id, 3 + id % 4, NORMAL, 1, 600);
    for (int id = 401; id <= 600; id++)
        put(world, id, 1 + id % 2, NORMAL, 4, 600);
    g_autoptr(GArray) decisions = engine_cycle(world->engine, SIZE_MAX);

    for (size_t i = 0; i < decisions->len; i++)
        cpus[g_array_index(decisions, struct decision, i).job.account] +=
            g_array_index(decisions, struct decision, i).size.cpus;
    assert_memory_equal(cpus, ((int64_t[]){0, 40, 160, 200}), sizeof cpus);
}

static double usage_of_first_account(const struct world *world)
{
    g_autoptr(json_t) tree = engine_describe_shares(world->engine);

    return json_number_value(
        json_object_get(json_array_get(json_object_get(tree, "shares"), 0), "usage_s"));
}

TEST(usage_counts_running_jobs_weighs_gpus_and_memory_and_decays)
{
    owned(world) world = world_new("fairshare.memory_weight=0.5");
    const struct job_facts job = facts_of(world, 1, 3, NORMAL);

    engine_put_site(world->engine, plain_site(1, 1, (struct resources){8, 8192, 2}));
    engine_put_job(
        world->engine, &job,
        &(struct request){
            .tasks = 1, .cpus_per_task = 2, .gpus = 1, .memory_mib = 4096, .time_s = 999});
    assert_text(cycle(world), "1@1");
    pass(world, 100);
    assert_float_equal(usage_of_first_account(world), (2 + 10 + 2) * 100, 1);
    end(world, 1, 1);
    pass(world, 7 * 86400);
    assert_float_equal(usage_of_first_account(world), 700, 1);
}

TEST(one_job_that_ended_at_once_does_not_win_its_user_a_cycle)
{
    owned(world) world = world_new(NULL);
    int given[USERS + 1] = {0};

    for (int user = 3; user <= 4; user++) {
        const struct job_facts past = facts_of(world, 0, user, NORMAL);

        engine_charge(world->engine, &past, (struct resources){1},
                      world->now - (user == 3 ? 1 : 60000), world->now);
    }
    put_site(world, 1, 1, 20);
    for (int id = 1; id <= 40; id++)
        put(world, id, 3 + id % 2, NORMAL, 1, 86400);
    g_autoptr(GArray) decisions = engine_cycle(world->engine, SIZE_MAX);

    for (size_t i = 0; i < decisions->len; i++)
        given[g_array_index(decisions, struct decision, i).job.user]++;
    assert_in_range(given[4], 9, 10);
}

TEST(each_order_puts_its_own_job_first)
{
    const char *const cases[][2] = {{"scheduler.order=fcfs", "1@1"},
                                    {"scheduler.order=priority", "2@1"},
                                    {"scheduler.order=shortest", "3@1"},
                                    {"scheduler.order=fairshare", "4@1"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(world) world = world_new(cases[i][0]);

        put_site(world, 1, 1, 1);
        for (int id = 1; id <= 4; id++) {
            struct job_facts job = facts_of(world, id, 2 + id, NORMAL);

            if (id < 4)
                engine_charge(world->engine, &job, (struct resources){100}, world->now - 999000,
                              world->now);
            job.priority = id == 2;
            engine_put_job(
                world->engine, &job,
                &(struct request){.tasks = 1, .cpus_per_task = 1, .time_s = id == 3 ? 10 : 60});
        }
        assert_text(cycle(world), cases[i][1]);
    }
}

TEST(each_placement_chooses_its_own_sites)
{
    const char *const cases[][2] = {{"scheduler.placement=best_fit", "1@2 2@2 3@2 4@1"},
                                    {"scheduler.placement=least_loaded", "1@1 2@2 3@1 4@1"},
                                    {"scheduler.placement=round_robin", "1@1 2@2 3@1 4@2"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(world) world = world_new(cases[i][0]);

        put_site(world, 1, 1, 100);
        put_site(world, 2, 1, 6);
        for (int id = 1; id <= 4; id++)
            put(world, id, 1, NORMAL, 2, 60);
        assert_text(cycle(world), cases[i][1]);
    }
}

TEST(only_four_of_an_accounts_jobs_gain_from_their_age)
{
    owned(world) world = world_new(NULL);
    const struct job_facts hog = facts_of(world, 0, 3, NORMAL);

    engine_charge(world->engine, &hog, (struct resources){1000}, world->now - 999000, world->now);
    for (int id = 1; id <= 6; id++)
        put(world, id, 3 + id % 4, NORMAL, 1, 60);
    pass(world, 86400);
    put(world, 7, 1, NORMAL, 1, 60);
    put_site(world, 1, 1, 5);
    assert_text(cycle(world), "1@1 2@1 3@1 4@1 7@1");
}

static void put_element(struct world *world, int64_t array, int32_t element, int64_t queued_at,
                        bool fence)
{
    struct job_facts job = facts_of(world, array, 3, NORMAL);

    job.id.element = element;
    job.queued_at = queued_at;
    job.ready_at = world->now;
    job.fence = fence;
    engine_put_job(world->engine, &job,
                   &(struct request){.tasks = 1, .cpus_per_task = 1, .time_s = 60});
}

TEST(an_old_arrays_new_elements_gain_nothing_from_its_age)
{
    owned(world) world = world_new(NULL);
    const struct job_facts hog = facts_of(world, 0, 3, NORMAL);

    engine_charge(world->engine, &hog, (struct resources){1000}, world->now - 999000, world->now);
    pass(world, 86400);
    put_element(world, 1, 500, hog.queued_at, false);
    put(world, 2, 1, NORMAL, 1, 60);
    put_site(world, 1, 1, 1);
    assert_text(cycle(world), "2@1");
    end(world, 1, 2);
    pass(world, 86400);
    put(world, 3, 1, NORMAL, 1, 60);
    assert_text(cycle(world), "1@1");
}

TEST(a_cycle_ends_at_a_fence_so_that_unseen_elements_keep_their_turn)
{
    owned(world) world = world_new(NULL);

    put_element(world, 1, 0, world->now, false);
    put_element(world, 1, 1, world->now, true);
    put(world, 2, 3, NORMAL, 1, 60);
    put_site(world, 1, 1, 4);
    assert_text(cycle(world), "1@1 1@1");
    put_element(world, 1, 2, world->now, false);
    assert_text(cycle(world), "1@1 2@1");
}

TEST(backfill_goes_around_a_wide_job_local_work_and_reservations)
{
    owned(world) world = world_new("scheduler.order=fcfs");
    struct site *site = plain_site(1, 1, (struct resources){8});
    const struct use uses[] = {{USE_LOCAL, {0, {4}}, 0, world->now + 100000},
                               {USE_RESERVED, {0, {8}}, world->now + 150000, world->now + 200000}};
    auto_forecast forecast = {0};

    g_array_index(site->nodes, struct node, 0).free.cpus = 4;
    g_array_append_vals(site->uses, uses, 2);
    engine_put_site(world->engine, site);
    put(world, 1, 1, NORMAL, 8, 60);
    put(world, 2, 1, NORMAL, 1, 151);
    put(world, 3, 1, NORMAL, 1, 150);
    assert_text(cycle(world), "3@1");
    assert_true(forecast_waiting(world->engine, (struct job_id){2, NO_ELEMENT}, &forecast));
    assert_int_equal(forecast.start, world->now + 260000);
    assert_non_null(strstr(json_get_text(json_array_get(forecast.sites, 0), "reason"),
                           "kept for a reservation of the site"));
}

TEST(a_wide_job_keeps_the_start_that_cpus_have_idled_for)
{
    owned(world) world = world_new(NULL);

    put_site(world, 1, 1, 4);
    put(world, 1, 3, NORMAL, 3, 600);
    assert_text(cycle(world), "1@1");
    put(world, 2, 3, NORMAL, 4, 600);
    assert_text(cycle(world), "");
    put(world, 3, 1, NORMAL, 1, 9999);
    assert_text(cycle(world), "");
    pass(world, 600);
    end(world, 1, 1);
    assert_text(cycle(world), "2@1");
}

TEST(a_users_later_jobs_pass_an_earlier_one_only_if_much_cheaper)
{
    owned(world) world = world_new(NULL);

    put(world, 1, 1, NORMAL, 4, 9999);
    put(world, 2, 1, NORMAL, 4, 60);
    put(world, 3, 1, NORMAL, 1, 60);
    put_site(world, 1, 1, 100);
    assert_text(cycle(world), "2@1 3@1 1@1");
}

TEST(nothing_is_evicted_while_a_site_has_room_or_before_the_least_run_time)
{
    owned(world) world = world_new(NULL);

    put_site(world, 1, 1, 4);
    put(world, 1, 1, SCAVENGER, 4, 9999);
    assert_text(cycle(world), "1@1");
    put_site(world, 2, 1, 4);
    pass(world, 60);
    put(world, 2, 1, NORMAL, 4, 9999);
    assert_text(cycle(world), "2@2");
    put(world, 3, 1, URGENT, 4, 9999);
    put(world, 4, 1, URGENT, 4, 9999);
    assert_text(cycle(world), "3@1 evict 1");
    pass(world, 59);
    end(world, 1, 1);
    assert_text(cycle(world), "");
    pass(world, 1);
    assert_text(cycle(world), "4@2 evict 2");
}

TEST(the_victims_lose_the_least_work_and_room_that_is_coming_free_is_used_first)
{
    owned(world) world = world_new("scheduler.order=fcfs");
    const int widths[] = {4, 3, 1};

    put_site(world, 1, 1, 8);
    for (int id = 1; id <= 3; id++) {
        put(world, id, 1, NORMAL, widths[id - 1], 99999);
        g_free(cycle(world));
        pass(world, 1000);
    }
    put(world, 4, 2, URGENT, 2, 60);
    put(world, 5, 2, URGENT, 1, 60);
    put(world, 6, 2, NORMAL, 1, 60);
    assert_text(cycle(world), "4@1 evict 2");
    pass(world, 5);
    end(world, 1, 2);
    assert_text(cycle(world), "5@1");
}

TEST(a_suspension_frees_only_cpus_and_ends_before_others_get_them)
{
    owned(world) world = world_new(NULL);
    struct site *site = plain_site(1, 1, (struct resources){4, 0, 1});
    const struct job_facts victim = facts_of(world, 1, 1, PAUSING),
                           hungry = facts_of(world, 2, 1, URGENT);
    const struct request with_gpu = {.tasks = 1, .cpus_per_task = 4, .gpus = 1, .time_s = 9999};

    site->status.can_suspend = true;
    engine_put_site(world->engine, site);
    engine_put_job(world->engine, &victim, &with_gpu);
    assert_text(cycle(world), "1@1");
    pass(world, 100);
    engine_put_job(world->engine, &hungry, &with_gpu);
    assert_text(cycle(world), "");
    put(world, 2, 1, URGENT, 2, 60);
    put(world, 3, 1, PAUSING, 1, 60);
    assert_text(cycle(world), "2@1 suspend 1");
    pass(world, 60);
    end(world, 1, 2);
    assert_text(cycle(world), "resume 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_cycle_fills_every_site_to_its_room_and_no_further),
        cmocka_unit_test(one_cycle_divides_by_shares_however_many_users_and_pieces_an_account_has),
        cmocka_unit_test(usage_counts_running_jobs_weighs_gpus_and_memory_and_decays),
        cmocka_unit_test(one_job_that_ended_at_once_does_not_win_its_user_a_cycle),
        cmocka_unit_test(each_order_puts_its_own_job_first),
        cmocka_unit_test(each_placement_chooses_its_own_sites),
        cmocka_unit_test(only_four_of_an_accounts_jobs_gain_from_their_age),
        cmocka_unit_test(an_old_arrays_new_elements_gain_nothing_from_its_age),
        cmocka_unit_test(a_cycle_ends_at_a_fence_so_that_unseen_elements_keep_their_turn),
        cmocka_unit_test(backfill_goes_around_a_wide_job_local_work_and_reservations),
        cmocka_unit_test(a_wide_job_keeps_the_start_that_cpus_have_idled_for),
        cmocka_unit_test(a_users_later_jobs_pass_an_earlier_one_only_if_much_cheaper),
        cmocka_unit_test(nothing_is_evicted_while_a_site_has_room_or_before_the_least_run_time),
        cmocka_unit_test(
            the_victims_lose_the_least_work_and_room_that_is_coming_free_is_used_first),
        cmocka_unit_test(a_suspension_frees_only_cpus_and_ends_before_others_get_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
