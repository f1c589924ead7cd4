/* A wall-clock time is kept as if it were in UTC, and resolved by trying the offsets around it. */
#include "common/calendar.h"

#include "common/units.h"

enum { DAY_S = 24 * 3600, JULIAN_1970 = 719163 };

/* Offsets reach a day, and GLib's years end at 9999. */
#define LAST_S (TIME_MAX / 1000 - DAY_S)

GTimeZone *zone_find(const char *name, GError **error)
{
    static const char allowed[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/_+-:";
    /* GLib would also take the path of any file, and UTC+2 or UTC2 as two hours behind. */
    GTimeZone *zone =
        !name ? g_time_zone_new_local()
        : *name && *name != '/' && *name != ':' && !name[strspn(name, allowed)] &&
                !g_regex_match_simple("^[A-Za-z]+([+-]\\d|0*[1-9][\\d:]*$)", name, 0, 0)
            ? g_time_zone_new_identifier(name)
            : NULL;

    if (!zone) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a time zone"), name);
        error_hint(error, _("Name one such as Europe/Berlin or UTC."));
    }
    return zone;
}

static int64_t offset_at(GTimeZone *zone, int64_t seconds)
{
    return g_time_zone_get_offset(zone,
                                  g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds));
}

char *format_moment(int64_t time, GTimeZone *zone)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(CLAMP(time / 1000, 0, LAST_S));
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);

    /* ISO 8601 has no way to write an offset with seconds. */
    return g_date_time_format(g_date_time_get_utc_offset(local) % G_TIME_SPAN_MINUTE ? utc : local,
                              "%FT%T%:z");
}

static bool resolve(int64_t wall, GTimeZone *zone, int64_t *time, GError **error)
{
    const int64_t before = offset_at(zone, wall / 1000 - DAY_S),
                  after = offset_at(zone, wall / 1000 + DAY_S);
    const bool is_before = offset_at(zone, wall / 1000 - before) == before;
    const bool is_after = offset_at(zone, wall / 1000 - after) == after;

    *time = wall - (is_before ? before : after) * 1000;
    if (before == after || is_before != is_after)
        return true;
    g_autofree char *text = format_time(wall);
    g_autofree char *first = format_moment(wall - MAX(before, after) * 1000, zone);
    g_autofree char *second = format_moment(wall - MIN(before, after) * 1000, zone);

    error_set(error, ERR_INVALID_INPUT,
              is_before ? _("%.16s comes twice in %s, where the clocks go back")
                        : _("%.16s does not exist in %s, where the clocks go forward"),
              text, g_time_zone_get_identifier(zone));
    error_hint(error, _("Name the time with its offset: %s or %s."), first, second);
    return false;
}

static bool parse_iso(const char *text, GTimeZone *zone, int64_t *time, GError **error)
{
    g_autoptr(GRegex) short_form =
        g_regex_new("^[\\d-]+[Tt ]\\d\\d:\\d\\d\\K(?![:\\d])", 0, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *whole = g_regex_replace_literal(short_form, valid, -1, 0, ":00", 0, NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) zoned = g_date_time_new_from_iso8601(whole, NULL);
    g_autoptr(GDateTime) wall = g_date_time_new_from_iso8601(whole, utc);

    if (!wall || g_date_time_to_unix(wall) < DAY_S || g_date_time_to_unix(wall) >= LAST_S - DAY_S) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a time"), text);
        error_hint(error, _("Write it like 2026-03-01T14:00, +2h or now."));
        return false;
    }
    *time = g_date_time_to_unix(wall) * 1000 + (g_date_time_get_microsecond(wall) + 500) / 1000;
    return zoned || resolve(*time, zone, time, error);
}

bool parse_moment(const char *text, GTimeZone *zone, int64_t now, int64_t *time, GError **error)
{
    int64_t ahead_s = 0;

    if (text[0] != '+' && g_ascii_strcasecmp(text, "now") != 0)
        return parse_iso(text, zone, time, error);
    if (text[0] == '+' && !parse_duration(text + 1, &ahead_s, error))
        return false;
    *time = now + ahead_s * 1000;
    return true;
}

static int64_t wall_of(int64_t time, GTimeZone *zone)
{
    return time + offset_at(zone, time / 1000) * 1000;
}

uint32_t day_of(int64_t time, GTimeZone *zone)
{
    return (uint32_t)(JULIAN_1970 + wall_of(time, zone) / 1000 / DAY_S);
}

bool parse_day(const char *text, uint32_t *day, GError **error)
{
    g_autofree char *noon = g_strconcat(text, "T12:00:00Z", NULL);
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(noon, NULL);

    if (!moment) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a date"), text);
        error_hint(error, _("Write it like 2026-03-01."));
        return false;
    }
    *day = day_of(g_date_time_to_unix(moment) * 1000, g_date_time_get_timezone(moment));
    return true;
}

static bool is_left_out(const struct repeat_rule *rule, uint32_t day)
{
    for (size_t i = 0; i < rule->except->len; i++)
        if (g_array_index(rule->except, uint32_t, i) == day)
            return true;
    return false;
}

GArray *calendar_repeat(int64_t first, GTimeZone *zone, const struct repeat_rule *rule,
                        GError **error)
{
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const uint32_t first_day = day_of(first, zone);

    for (size_t i = 0; i < rule->except->len; i++) {
        const uint32_t day = g_array_index(rule->except, uint32_t, i);

        if (day < first_day || day > rule->last_day || (day - first_day) % rule->step_days) {
            g_autoptr(GDateTime) left_out =
                g_date_time_new_from_unix_utc(((int64_t)day - JULIAN_1970) * DAY_S);
            g_autofree char *date = g_date_time_format(left_out, "%F");

            error_set(error, ERR_INVALID_INPUT, _("none of its windows starts on %s"), date);
            return NULL;
        }
    }
    for (int64_t days = 0, start = first; first_day + days <= rule->last_day;
         days += rule->step_days) {
        if (is_left_out(rule, (uint32_t)(first_day + days)))
            continue;
        if (starts->len == REPEAT_MAX_WINDOWS) {
            error_set(error, ERR_TOO_LARGE, _("a reservation can repeat at most %d times"),
                      REPEAT_MAX_WINDOWS);
            return NULL;
        }
        if (days > 0 && !resolve(wall_of(first, zone) + days * DAY_S * 1000, zone, &start, error)) {
            error_hint(error, _("Choose another hour, or leave that day out with --except."));
            return NULL;
        }
        g_array_append_val(starts, start);
    }
    if (starts->len > 0)
        return g_steal_pointer(&starts);
    error_set(error, ERR_INVALID_INPUT, _("no day is left between the start and the last day"));
    return NULL;
}
