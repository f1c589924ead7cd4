/* Slurm's ways of writing things down. No I/O. */
#include "cli/compat/notation.h"

#include <inttypes.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, FEWEST_WITH_STEP = 11 };

char *notation_duration(int64_t seconds)
{
    const int64_t days = seconds / DAY;
    g_autofree char *prefix = days ? g_strdup_printf("%" PRId64 "-", days) : g_strdup("");

    return g_strdup_printf("%s%02d:%02d:%02d", prefix, (int)(seconds % DAY / HOUR),
                           (int)(seconds % HOUR / MINUTE), (int)(seconds % MINUTE));
}

char *notation_brief_duration(int64_t seconds)
{
    if (seconds >= DAY)
        return notation_duration(seconds);

    const int rest = (int)seconds;
    return rest < HOUR
               ? g_strdup_printf("%d:%02d", rest / MINUTE, rest % MINUTE)
               : g_strdup_printf("%d:%02d:%02d", rest / HOUR, rest % HOUR / MINUTE, rest % MINUTE);
}

char *notation_cpu_time(int64_t milliseconds)
{
    const int64_t seconds = milliseconds / 1000;

    if (milliseconds == 0 || seconds >= HOUR)
        return notation_duration(seconds);
    return g_strdup_printf("%02d:%02d.%03d", (int)(seconds / MINUTE), (int)(seconds % MINUTE),
                           (int)(milliseconds % 1000));
}

char *notation_size(int64_t kib, char unit)
{
    const char *at = "KMGTP";
    double amount = (double)kib;
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    if (kib == 0)
        return g_strdup("0");
    for (; at[1] && (unit ? *at != unit : amount >= 1024 && (int64_t)amount % 512 == 0); at++)
        amount /= 1024;
    g_ascii_formatd(text, sizeof text, amount == (double)(int64_t)amount ? "%.0f" : "%.2f", amount);
    return g_strdup_printf("%s%c", text, *at);
}

char *notation_time(int64_t time, const char *none)
{
    const char *format = g_getenv("SLURM_TIME_FORMAT");
    const time_t seconds = time / 1000;
    struct tm local;
    char text[256];

    if (time == 0 || !localtime_r(&seconds, &local))
        return g_strdup(none);
    if (!format || !strchr(format, '%'))
        format = "%FT%T";
    return g_strndup(text, strftime(text, sizeof text, format, &local));
}

static bool parse_offset(const char *text, int64_t *seconds)
{
    static const struct {
        const char *name;
        int seconds;
    } units[] = {
        {"seconds", 1}, {"minutes", MINUTE}, {"hours", HOUR}, {"days", DAY}, {"weeks", 7 * DAY}};
    char *unit;
    const int64_t count = g_ascii_strtoll(text, &unit, 10);

    if ((*text && (!strchr("+-", *text) || unit == text)) || count < -G_MAXINT || count > G_MAXINT)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_ascii_strncasecmp(unit, units[i].name, strlen(unit)) == 0) {
            *seconds = count * units[i].seconds;
            return true;
        }
    }
    return false;
}

/* Changes `day`, which is the start of today. */
static bool parse_day(const char *text, struct tm *day)
{
    static const struct {
        const char *word;
        int hours;
    } words[] = {{"today", 0}, {"midnight", 0}, {"noon", 12}, {"yesterday", -24}, {"tomorrow", 24}};
    static const char *const formats[] = {
        "%Y-%m-%dT%T", "%Y-%m-%dT%R", "%Y-%m-%d-%T", "%Y-%m-%d-%R", "%Y-%m-%d %T",
        "%Y-%m-%d %R", "%Y-%m-%d",    "%D-%T",       "%D-%R",       "%D",
        "%m/%d-%T",    "%m/%d-%R",    "%m/%d",       "%m.%d.%y",    "%m.%d",
        "%T",          "%R",          "%m%d%y",      "%m%d"};

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(text, words[i].word) == 0) {
            day->tm_hour = words[i].hours;
            return true;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        struct tm trial = *day;
        const char *end = strptime(text, formats[i], &trial);

        if (end && !*end) {
            *day = trial;
            return true;
        }
    }
    return false;
}

bool notation_parse_time(const char *text, int64_t now, int64_t *time, GError **error)
{
    const time_t seconds = now / 1000;
    int64_t offset;
    struct tm day;

    if (g_ascii_strncasecmp(text, "now", 3) == 0 && parse_offset(text + 3, &offset)) {
        *time = now + offset * 1000;
        return true;
    }
    localtime_r(&seconds, &day);
    day.tm_hour = day.tm_min = day.tm_sec = 0;
    day.tm_isdst = -1;
    if (!parse_day(text, &day))
        return fail(error, ERR_INVALID_INPUT, "Invalid time specification (pos=0): %s", text);
    *time = (int64_t)mktime(&day) * 1000;
    return true;
}

/* The end of the run that begins at `first`, with neighbours `step` apart. */
static guint run_end(const GArray *indices, guint first, int32_t step)
{
    const int32_t *at = (const int32_t *)indices->data;

    while (first + 1 < indices->len && at[first + 1] - at[first] == step)
        first++;
    return first;
}

char *notation_indices(const GArray *indices)
{
    const int32_t *at = (const int32_t *)indices->data;
    const int32_t step = indices->len >= FEWEST_WITH_STEP ? at[1] - at[0] : 1;

    if (step > 1 && run_end(indices, 0, step) == indices->len - 1)
        return g_strdup_printf("%d-%d:%d", at[0], at[indices->len - 1], step);

    GString *text = g_string_new(NULL);
    for (guint first = 0; first < indices->len;) {
        const guint last = run_end(indices, first, 1);

        g_string_append_printf(text, first ? ",%d" : "%d", at[first]);
        if (last > first)
            g_string_append_printf(text, "-%d", at[last]);
        first = last + 1;
    }
    return g_string_free(text, FALSE);
}
