/* Sets of indices, the layout of an array's results, and what follows from its counts. */
#include "common/array.h"
#include "common/array_layout.h"
#include "metasched/store/lifecycle.h"
#include "tests/unit/check.h"

static char *reformat(const char *text)
{
    owned(indices) indices = indices_parse(text, NULL);

    return indices ? indices_format(indices) : NULL;
}

TEST(indices_are_sorted_joined_and_counted_once)
{
    int limit;
    owned(indices) indices = indices_parse_limited("0-4000000%25", &limit, NULL);

    assert_int_equal(indices_count(indices), 4000001);
    assert_int_equal(limit, 25);
    assert_text(reformat("200,1-100:2"), "1-99:2,200");
    assert_text(reformat("3, 1,2,2"), "1-3");
    assert_text(reformat("1-9:2,2-10:2"), "1-10");
    assert_text(reformat("5,15"), "5,15");
    assert_text(reformat("7-7:3"), "7");
}

TEST(faulty_indices_are_refused_with_the_cause)
{
    const char *const cases[][2] = {{"", "no index"},
                                    {"1,9-3", "\"9-3\": it ends before it begins"},
                                    {"1-5:0", "\"1-5:0\": \"0\" is not"},
                                    {"4000001", "4000000"},
                                    {"1,,2", "number"},
                                    {"1-5%x", "x"},
                                    {"0-4000000,0-4000000", "name more than"},
                                    {"0-4000000:2,0-4000000:3", "ranges"}};
    GError *error = NULL;
    int limit;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_null(indices_parse_limited(cases[i][0], &limit, &error));
        assert_refused(&error, cases[i][1]);
    }
}

enum { SPAN = 60 };

static struct indices *random_indices(GRand *random, bool present[static SPAN])
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (int ranges = g_rand_int_range(random, 1, 5); ranges > 0; ranges--) {
        const int first = g_rand_int_range(random, 0, SPAN);
        const int last = g_rand_int_range(random, first, SPAN);
        const int step = g_rand_int_range(random, 1, 7);

        g_string_append_printf(text, "%s%d-%d:%d", text->len ? "," : "", first, last, step);
        for (int index = first; index <= last; index += step)
            present[index] = true;
    }
    g_autofree char *tidy = reformat(text->str);

    return indices_parse(tidy, NULL);
}

TEST(random_ranges_agree_with_a_plain_set)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);

    for (int round = 0; round < 150; round++) {
        bool in_all[SPAN] = {0}, in_some[SPAN] = {0};
        owned(indices) all = random_indices(random, in_all);
        owned(indices) some = random_indices(random, in_some);
        int rank = 0, missing = -1;

        for (int index = 0; index < SPAN; index++) {
            assert_int_equal(indices_rank(all, index), in_all[index] ? rank : -1);
            if (in_all[index])
                assert_int_equal(indices_at(all, rank++), index);
            else if (in_some[index] && missing < 0)
                missing = index;
        }
        assert_int_equal(indices_count(all), rank);
        assert_int_equal(indices_find_missing(all, some), missing);
        assert_int_equal(indices_find_missing(all, all), -1);
    }
}

/* Each element's paths are separated by commas, and the elements by spaces. */
static char *lay_out(const char *text)
{
    g_auto(GStrv) elements = g_strsplit(text, " ", -1);
    owned(array_layout) layout = array_layout_new();
    GString *prefixes = g_string_new(NULL);
    const struct manifest_file empty = {.chunks = (char *[]){NULL}};

    for (int i = 0; elements[i]; i++) {
        g_auto(GStrv) paths = g_strsplit(elements[i], ",", -1);
        owned(manifest) outputs = manifest_new();

        for (char **path = paths; *path; path++)
            assert_true(manifest_add_copy(outputs, &empty, *path, NULL));
        array_layout_add(layout, (struct job_id){42, i}, outputs);
    }
    for (int i = 0; elements[i]; i++) {
        g_autofree char *prefix = array_layout_prefix(layout, (struct job_id){42, i});

        g_string_append(prefixes, *prefix ? prefix : "-");
    }
    return g_string_free(prefixes, FALSE);
}

