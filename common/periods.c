/* A day begins at the first moment that has its date, since clocks may skip or repeat midnight. */
#include "common/periods.h"

#include "common/calendar.h"
#include "common/units.h"

enum { STEP_MS = 15 * 60 * 1000, NOON = 12, FIRST_YEAR = 1971, LAST_YEAR = 9000 };

const char *const period_names[] = {"day", "month", "year", NULL};

static int64_t start_of(const GDate *date, GTimeZone *zone)
{
    g_autoptr(GDateTime) midnight = g_date_time_new(
        zone, g_date_get_year(date), g_date_get_month(date), g_date_get_day(date), 0, 0, 0);
    int64_t start = midnight ? g_date_time_to_unix(midnight) * 1000 : TIME_MAX;

    while (midnight && start > 0 && day_of(start - 1, zone) >= g_date_get_julian(date))
        start -= STEP_MS;
    return start;
}

static GDate first_day(enum period period, int64_t time, GTimeZone *zone)
{
    GDate date;

    g_date_clear(&date, 1);
    g_date_set_julian(&date, day_of(time, zone));
    if (period >= PERIOD_MONTH)
        g_date_set_day(&date, 1);
    if (period == PERIOD_YEAR)
        g_date_set_month(&date, G_DATE_JANUARY);
    return date;
}

int64_t period_start(enum period period, int64_t time, GTimeZone *zone)
{
    const GDate date = first_day(period, time, zone);

    return start_of(&date, zone);
}

int64_t period_end(enum period period, int64_t time, GTimeZone *zone)
{
    static void (*const add[])(GDate *, guint) = {g_date_add_days, g_date_add_months,
                                                  g_date_add_years};
    GDate date = first_day(period, time, zone);

    /* Where the clocks once went back across midnight, the next day has already begun. */
    do
        add[period](&date, 1);
    while (start_of(&date, zone) <= time);
    return start_of(&date, zone);
}

char *period_label(enum period period, int64_t time, GTimeZone *zone)
{
    static const char *const formats[] = {"%F", "%Y-%m", "%Y"};
    const GDate date = first_day(period, time, zone);
    char label[sizeof "2026-03-01"] = "";

    g_date_strftime(label, sizeof label, formats[period], &date);
    return g_strdup(label);
}

json_t *period_edges(enum period period, int64_t from, int64_t to, GTimeZone *zone)
{
    json_t *edges = json_array();

    for (int64_t edge = from; edge < to;
         edge = period == PERIOD_NONE ? to : period_end(period, edge, zone))
        json_array_append_new(edges, json_integer(edge));
    json_array_append_new(edges, json_integer(to));
    return edges;
}

bool parse_bound(const char *text, enum bound bound, GTimeZone *zone, int64_t *time, GError **error)
{
    const bool is_label = g_regex_match_simple("^\\d{4}(-\\d\\d?){0,2}$", text, G_REGEX_RAW, 0);
    g_auto(GStrv) parts = g_strsplit(is_label ? text : "", "-", -1);
    int date[] = {0, 1, 1};

    for (size_t i = 0; parts[i]; i++)
        date[i] = (int)g_ascii_strtoll(parts[i], NULL, 10);
    g_autoptr(GDateTime) noon = date[0] >= FIRST_YEAR && date[0] <= LAST_YEAR
                                    ? g_date_time_new(zone, date[0], date[1], date[2], NOON, 0, 0)
                                    : NULL;

    if (noon) {
        *time = (bound == BOUND_FROM ? period_start : period_end)(
            G_N_ELEMENTS(date) - g_strv_length(parts), g_date_time_to_unix(noon) * 1000, zone);
        return true;
    }
    if (is_label || !(strpbrk(text, "T:+") || g_ascii_strcasecmp(text, "now") == 0)) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a date"), text);
        error_hint(error, _("Write it like 2026, 2026-03, 2026-03-01 or 2026-03-01T14:00."));
        return false;
    }
    return parse_moment(text, zone, time_now(), time, error);
}
