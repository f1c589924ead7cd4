/* Parsing and formatting of numbers, durations, sizes, times and signals. */
#include "common/units.h"

#include <inttypes.h>
#include <math.h>

static const struct {
    char letter;
    int64_t seconds;
} duration_units[] = {{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}};

static const char size_units[] = "KMGTP";

bool parse_integer(const char *text, int64_t min, int64_t max, int64_t *value, GError **error)
{
    if (g_ascii_string_to_signed(text, 10, min, max, value, NULL))
        return true;
    return fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a whole number from %ld to %ld"),
                text, (long)min, (long)max);
}

/* Takes digits from the front of `*text`. A number too large for any duration stays too large. */
static bool take_number(const char **text, int64_t *number)
{
    char *end;

    if (!g_ascii_isdigit(**text))
        return false;
    const guint64 digits = g_ascii_strtoull(*text, &end, 10);

    *number = (int64_t)MIN(digits, DURATION_MAX_S + 1U);
    *text = end;
    return true;
}

static int64_t read_clock(const char *text)
{
    int64_t hours, minutes, seconds;

    if (take_number(&text, &hours) && *text++ == ':' && take_number(&text, &minutes) &&
        *text++ == ':' && take_number(&text, &seconds) && !*text && minutes < 60 && seconds < 60)
        return hours * 3600 + minutes * 60 + seconds;
    return -1;
}

static int64_t read_units(const char *text)
{
    int64_t total = -1, number;

    for (size_t i = 0; i < G_N_ELEMENTS(duration_units); i++) {
        const char *rest = text;

        if (take_number(&rest, &number) && g_ascii_tolower(*rest) == duration_units[i].letter) {
            total = MAX(total, 0) + number * duration_units[i].seconds;
            text = rest + 1;
        }
    }
    return *text ? -1 : total;
}

static bool is_bare_number(const char *text)
{
    return *text && text[strspn(text, G_CSET_DIGITS)] == '\0';
}

bool parse_duration(const char *text, int64_t *seconds, GError **error)
{
    const int64_t total = strchr(text, ':') ? read_clock(text) : read_units(text);

    if (is_bare_number(text)) {
        error_set(error, ERR_INVALID_INPUT, _("the duration \"%.100s\" has no unit"), text);
        error_hint(error, _("Write %.20sm for minutes, %.20sh for hours, or H:MM:SS."), text, text);
        return false;
    }
    if (total < 0) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a duration"), text);
        error_hint(error, _("Write it like 90s, 30m, 2h, 1d12h or H:MM:SS."));
        return false;
    }
    if (total > DURATION_MAX_S)
        return fail(error, ERR_INVALID_INPUT, _("the duration \"%.100s\" is longer than %d days"),
                    text, DURATION_MAX_S / 86400);
    *seconds = total;
    return true;
}

char *format_duration(int64_t seconds)
{
    GString *text = g_string_new(seconds <= 0 ? "0s" : "");

    for (size_t i = 0; i < G_N_ELEMENTS(duration_units); i++)
        if (seconds >= duration_units[i].seconds) {
            g_string_append_printf(text, "%" PRId64 "%c", seconds / duration_units[i].seconds,
                                   duration_units[i].letter);
            seconds %= duration_units[i].seconds;
        }
    return g_string_free(text, FALSE);
}

bool parse_size(const char *text, int64_t *mib, GError **error)
{
    char *unit;

    if (is_bare_number(text)) {
        error_set(error, ERR_INVALID_INPUT, _("the size \"%.100s\" has no unit"), text);
        error_hint(error, _("Write %.20sM for megabytes or %.20sG for gigabytes."), text, text);
        return false;
    }
    if (!g_regex_match_simple("^[0-9]+(\\.[0-9]+)? ?[KMGTP](i?B)?\\z", text,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a size"), text);
        error_hint(error, _("Write it like 500M, 4G or 1.5GiB."));
        return false;
    }
    const double number = g_ascii_strtod(text, &unit);
    const long power = strchr(size_units, g_ascii_toupper(unit[*unit == ' '])) - size_units - 1;
    const double rounded = ceil(ldexp(number, 10 * (int)power));

    if (rounded > (double)SIZE_MAX_MIB)
        return fail(error, ERR_INVALID_INPUT, _("the size \"%.100s\" is larger than 1P"), text);
    *mib = (int64_t)rounded;
    return true;
}

char *format_size(int64_t mib)
{
    size_t unit = 1;

    /* Always exact, so that a request and a limit that differ never look alike. */
    for (; mib > 0 && mib % 1024 == 0 && size_units[unit + 1]; unit++)
        mib /= 1024;
    return g_strdup_printf("%" PRId64 "%c", mib, size_units[unit]);
}

char *format_bytes(int64_t bytes)
{
    char *text = g_format_size_full((guint64)bytes, G_FORMAT_SIZE_IEC_UNITS);
    GString *plain = g_string_new(text);

    g_free(text);
    g_string_replace(plain, "\xc2\xa0", " ", 0);
    return g_string_free(plain, FALSE);
}

bool parse_signal(const char *text, int *signal, GError **error)
{
    const char *name = g_ascii_strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    int64_t number = 0;

    parse_integer(text, 1, NSIG, &number, NULL);
    for (int i = 1; i < NSIG; i++)
        if (signal_name(i) && (i == number || g_ascii_strcasecmp(signal_name(i), name) == 0)) {
            *signal = i;
            return true;
        }
    error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a signal"), text);
    error_hint(error, _("Name one such as TERM, INT or USR1."));
    return false;
}

/* What a followed clock showed, in microseconds, when the monotonic one showed 0. Or 0 for none. */
static _Atomic int64_t followed_origin;

int64_t time_now(void)
{
    const int64_t origin = followed_origin;

    return (origin ? origin + g_get_monotonic_time() : g_get_real_time()) / 1000;
}

/* The own clock is the more exact reading for as long as it agrees. */
void time_follow(int64_t time, int64_t error_ms)
{
    const int64_t own = g_get_real_time();

    followed_origin =
        (ABS(own / 1000 - time) <= error_ms ? own : time * 1000) - g_get_monotonic_time();
}

bool parse_time(const char *iso8601, int64_t *time, GError **error)
{
    /* Finding the local zone takes system calls, and every report is full of times. */
    g_autoptr(GTimeZone) local = g_str_has_suffix(iso8601, "Z") ? NULL : g_time_zone_new_local();
    g_autoptr(GDateTime) moment = g_date_time_new_from_iso8601(iso8601, local);
    const int64_t read = moment ? g_date_time_to_unix(moment) * 1000 +
                                      (g_date_time_get_microsecond(moment) + 500) / 1000
                                : -1;

    if (read < 0 || read > TIME_MAX) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a time"), iso8601);
        error_hint(error, _("Write it like 2026-03-01T14:00:00."));
        return false;
    }
    *time = read;
    return true;
}

char *format_time(int64_t time)
{
    time = CLAMP(time, 0, TIME_MAX);
    const time_t seconds = (time_t)(time / 1000);
    char text[64];
    struct tm parts;

    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
    return g_strdup_printf("%s.%03dZ", text, (int)(time % 1000));
}

char *format_local_time(int64_t time)
{
    const time_t seconds = (time_t)(time / 1000);
    char text[64];
    struct tm parts;

    strftime(text, sizeof text, "%F %T", localtime_r(&seconds, &parts));
    return g_strdup(text);
}