TEST(only_elements_whose_paths_collide_go_into_folders)
{
    assert_text(lay_out("out/a,out/b out/c d"), "---");
    assert_text(lay_out("a,x b a,y a"), "42_0/-42_2/42_3/");
    assert_text(lay_out("out/a out/b out"), "42_0/42_1/42_2/");
    assert_text(lay_out("out out/a out/b"), "42_0/42_1/42_2/");
    assert_text(lay_out("42_1/a grid-42_0.err 42_1.dat 7_1/a"), "42_0/42_1/--");
}

TEST(an_array_is_final_only_when_all_its_elements_are)
{
    struct tally tally = {{[JOB_COMPLETED] = 9}};

    assert_int_equal(tally_state(&tally), JOB_COMPLETED);
    assert_int_equal(tally_progress(&tally), PROGRESS_STARTED | PROGRESS_FINISHED);
    tally.count[JOB_CANCELLED] = 1;
    assert_int_equal(tally_state(&tally), JOB_CANCELLED);
    tally.count[JOB_FAILED] = 1;
    assert_int_equal(tally_state(&tally), JOB_FAILED);
    tally.count[JOB_RUNNING] = 1;
    assert_int_equal(tally_progress(&tally), PROGRESS_STARTED | PROGRESS_FLAWED);
    tally.count[JOB_HELD] = 1;
    assert_int_equal(tally_state(&tally), JOB_RUNNING);
    assert_int_equal(tally_progress(&tally), PROGRESS_FLAWED);
}

TEST(the_supply_never_passes_the_limit_and_fills_a_large_federation_in_few_cycles)
{
    int cycles = 0;

    for (int limit = 1; limit < 100; limit += 7)
        for (int busy = 0; busy < 110; busy++)
            for (int open = 0; open < 50; open++) {
                const struct top_up more = supply_top_up((struct supply){limit, busy, open});

                assert_true(more.count == 0 ? busy + open >= limit
                                            : busy + open + more.count + more.fence <= limit);
            }
    for (int64_t at_sites = 0; at_sites < 10000; cycles++)
        at_sites += supply_top_up((struct supply){.at_sites = at_sites}).count;
    assert_int_equal(cycles, 11);
}

TEST(a_child_is_held_against_its_parents_whenever_it_waits_anew)
{
    owned(record) child = record_new((struct job_id){9, 3}, JOB_PENDING);
    struct obstacle obstacle = {DEPEND_AFTEROK, {7, NO_ELEMENT}, {7, 2}, JOB_TIMEOUT};

    child->has_parents = true;
    lifecycle_obstruct(child, &obstacle);
    assert_true(lifecycle_act(child, ACTION_HOLD, NULL));
    assert_true(lifecycle_act(child, ACTION_RELEASE, NULL));
    assert_int_equal(child->gate, GATE_PARENTS);
    lifecycle_clear(child, NULL);
    assert_int_equal(child->gate, GATE_TURN);

    obstacle.broken = true;
    lifecycle_obstruct(child, &obstacle);
    assert_string_equal(child->reason,
                        "job 7_2 timed out, so the dependency afterok:7 can no longer be met");
    assert_int_equal(child->cause, 7);
    assert_true(lifecycle_act(child, ACTION_REQUEUE, NULL));
    assert_int_equal(child->gate, GATE_PARENTS);
    assert_true(lifecycle_act(child, ACTION_CANCEL, NULL));
    assert_int_equal(child->cause, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indices_are_sorted_joined_and_counted_once),
        cmocka_unit_test(faulty_indices_are_refused_with_the_cause),
        cmocka_unit_test(random_ranges_agree_with_a_plain_set),
        cmocka_unit_test(only_elements_whose_paths_collide_go_into_folders),
        cmocka_unit_test(an_array_is_final_only_when_all_its_elements_are),
        cmocka_unit_test(
            the_supply_never_passes_the_limit_and_fills_a_large_federation_in_few_cycles),
        cmocka_unit_test(a_child_is_held_against_its_parents_whenever_it_waits_anew),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
