/* Opening hours, and what a site's script prints. 4 January 2027 is a Monday, and Berlin's clocks
 * go forward on Sunday 28 March. */
#include "tests/unit/check.h"

#include "common/calendar.h"
#include "common/units.h"
#include "gateway/hours.h"
#include "gateway/stock.h"

static char *next_open(const char *text, const char *moment)
{
    g_autoptr(GTimeZone) zone = zone_find("Europe/Berlin", NULL);
    g_autofree struct hours *hours = hours_parse(text, NULL);
    int64_t time;

    assert_non_null(hours);
    assert_true(parse_moment(moment, zone, 0, &time, NULL));
    return format_moment(hours_next_open(hours, zone, time), zone);
}

TEST(hours_are_kept_by_the_sites_own_clock)
{
    const char *const nights = "Mon-Fri 18:00-08:00; Sun";
    const char *const cases[][3] = {
        {nights, "2027-01-04T07:00", "2027-01-04T18:00:00+01:00"},
        {nights, "2027-01-05T07:59:59", "2027-01-05T07:59:59+01:00"},
        {nights, "2027-01-05T08:00", "2027-01-05T18:00:00+01:00"},
        {nights, "2027-01-09T07:00", "2027-01-09T07:00:00+01:00"},
        {nights, "2027-01-09T08:00", "2027-01-10T00:00:00+01:00"},
        {"friday \u2013 MON 9:00 - 17:00", "2027-01-04T17:00", "2027-01-08T09:00:00+01:00"},
        {"Sun 22:00-02:00", "2027-01-04T01:00", "2027-01-04T01:00:00+01:00"},
        {"08:00-12:00, 14:00-24:00", "2027-01-06T12:00", "2027-01-06T14:00:00+01:00"},
        {"Sun 09:00-10:00", "2027-03-27T12:00", "2027-03-28T09:00:00+02:00"},
        {"Sun 02:15-02:45", "2027-03-27T12:00", "2027-04-04T02:15:00+02:00"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_text(next_open(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(hours_that_could_mean_two_things_are_refused)
{
    const char *const cases[][2] = {{"Mon 9-5", "\"9-5\" is neither"},
                                    {"09:00-09:00", "neither"},
                                    {"Mon 09:00-25:00", "neither"},
                                    {"T", "neither"},
                                    {"Mon 09:00-17:00, Sat", "semicolon must stand before \"Sat\""},
                                    {";", "no day"}};
    GError *error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_null(hours_parse(cases[i][0], &error));
        assert_refused(&error, cases[i][1]);
    }
}

/* What it read, or the error's message. The settings give "matlab" a fixed value. */
static char *read_stock(const char *printed)
{
    g_autoptr(GString) output = g_string_new(printed);
    g_autoptr(GError) error = NULL;
    GString *text = g_string_new(NULL);
    struct stock fixed;
    struct stock stock;

    stock_init(&fixed);
    stock_init(&stock);
    assert_true(stock_add_counter(&fixed, "matlab", "1", "1", NULL));
    stock_read(&stock, output, &fixed, &error);
    for (unsigned i = 0; i < stock.features->len; i++)
        g_string_append_printf(text, "%s ", (char *)stock.features->pdata[i]);
    for (unsigned i = 0; i < stock.counters->len; i++) {
        const struct site_counter *counter = &g_array_index(stock.counters, struct site_counter, i);
        g_string_append_printf(text, "%s:%ld/%ld ", counter->name, (long)counter->free,
                               (long)counter->total);
    }
    if (error)
        g_string_assign(text, error->message);
    stock_clear(&fixed);
    stock_clear(&stock);
    return g_string_free(text, FALSE);
}

TEST(a_scripts_output_is_read_however_it_is_spaced)
{
    const char *const outputs[] = {
        "feature a=1 b\ncounter scratch 1.5T 4T\ncounter ansys 3\n",
        "feature a=1 b\rcounter scratch 1.5T 4T\rcounter ansys 3\r",
        "\uFEFFFEATURE a=1\r\n\r\n# b\r\nfeature  b\r\ncounter scratch 1.5T 4T\r\ncounter ansys 3",
        "feature a=1  b \n Counter\tscratch\t1536G\t4t\ncounter ansys 3"};

    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        assert_text(read_stock(outputs[i]), "a=1 b scratch:1572864/4194304 ansys:3/0 ");
    assert_text(read_stock(""), "");
}

TEST(a_line_that_is_not_understood_is_quoted)
{
    const char *const cases[][2] = {{"ansys 3", "expected"},
                                    {"counter ansys", "expected"},
                                    {"counter ansys -1", "-1"},
                                    {"counter ansys 1,000", "1,000"},
                                    {"counter ansys 5 4", "more is free than the total"},
                                    {"counter MATLAB 5", "fixed value"},
                                    {"counter Seats 2", "twice"},
                                    {"feature a,b", "not a feature"}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *output = g_strconcat("counter seats 1\n", cases[i][0], NULL);
        g_autofree char *quote = g_strdup_printf("it printed \"%s\": ", cases[i][0]);
        g_autofree char *said = read_stock(output);

        if (!g_str_has_prefix(said, quote) || !strstr(said + strlen(quote), cases[i][1]))
            assert_string_equal(said, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hours_are_kept_by_the_sites_own_clock),
        cmocka_unit_test(hours_that_could_mean_two_things_are_refused),
        cmocka_unit_test(a_scripts_output_is_read_however_it_is_spaced),
        cmocka_unit_test(a_line_that_is_not_understood_is_quoted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
