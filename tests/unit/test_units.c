/* Numbers, durations, sizes, times, signals and text as people write them. */
#include "common/job.h"
#include "common/text.h"
#include "common/units.h"
#include "tests/unit/check.h"

#include <signal.h>

TEST(durations_are_read_in_every_form)
{
    const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {{"90s", 90},     {"30M", 1800},         {"1d12h", 129600},
                 {"0:01:05", 65}, {"100:00:00", 360000}, {"1h1s", 3601}};
    int64_t seconds;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(parse_duration(cases[i].text, &seconds, NULL));
        assert_int_equal(seconds, cases[i].seconds);
    }
}

TEST(doubtful_durations_and_sizes_are_refused)
{
    const char *const durations[] = {"",     "h",       "1h2",     "1m1h", "-1h",
                                     "1:00", "1:60:00", "1:2:3:4", "1.5h"};
    const char *const sizes[] = {"", "G", "-1G", "1e3M", "1GG", "1G\n", "0x1G", "1,5G"};
    GError *error = NULL;
    int64_t value;

    for (size_t i = 0; i < G_N_ELEMENTS(durations); i++) {
        parse_duration(durations[i], &value, &error);
        assert_refused(&error, "is not a duration");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        parse_size(sizes[i], &value, &error);
        assert_refused(&error, "is not a size");
    }
    parse_duration("30", &value, &error);
    assert_refused(&error, "has no unit");
    parse_size("30", &value, &error);
    assert_refused(&error, "has no unit");
    parse_duration("18446744073709551617d", &value, &error);
    assert_refused(&error, "longer than");
    parse_size("18446744073709551617M", &value, &error);
    assert_refused(&error, "larger than");
}

TEST(sizes_are_binary_and_round_up)
{
    const struct {
        const char *text;
        int64_t mib;
    } cases[] = {{"500M", 500}, {"4g", 4096}, {"1.5GiB", 1536}, {"1K", 1}, {"2 TB", 2 << 20}};
    int64_t mib;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(parse_size(cases[i].text, &mib, NULL));
        assert_int_equal(mib, cases[i].mib);
    }
}

TEST(what_is_formatted_reads_back_the_same)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int i = 0; i < 1000; i++) {
        const int64_t number = g_rand_int_range(random, 1, DURATION_MAX_S) >> (i % 20) << (i % 2);
        const int64_t time = number * 7919;
        g_autofree char *duration = format_duration(number / 2);
        g_autofree char *size = format_size(number);
        g_autofree char *moment = format_time(time);
        int64_t back;

        assert_true(parse_duration(duration, &back, NULL) && back == number / 2);
        assert_true(parse_size(size, &back, NULL) && back == number);
        assert_true(parse_time(moment, &back, NULL) && back == time);
    }
}

TEST(signals_go_by_name_or_number)
{
    int signal = 0;

    assert_true(parse_signal("sigusr1", &signal, NULL) && signal == SIGUSR1);
    for (int number = 1; number <= SIGSYS; number++)
        assert_true(parse_signal(signal_name(number), &signal, NULL) && signal == number);
    assert_null(signal_name(SIGRTMIN));
    assert_true(parse_signal("9", &signal, NULL) && signal == SIGKILL);
    assert_false(parse_signal("0", &signal, NULL) || parse_signal("SIG", &signal, NULL));
}

TEST(job_ids_are_digits_and_nothing_else)
{
    const char *const bad[] = {"", "0", "+1", " 1", "1_", "_1", "1_2_3", "1_-1", "1_4294967296"};
    struct job_id id;

    assert_true(job_id_parse("42_7", &id, NULL));
    assert_string_equal(job_id_format(id).text, "42_7");
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(job_id_parse(bad[i], &id, NULL));
}

TEST(text_cannot_steer_a_terminal_or_forge_a_line)
{
    assert_text(text_printable("a\n\033[2J\xff\xc2\x9b\xe6\x95\xb0\xe6"),
                "a\\n\\x1b[2J\\xff\\xc2\\x9b\xe6\x95\xb0\\xe6");
}

TEST(long_text_keeps_both_ends_and_whole_characters)
{
    assert_text(text_abridge("abcdefghi", 9), "abcdefghi");
    assert_text(text_abridge("abcdefghij", 9), "abc...hij");
    assert_text(text_abridge("a\xe6\x95\xb0----\xe6\x95\xb0z", 9), "a...z");
}

TEST(only_a_close_word_is_suggested)
{
    const char *const words[] = {"submit", "show", "sites", NULL};

    assert_string_equal(text_nearest("sumbit", words), "submit");
    assert_string_equal(text_nearest("sub", words), "submit");
    assert_null(text_nearest("launch", words));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_in_every_form),
        cmocka_unit_test(doubtful_durations_and_sizes_are_refused),
        cmocka_unit_test(sizes_are_binary_and_round_up),
        cmocka_unit_test(what_is_formatted_reads_back_the_same),
        cmocka_unit_test(signals_go_by_name_or_number),
        cmocka_unit_test(job_ids_are_digits_and_nothing_else),
        cmocka_unit_test(text_cannot_steer_a_terminal_or_forge_a_line),
        cmocka_unit_test(long_text_keeps_both_ends_and_whole_characters),
        cmocka_unit_test(only_a_close_word_is_suggested),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
