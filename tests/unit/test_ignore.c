/* The patterns of .gridignore. */
#include "cli/files/ignore.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

static void patterns_match_as_in_gitignore(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *patterns;
        const char *path;
        bool is_folder;
        bool ignored;
    } cases[] = {
        {"", "a.txt", false, false},
        {"", "src/.git", true, true},
        {"*.log", "deep/down/a.log", false, true},
        {"*.log", "a.logs", false, false},
        {"# a\n\n  a.txt  \n", "a.txt", false, true},
        {"#a", "#a", false, false},
        {"\\#a", "#a", false, true},
        {"build/", "src/build", true, true},
        {"build/", "build", false, false},
        {"/build", "src/build", true, false},
        {"./build", "build", true, true},
        {"doc/*.txt", "doc/a.txt", false, true},
        {"doc/*.txt", "doc/old/a.txt", false, false},
        {"doc/*.txt", "src/doc/a.txt", false, false},
        {"doc/**/a", "doc/a", false, true},
        {"doc/**/a", "doc/a/b/a", false, true},
        {"doc/**", "doc", true, false},
        {"doc/**", "doc/a/b", false, true},
        {"*.dat\n!keep.dat", "keep.dat", false, false},
        {"!keep.dat\n*.dat", "keep.dat", false, true},
        {"!.env", ".env", false, false},
        {"*\n!*/", ".git", true, true},
        {"!**", ".ssh", true, true},
        {"数据[12].csv", "数据1.csv", false, true},
        {"/\n!\n//", "a", true, false},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        owned(ignore) ignore = ignore_parse(cases[i].patterns);

        if (ignore_matches(ignore, cases[i].path, cases[i].is_folder) != cases[i].ignored)
            assert_string_equal(cases[i].patterns, "judged rightly");
    }
}

static void many_double_stars_do_not_take_exponential_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    g_autoptr(GString) path = g_string_new("a");

    for (int i = 0; i < 50; i++) {
        g_string_append(pattern, "**/a/");
        g_string_append(path, "/a/a");
    }

    owned(ignore) ignore = ignore_parse(g_string_append(pattern, "b")->str);
    assert_false(ignore_matches(ignore, path->str, false));
    assert_true(ignore_matches(ignore, g_string_append(path, "/b")->str, false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_as_in_gitignore),
        cmocka_unit_test(many_double_stars_do_not_take_exponential_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
