/* The scheduling cycle and its hooks. */
#include "metasched/engine/engine.h"
#include "metasched/policies/policies.h"
#include "tests/unit/check.h"

static const struct policy *const built_in[] = {&arrival_policy, &least_loaded_policy, NULL};

static void put_site(struct engine *engine, int64_t id, int nodes, int64_t cpus)
{
    struct site *site = site_new(id, "site");
    const struct node node = {.total = {cpus}, .free = {cpus}};

    for (int i = 0; i < nodes; i++)
        g_array_append_val(site->nodes, node);
    engine_put_site(engine, site);
}

static void put_job(struct engine *engine, int64_t id, int64_t user, int priority, int cpus)
{
    const struct request request = {.tasks = 1, .cpus_per_task = cpus};

    engine_put_job(engine, &(struct waiting_job){{id, NO_ELEMENT}, user, priority, 0, &request});
}

/* Such as "1@2 3@1": each job at its site. */
static char *cycle(struct engine *engine, size_t limit)
{
    g_autoptr(GArray) decisions = engine_cycle(engine, limit);
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);

        g_string_append_printf(text, "%s%d@%d", i ? " " : "", (int)decision->job.number,
                               (int)decision->site);
    }
    return g_string_free(text, FALSE);
}

TEST(one_cycle_fills_every_site_to_its_room_and_no_further)
{
    owned(engine) engine = engine_new(built_in);
    int given[4] = {0};

    put_site(engine, 1, 100, 5);
    put_site(engine, 2, 10, 32);
    put_site(engine, 3, 500, 1);
    for (int id = 1; id <= 1000; id++)
        put_job(engine, id, id % 7, 0, 2);
    g_autoptr(GArray) decisions = engine_cycle(engine, SIZE_MAX);

    for (size_t i = 0; i < decisions->len; i++) {
        given[g_array_index(decisions, struct decision, i).site]++;
        assert_int_equal(g_array_index(decisions, struct decision, i).job.number, i + 1);
    }
    assert_memory_equal(given, ((int[]){0, 200, 160, 0}), sizeof given);
    assert_text(cycle(engine, SIZE_MAX), "");
}

TEST(idle_sites_take_turns)
{
    owned(engine) engine = engine_new(built_in);
    const char *const expected[] = {"1@1", "2@2", "3@1"};

    for (int id = 1; id <= 3; id++) {
        put_site(engine, 1, 1, 64);
        put_site(engine, 2, 1, 2);
        put_job(engine, id, 1, 0, 1);
        assert_text(cycle(engine, SIZE_MAX), expected[id - 1]);
    }
}

TEST(priority_counts_only_among_a_users_own_jobs)
{
    owned(engine) engine = engine_new(built_in);

    put_site(engine, 1, 1, 100);
    put_job(engine, 1, 1, 0, 1);
    put_job(engine, 2, 2, 0, 1);
    put_job(engine, 3, 2, 9, 2);
    put_job(engine, 4, 1, 0, 3);
    assert_text(cycle(engine, 3), "1@1 3@1 2@1");
    assert_text(cycle(engine, 3), "4@1");
}

TEST(changed_and_removed_jobs_and_sites_are_forgotten)
{
    owned(engine) engine = engine_new(built_in);

    put_site(engine, 1, 1, 4);
    put_site(engine, 2, 1, 64);
    engine_remove_site(engine, 2);
    for (int id = 1; id <= 3; id++)
        put_job(engine, id, 1, 0, 8);
    put_job(engine, 2, 1, 0, 1);
    engine_remove_job(engine, (struct job_id){1, NO_ELEMENT});
    assert_text(cycle(engine, SIZE_MAX), "2@1");
    put_site(engine, 2, 1, 64);
    assert_text(cycle(engine, SIZE_MAX), "3@2");
}

static int newest_first(G_GNUC_UNUSED void *state, const struct waiting_job *a,
                        const struct waiting_job *b)
{
    return job_id_compare(b->id, a->id);
}

static bool not_site_three(G_GNUC_UNUSED void *state, G_GNUC_UNUSED const struct waiting_job *job,
                           const struct site *site)
{
    return site->id != 3;
}

static double by_number(G_GNUC_UNUSED void *state, G_GNUC_UNUSED const struct waiting_job *job,
                        const struct site *site)
{
    return (double)site->id;
}

static void note_blocked(void *state, const struct waiting_job *job)
{
    g_string_append_printf(state, "blocked %d;", (int)job->id.number);
}

static void note_charged(void *state, const struct waiting_job *job, const struct site *site)
{
    g_string_append_printf(state, "%d left %d;", (int)job->id.number, (int)site_room(site).cpus);
}

TEST(a_policy_joins_every_phase_and_a_blocked_group_costs_one_call)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    const struct policy policy = {"test",    notes,        newest_first, not_site_three,
                                  by_number, note_blocked, note_charged};
    const struct policy *const policies[] = {&policy, NULL};
    owned(engine) engine = engine_new(policies);

    for (int id = 1; id <= 3; id++)
        put_site(engine, id, 1, 3);
    put_job(engine, 1, 1, 0, 2);
    put_job(engine, 2, 2, 0, 2);
    for (int id = 3; id < 10000; id++)
        put_job(engine, id, 3, 0, 50);
    assert_text(cycle(engine, SIZE_MAX), "2@2 1@1");
    assert_string_equal(notes->str, "blocked 3;2 left 1;1 left 1;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_cycle_fills_every_site_to_its_room_and_no_further),
        cmocka_unit_test(idle_sites_take_turns),
        cmocka_unit_test(priority_counts_only_among_a_users_own_jobs),
        cmocka_unit_test(changed_and_removed_jobs_and_sites_are_forgotten),
        cmocka_unit_test(a_policy_joins_every_phase_and_a_blocked_group_costs_one_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
