/* Days, months and years in a time zone. Times are milliseconds since 1970. */
#pragma once

#include "common/json.h"

enum period { PERIOD_NONE = -1, PERIOD_DAY, PERIOD_MONTH, PERIOD_YEAR };
extern const char *const period_names[];

/* When the period that `time` is in begins, and when the next does. */
int64_t period_start(enum period period, int64_t time, GTimeZone *zone);
int64_t period_end(enum period period, int64_t time, GTimeZone *zone);

/* 2026-03-01, 2026-03 or 2026. */
char *period_label(enum period period, int64_t time, GTimeZone *zone);

/* A list of `from`, each start of a period after it, and `to`. */
json_t *period_edges(enum period period, int64_t from, int64_t to, GTimeZone *zone);

enum bound { BOUND_FROM, BOUND_TO };

/* A time as for parse_moment(), or such a label, which both bounds include. */
bool parse_bound(const char *text, enum bound bound, GTimeZone *zone, int64_t *time,
                 GError **error);
