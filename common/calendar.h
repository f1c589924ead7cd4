/* Times as people name them, in a time zone. A local time that a clock change skips or repeats is
 * refused, never guessed. Times are milliseconds since 1970, and days are GDate's Julian ones. */
#pragma once

#include "common/error.h"

#include <stdint.h>

enum { REPEAT_MAX_WINDOWS = 400 };

/* By a name such as Europe/Berlin. NULL gives this machine's. */
GTimeZone *zone_find(const char *name, GError **error);

/* now, +2h, or ISO 8601, which is in `zone` unless it has an offset. Seconds may be left out. */
bool parse_moment(const char *text, GTimeZone *zone, int64_t now, int64_t *time, GError **error);

/* ISO 8601 with the zone's offset, which parse_moment() reads back. */
char *format_moment(int64_t time, GTimeZone *zone);

/* 2026-03-01. */
bool parse_day(const char *text, uint32_t *day, GError **error);
uint32_t day_of(int64_t time, GTimeZone *zone);

struct repeat_rule {
    int step_days;
    uint32_t last_day;
    const GArray *except; /* of days to leave out */
};

/* An array of int64_t: `first`, and the same local time on each later day of the rule. */
GArray *calendar_repeat(int64_t first, GTimeZone *zone, const struct repeat_rule *rule,
                        GError **error);
