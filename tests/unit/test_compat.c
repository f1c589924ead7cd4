/* Slurm's notation and tables, as the front ends write them. */
#include "cli/compat/columns.h"
#include "cli/compat/job_values.h"
#include "cli/compat/notation.h"
#include "cli/compat/selection.h"
#include "common/array.h"
#include "common/hostlist.h"
#include "common/units.h"
#include "tests/unit/check.h"

static json_t *parsed(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');

    return json_parse(quoted, strlen(quoted), NULL);
}

TEST(durations_and_sizes_are_written_as_slurm_does)
{
    assert_text(notation_brief_duration(4), "0:04");
    assert_text(notation_brief_duration(5400), "1:30:00");
    assert_text(notation_brief_duration(183600), "2-03:00:00");
    assert_text(notation_duration(4), "00:00:04");
    assert_text(notation_cpu_time(62345), "01:02.345");
    assert_text(notation_cpu_time(3600500), "01:00:00");
    assert_text(notation_size(1234, 0), "1234K");
    assert_text(notation_size(4000 << 10, 0), "4000M");
    assert_text(notation_size(1536 << 10, 0), "1.50G");
    assert_text(notation_size(3 << 20, 'M'), "3072M");
    assert_text(notation_size(1234, 'M'), "1.21M");
}

TEST(times_are_read_as_sacct_does)
{
    static const char *const cases[][2] = {
        {"now", "2027-03-10T14:30:00"},
        {"now-2days", "2027-03-08T14:30:00"},
        {"NOW+90", "2027-03-10T14:31:30"},
        {"now-1week", "2027-03-03T14:30:00"},
        {"midnight", "2027-03-10T00:00:00"},
        {"yesterday", "2027-03-09T00:00:00"},
        {"9:15", "2027-03-10T09:15:00"},
        {"2026-01-31", "2026-01-31T00:00:00"},
        {"02/03", "2027-02-03T00:00:00"},
        {"0203", "2027-02-03T00:00:00"},
        {"020326", "2026-02-03T00:00:00"},
        {"2026-01-31T08:09", "2026-01-31T08:09:00"},
        {"now-2moons"},
        {"2026-13-01"},
        {"now2"},
        {""},
    };
    int64_t now, time;

    assert_true(parse_time("2027-03-10T14:30:00", &now, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_equal(notation_parse_time(cases[i][0], now, &time, NULL), cases[i][1] != NULL);
        if (cases[i][1])
            assert_text(notation_time(time, NULL), cases[i][1]);
    }
}

TEST(any_set_of_indices_reads_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);

    for (int round = 0; round < 500; round++) {
        g_autoptr(GArray) some = g_array_new(FALSE, FALSE, sizeof(int32_t));
        const int least = g_rand_int_range(random, 1, 4);
        const int most = least + g_rand_int_range(random, 0, 2);
        int32_t index = g_rand_int_range(random, 0, 5);

        for (int left = g_rand_int_range(random, 1, 30); left > 0; left--) {
            g_array_append_val(some, index);
            index += g_rand_int_range(random, least, most + 1);
        }

        g_autofree char *text = notation_indices(some);
        owned(indices) back = indices_parse(text, NULL);
        assert_int_equal(indices_count(back), some->len);
        for (guint i = 0; i < some->len; i++)
            assert_int_equal(indices_at(back, (int32_t)i), g_array_index(some, int32_t, i));
    }
}

TEST(any_list_of_hosts_reads_back)
{
    static const char *const forms[] = {"n%d", "n%02d", "rack1-%03d", "%d", "x%dy"};
    g_autoptr(GRand) random = g_rand_new_with_seed(7);

    for (int round = 0; round < 500; round++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

        for (int runs = g_rand_int_range(random, 1, 5); runs > 0; runs--) {
            const char *form = forms[g_rand_int_range(random, 0, G_N_ELEMENTS(forms))];
            const int first = g_rand_int_range(random, 0, 12);

            for (int i = 0, count = g_rand_int_range(random, 1, 6); i < count; i++)
                g_ptr_array_add(names, g_strdup_printf(form, first + i));
        }

        g_autofree char *text = hostlist_shorten(names);
        g_autoptr(GPtrArray) back = hostlist_expand(text);
        assert_int_equal(back->len, names->len);
        for (guint i = 0; i < names->len; i++)
            assert_string_equal(back->pdata[i], names->pdata[i]);
    }
}

TEST(cells_count_characters_and_stay_on_their_line)
{
    static const struct column_kind kinds[] = {{"Name", "name", .letter = 'j', .width = 5},
                                               {"N", "n", .letter = 'n', .width = -2},
                                               {NULL}};
    g_autoptr(json_t) rows = parsed("[{'name': 'größerer', 'n': 10}, {'name': 'a\\nb', 'n': 9}]");
    owned(columns) lettered = columns_from_letters(kinds, "%.5j|%3n|%%", NULL);
    owned(columns) report = columns_for_report(kinds, "na,n", NULL, false, NULL);
    g_autoptr(GError) error = NULL;

    assert_text(columns_render(lettered, rows, true), " Name|N  |%\ngröße|10 |%\n a\\nb|9  |%\n");
    assert_true(columns_sort(kinds, "n", rows, NULL));
    assert_text(columns_render(report, rows, false), " a\\nb 9  \ngröß+ 10 \n");
    assert_null(columns_from_letters(kinds, "%j %", &error));
    assert_refused(&error, "not supported");
}

TEST(endings_have_slurms_states_and_exit_codes)
{
    static const char *const cases[][3] = {
        {"{'state': 'dispatched'}", "PENDING", "0:0"},
        {"{'state': 'failed', 'outcome': 'failed', 'signal': 9}", "FAILED", "0:9"},
        {"{'state': 'failed', 'outcome': 'refused'}", "FAILED", "1:0"},
        {"{'state': 'failed', 'outcome': 'out_of_memory'}", "OUT_OF_MEMORY", "0:125"},
        {"{'state': 'failed', 'outcome': 'lost'}", "NODE_FAIL", "0:0"},
        {"{'state': 'failed', 'outcome': 'evicted'}", "PREEMPTED", "0:0"},
        {"{'state': 'timeout', 'outcome': 'timeout', 'signal': 15}", "TIMEOUT", "0:0"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) job = parsed(cases[i][0]);

        assert_text(job_state_name(job), cases[i][1]);
        assert_text(job_exit_code(job), cases[i][2]);
    }
}

TEST(lists_of_ids_may_have_ranges_of_elements)
{
    g_autoptr(json_t) ids = json_array();

    assert_null(selection_ids("4,5_[1,3-4%2] 6_7,", ids));
    assert_text(json_dumps(ids, JSON_COMPACT), "[\"4\",\"5_1\",\"5_3\",\"5_4\",\"6_7\"]");
    assert_text(selection_ids("4,5_[1", ids), "5_[1");
    assert_text(selection_ids("4.x", ids), "4.x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_and_sizes_are_written_as_slurm_does),
        cmocka_unit_test(times_are_read_as_sacct_does),
        cmocka_unit_test(any_set_of_indices_reads_back),
        cmocka_unit_test(any_list_of_hosts_reads_back),
        cmocka_unit_test(cells_count_characters_and_stay_on_their_line),
        cmocka_unit_test(endings_have_slurms_states_and_exit_codes),
        cmocka_unit_test(lists_of_ids_may_have_ranges_of_elements),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
