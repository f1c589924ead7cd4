/* Naming parents, and putting the jobs of one file in order. */
#include "cli/submit/graph.h"
#include "cli/submit/parents.h"
#include "tests/unit/check.h"

static char *parsed(const char *text, GError **error)
{
    g_autoptr(GArray) list = dependencies_new();
    g_autoptr(GString) shown = g_string_new(NULL);

    if (!parents_parse(text, list, error))
        return NULL;
    for (guint i = 0; i < list->len; i++) {
        const struct job_dependency *item = &g_array_index(list, struct job_dependency, i);

        g_string_append_printf(shown, item->name ? " %s '%s'" : " %s %s",
                               dependency_type_names[item->type],
                               item->name ? item->name : job_id_format(item->job).text);
    }
    return g_strdup(g_strstrip(shown->str));
}

TEST(dependencies_are_read_as_slurm_reads_them)
{
    static const char *const cases[][2] = {
        {"afterok:1:2_3,afterany:4", "afterok 1 afterok 2_3 afterany 4"},
        {"7,8_0", "afterany 7 afterany 8_0"},
        {"AfterNotOK:5_*, after: 6", "afternotok 5 after 6"},
        {"aftercorr:mesh:3d", "aftercorr 'mesh' aftercorr '3d'"},
        {"", ""},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_text(parsed(cases[i][0], NULL), cases[i][1]);
}

TEST(a_faulty_dependency_is_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"afterok:", "missing"},
        {"afterok::1", "missing"},
        {"afterok", "TYPE:JOB"},
        {"mesh", "TYPE:JOB"},
        {"afterok:1,", "TYPE:JOB"},
        {"afterokk:1", "afterokk"},
        {"afterok:0", "job id"},
        {"afterok:1_2_3", "job id"},
        {"after:1+5", "delay"},
        {"singleton", "singleton"},
        {"afterok:1?afterok:2", "with ?"},
        {"afterok:99999999999999999999", "job id"},
    };
    GError *error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_text(parsed(cases[i][0], &error), "(null)");
        assert_refused(&error, cases[i][1]);
    }
}

/* "a<b,c" is a job a that waits for b and c. */
static json_t *jobs_of(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    json_t *jobs = json_array();

    for (char **word = words; *word; word++) {
        g_auto(GStrv) names = g_strsplit_set(*word, "<,", -1);
        json_t *parents = json_array();

        for (char **name = names + 1; *name; name++)
            json_array_append_new(parents, json_pack("{ss ss}", "type", "afterok", "name", *name));
        json_array_append_new(jobs, json_pack("{ss s[s] so}", "name", names[0], "command", "true",
                                              "dependencies", parents));
    }
    return jobs;
}

/* The jobs as they are sent, with positions in place of the names that were found. */
static char *linked(const char *text, enum graph_kind kind, GError **error)
{
    g_autoptr(json_t) jobs = jobs_of(text);
    g_autofree int *lines = g_new(int, json_array_size(jobs));
    g_autoptr(GString) shown = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(jobs); i++)
        lines[i] = (int)i + 1;

    g_autoptr(GArray) order = graph_link(jobs, lines, kind, error);
    for (guint i = 0; order && i < order->len; i++) {
        const json_t *job = json_array_get(jobs, g_array_index(order, guint, i));
        const json_t *parent;
        size_t index;

        g_string_append_printf(shown, "%s%s", i ? " " : "", json_get_text(job, "name"));
        json_array_foreach (json_object_get(job, "dependencies"), index, parent) {
            g_string_append_c(shown, index ? ',' : '<');
            if (json_get_text(parent, "name"))
                g_string_append(shown, json_get_text(parent, "name"));
            else
                g_string_append_printf(shown, "%d", (int)json_get_int(parent, "position"));
        }
    }
    return order ? g_strdup(shown->str) : NULL;
}

TEST(tasks_come_after_their_parents_and_otherwise_keep_their_order)
{
    assert_text(linked("a b<a c", GRAPH_TASKS, NULL), "a b<0 c");
    assert_text(linked("d<b,c x c<a b<a a", GRAPH_TASKS, NULL), "a b<0 c<0 d<1,2 x");
}

