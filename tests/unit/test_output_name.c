/* The names that -o and -e patterns give. */
#include "common/output_name.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

static void assert_expands(const char *pattern, const char *name, const char *nodes,
                           const char *expected)
{
    g_autoptr(json_t) job = json_pack("{ss ss ss ss? s{ss}}", "id", "42", "user", "ann", "name",
                                      name, "nodes", nodes, "spec", "stdout_name", pattern);
    auto_output_names names = output_names_of(job, job);

    assert_string_equal(names.out, expected);
}

static void patterns_are_filled_in_as_in_slurm(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"logs/%x-%j.out", "logs/fit-42.out"},
        {"%A_%a", "42_4294967294"},
        {"%5j.%2t.%9u", "00042.00.ann"},
        {"%99999999999999999999j", "0000000042"},
        {"%N.%s", "n07.batch"},
        {"100%%j", "100%j"},
        {"%q%", "%q%"},
        {"%3", "%3"},
        {"a\\%j%x", "a%j%x"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_expands(cases[i][0], "fit", "n[07-09,12],m1", cases[i][1]);
    assert_expands("%N", "fit", "big-1,big-2", "big-1");
    assert_expands("%N", "fit", NULL, "node");
}

static void what_is_filled_in_adds_no_folder_and_is_not_expanded_again(G_GNUC_UNUSED void **state)
{
    assert_expands("%x.%N", "a/%j", "../../b", "a_%j..._.._b");
}

static void
an_element_keeps_a_name_with_its_index_and_else_gets_a_folder(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *out_pattern, *err_pattern, *out, *err;
        bool merged;
    } cases[] = {
        {"r%a", NULL, "r7", NULL, true},
        {"/home/ann/logs/%j", "/elsewhere/%x.err", "logs/42_7", "42_7/fit.err", false},
        {"%A.log", "%A.log", "42_7/42.log", NULL, true},
        {"r%a", "/dev/null", "r7", NULL, false},
        {"/dev/null", "e%a", NULL, "e7", false},
    };
    g_autoptr(json_t) element = json_pack("{ss}", "id", "42_7");

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) job = json_pack(
            "{ss ss s{ss ss ss*}}", "id", "42", "name", "fit", "spec", "submit_dir", "/home/ann",
            "stdout_name", cases[i].out_pattern, "stderr_name", cases[i].err_pattern);
        auto_output_names names = output_names_of(job, element);

        assert_int_equal(g_strcmp0(names.out, cases[i].out), 0);
        assert_int_equal(g_strcmp0(names.err, cases[i].err), 0);
        assert_int_equal(names.merged, cases[i].merged);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_are_filled_in_as_in_slurm),
        cmocka_unit_test(what_is_filled_in_adds_no_folder_and_is_not_expanded_again),
        cmocka_unit_test(an_element_keeps_a_name_with_its_index_and_else_gets_a_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
