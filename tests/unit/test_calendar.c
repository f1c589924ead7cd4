/* Times in zones. In 2027 Berlin's clocks go forward on 28 March and back on 31 October. */
#include "tests/unit/check.h"

#include "common/calendar.h"
#include "common/units.h"

/* In UTC, or the error's message. */
static char *moment(const char *text, const char *zone_name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GTimeZone) zone = zone_find(zone_name, &error);
    int64_t time;

    return zone && parse_moment(text, zone, 1000, &time, &error) ? format_time(time)
                                                                 : g_strdup(error->message);
}

TEST(times_are_read_in_their_zone_unless_they_have_an_offset)
{
    const char *const cases[][2] = {
        {"now", "1970-01-01T00:00:01.000Z"},
        {"+2h", "1970-01-01T02:00:01.000Z"},
        {"2027-01-05T09:00", "2027-01-05T08:00:00.000Z"},
        {"2027-07-05 09:00", "2027-07-05T07:00:00.000Z"},
        {"2027-07-05T09:00:30.25", "2027-07-05T07:00:30.250Z"},
        {"2027-07-05T09:00Z", "2027-07-05T09:00:00.000Z"},
        {"2027-10-31T02:30+01:00", "2027-10-31T01:30:00.000Z"},
        {"2027-03-28T01:59:59", "2027-03-28T00:59:59.000Z"},
        {"2027-03-28T03:00", "2027-03-28T01:00:00.000Z"},
        {"2027-10-31T03:00", "2027-10-31T02:00:00.000Z"},
        {"2027-03-28T02:00",
         "2027-03-28T02:00 does not exist in Europe/Berlin, where the clocks go forward"},
        {"2027-10-31T02:00",
         "2027-10-31T02:00 comes twice in Europe/Berlin, where the clocks go back"},
        {"2027-02-30T09:00", "\"2027-02-30T09:00\" is not a time"},
        {"tomorrow", "\"tomorrow\" is not a time"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_text(moment(cases[i][0], "Europe/Berlin"), cases[i][1]);
}

TEST(a_zone_is_a_name_and_never_a_path)
{
    const char *const names[] = {"Mars/Olympus", "/usr/share/zoneinfo/UTC", "../zoneinfo/UTC", ""};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_null(zone_find(names[i], NULL));
}

TEST(an_offset_after_letters_is_refused_since_posix_reverses_its_sign)
{
    assert_text(moment("2027-01-01T09:00", "UTC+2"), "\"UTC+2\" is not a time zone");
    assert_text(moment("2027-01-01T09:00", "UTC2"), "\"UTC2\" is not a time zone");
    assert_text(moment("2027-01-01T09:00", "UTC0"), "2027-01-01T09:00:00.000Z");
    assert_text(moment("2027-01-01T09:00", "EST5EDT"), "2027-01-01T14:00:00.000Z");
}

static char *repeats(const char *first, int step_days, const char *last, const char *except)
{
    g_autoptr(GTimeZone) zone = zone_find("Europe/Berlin", NULL);
    g_autoptr(GArray) left_out =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), except != NULL);
    g_autoptr(GError) error = NULL;
    struct repeat_rule rule = {step_days, 0, left_out};
    int64_t time;

    assert_true(parse_moment(first, zone, 0, &time, NULL) &&
                parse_day(last, &rule.last_day, NULL) &&
                (!except || parse_day(except, &g_array_index(left_out, uint32_t, 0), NULL)));
    g_autoptr(GArray) starts = calendar_repeat(time, zone, &rule, &error);
    GString *text = g_string_new(starts ? "" : error->message);

    for (size_t i = 0; starts && i < starts->len; i++) {
        g_autofree char *start = format_moment(g_array_index(starts, int64_t, i), zone);

        g_string_append_printf(text, "%s ", start + strlen("2027-"));
    }
    return g_string_free(text, FALSE);
}

TEST(a_repeat_keeps_its_local_hour_and_includes_its_last_day)
{
    assert_text(repeats("2027-03-22T09:00", 7, "2027-04-05", NULL),
                "03-22T09:00:00+01:00 03-29T09:00:00+02:00 04-05T09:00:00+02:00 ");
    assert_text(repeats("2027-03-27T02:30", 1, "2027-03-29", "2027-03-28"),
                "03-27T02:30:00+01:00 03-29T02:30:00+02:00 ");
    assert_text(repeats("2027-03-27T02:30", 1, "2027-03-29", NULL),
                "2027-03-28T02:30 does not exist in Europe/Berlin, where the clocks go forward");
    assert_text(repeats("2027-03-27T09:00", 1, "2027-03-26", NULL),
                "no day is left between the start and the last day");
    assert_text(repeats("2027-03-22T09:00", 7, "2027-04-05", "2027-03-30"),
                "none of its windows starts on 2027-03-30");
    assert_text(repeats("2027-03-27T09:00", 1, "9999-01-01", NULL),
                "a reservation can repeat at most 400 times");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_in_their_zone_unless_they_have_an_offset),
        cmocka_unit_test(a_zone_is_a_name_and_never_a_path),
        cmocka_unit_test(an_offset_after_letters_is_refused_since_posix_reverses_its_sign),
        cmocka_unit_test(a_repeat_keeps_its_local_hour_and_includes_its_last_day),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