TEST(a_name_in_a_batch_means_the_earlier_lines_or_else_an_older_job)
{
    assert_text(linked("a a b<a,old a", GRAPH_BATCH, NULL), "a a b<0,1,old a");
    assert_text(linked("a<a a<a", GRAPH_BATCH, NULL), "a<a a<0");
}

TEST(a_fault_is_blamed_on_its_job)
{
    static const struct {
        enum graph_kind kind;
        const char *jobs;
        long index;
        const char *cause;
    } cases[] = {
        {GRAPH_TASKS, "x<a a<b b<c c<a", 1, "cycle: a -> b -> c -> a"},
        {GRAPH_TASKS, "x a<x,a", 1, "cycle: a -> a"},
        {GRAPH_TASKS, "a b a", 2, "on line 1"},
        {GRAPH_TASKS, "a b<c", 1, "no task \"c\""},
        {GRAPH_TASKS, "a 4_2", 1, "job id"},
        {GRAPH_TASKS, "a:b", 0, "a:b"},
        {GRAPH_BATCH, "a<b b", 0, "later"},
    };
    GError *error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_text(linked(cases[i].jobs, cases[i].kind, &error), "(null)");
        assert_int_equal(error_index(error), cases[i].index);
        assert_refused(&error, cases[i].cause);
    }
}

TEST(a_long_chain_is_ordered_and_a_long_cycle_is_cut_short)
{
    enum { LENGTH = 20000 };
    g_autoptr(GString) text = g_string_new(NULL);
    GError *error = NULL;

    for (int i = 1; i < LENGTH; i++)
        g_string_append_printf(text, "t%d<t%d ", i, i + 1);
    g_string_append_printf(text, "t%d", LENGTH);

    g_autofree char *order = linked(text->str, GRAPH_TASKS, NULL);
    assert_true(g_str_has_prefix(order, "t20000 t19999<0 ") &&
                g_str_has_suffix(order, " t1<19998"));
    g_string_append(text, "<t1");
    assert_text(linked(text->str, GRAPH_TASKS, &error), "(null)");
    assert_refused(&error, "t20 -> (19980 more) -> t1");
}

TEST(any_order_of_any_graph_keeps_every_edge)
{
    enum { TASKS = 12 };
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    static const int lines[TASKS];

    for (int round = 0; round < 200; round++) {
        g_autoptr(GString) text = g_string_new(NULL);

        for (int task = 0; task < TASKS; task++) {
            g_autoptr(GString) word = g_string_new(NULL);

            g_string_printf(word, "t%d", task);
            for (int parent = 0; parent < task; parent++) {
                if (g_rand_int_range(random, 0, 3) == 0)
                    g_string_append_printf(word, ",t%d", parent);
            }
            g_string_append_c(word, ' ');
            g_string_insert(text, g_rand_boolean(random) ? 0 : -1, word->str);
        }

        g_autoptr(json_t) jobs = jobs_of(g_strchomp(text->str));
        g_autoptr(json_t) given = json_deep_copy(jobs);
        g_autoptr(GArray) order = graph_link(jobs, lines, GRAPH_TASKS, NULL);
        assert_int_equal(order->len, TASKS);
        for (guint i = 0; i < TASKS; i++) {
            const guint at = g_array_index(order, guint, i);
            const json_t *links = json_object_get(json_array_get(jobs, at), "dependencies");
            const json_t *name;
            size_t index;

            json_array_foreach (json_object_get(json_array_get(given, at), "dependencies"), index,
                                name) {
                const int64_t position = json_get_int(json_array_get(links, index), "position");
                const json_t *parent = json_array_get(jobs, g_array_index(order, guint, position));

                assert_true(position < i);
                assert_string_equal(json_get_text(parent, "name"), json_get_text(name, "name"));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dependencies_are_read_as_slurm_reads_them),
        cmocka_unit_test(a_faulty_dependency_is_refused_with_the_cause),
        cmocka_unit_test(tasks_come_after_their_parents_and_otherwise_keep_their_order),
        cmocka_unit_test(a_name_in_a_batch_means_the_earlier_lines_or_else_an_older_job),
        cmocka_unit_test(a_fault_is_blamed_on_its_job),
        cmocka_unit_test(a_long_chain_is_ordered_and_a_long_cycle_is_cut_short),
        cmocka_unit_test(any_order_of_any_graph_keeps_every_edge),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
