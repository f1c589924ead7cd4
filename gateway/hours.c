/* Spans are separated by semicolons. Each has days, times or both, and times that pass midnight
 * belong to the day on which they begin. */
#include "gateway/hours.h"

enum {
    DAYS = 7,
    DAY = 24 * 60,
    WEEK = DAYS * DAY,
    EVERY_DAY = (1 << DAYS) - 1,
    FIRST_WEEKDAY = 3, /* of 1970, counted from Monday */
    MINUTE_MS = 60000,
    SHORTEST_DAY_NAME = 3
};

struct hours {
    bool open[WEEK];
};

static bool read_day(const char *text, int *day)
{
    static const char *const names[DAYS] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                            "Friday", "Saturday", "Sunday"};

    for (*day = 0; *day < DAYS && strlen(text) >= SHORTEST_DAY_NAME; ++*day)
        if (g_ascii_strncasecmp(names[*day], text, strlen(text)) == 0)
            return true;
    return false;
}

static bool read_days(char *const *ends, unsigned *days)
{
    int day;
    int last;

    if (!read_day(ends[0], &day) || !read_day(ends[1] ? ends[1] : ends[0], &last))
        return false;
    for (*days |= 1U << last; day != last; day = (day + 1) % DAYS)
        *days |= 1U << day;
    return true;
}

static bool read_time(const char *text, int *minute)
{
    char *colon;

    if (!text || !g_regex_match_simple("^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$", text, 0, 0))
        return false;
    *minute = (int)g_ascii_strtoll(text, &colon, 10) * 60;
    *minute += (int)g_ascii_strtoll(colon + 1, NULL, 10);
    return true;
}

static void open_on(struct hours *hours, unsigned days, int from, int until)
{
    for (int day = 0; day < DAYS; day++)
        for (int minute = from; (days >> day & 1) && minute < until; minute++)
            hours->open[(day * DAY + minute) % WEEK] = true;
}

static bool read_span(struct hours *hours, const char *span, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(span, " \t,", -1);
    unsigned days = 0;
    bool timed = false;

    for (char **word = words; *word; word++) {
        g_auto(GStrv) ends = g_strsplit(*word, "-", 2);
        int from;
        int until;

        if (!**word)
            continue;
        if (read_time(ends[0], &from) && read_time(ends[1], &until) && from % DAY != until) {
            open_on(hours, days ? days : EVERY_DAY, from, until > from ? until : until + DAY);
            timed = true;
        } else if (!read_days(ends, &days)) {
            return fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is neither days nor times"), *word);
        } else if (timed) {
            return fail(error, ERR_INVALID_INPUT, _("a semicolon must stand before \"%s\""), *word);
        }
    }
    if (!timed)
        open_on(hours, days, 0, DAY);
    return true;
}

struct hours *hours_parse(const char *text, GError **error)
{
    g_autoptr(GRegex) dash = g_regex_new("\\s*(-|\u2013)\\s*", 0, 0, NULL);
    g_autofree char *tight = g_regex_replace_literal(dash, text, -1, 0, "-", 0, NULL);
    g_auto(GStrv) spans = g_strsplit(tight, ";", -1);
    g_autofree struct hours *hours = g_new0(struct hours, 1);
    bool read = true;

    for (char **span = spans; read && *span; span++)
        read = read_span(hours, *span, error);
    if (read && !memchr(hours->open, 1, sizeof hours->open))
        read = fail(error, ERR_INVALID_INPUT, _("it names no day and no time"));
    if (read)
        return g_steal_pointer(&hours);
    error_hint(error, _("Write it like \"Mon-Fri 18:00-08:00; Sat, Sun\"."));
    return NULL;
}

static bool is_open(const struct hours *hours, GTimeZone *zone, int64_t minute)
{
    const int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, minute * 60);
    const int64_t local = minute + g_time_zone_get_offset(zone, interval) / 60;

    return hours->open[(local + (int64_t)FIRST_WEEKDAY * DAY) % WEEK];
}

int64_t hours_next_open(const struct hours *hours, GTimeZone *zone, int64_t time)
{
    int64_t minute = time / MINUTE_MS;

    while (!is_open(hours, zone, minute))
        minute++;
    return MAX(minute * MINUTE_MS, time);
}
