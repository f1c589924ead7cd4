/* Numbers, durations, sizes, times and signals as people write them. Formatters return a new
 * string. Times are milliseconds since the Unix epoch, and 0 means "none". */
#pragma once

#include "common/error.h"
#include "common/signal_names.h"

#include <stdint.h>

enum { DURATION_MAX_S = 3660 * 24 * 3600 };
#define TIME_MAX INT64_C(253402300799000) /* the end of the year 9999 */
#define SIZE_MAX_MIB (INT64_C(1) << 30)

bool parse_integer(const char *text, int64_t min, int64_t max, int64_t *value, GError **error);

/* 90s, 30m, 1d12h, H:MM:SS. A bare number is refused. */
bool parse_duration(const char *text, int64_t *seconds, GError **error);
char *format_duration(int64_t seconds);

/* 500M, 4G, 1.5GiB: binary, any case, rounded up to a MiB. A bare number is refused. */
bool parse_size(const char *text, int64_t *mib, GError **error);
char *format_size(int64_t mib);
char *format_bytes(int64_t bytes);

/* USR1, SIGUSR1, usr1 or a number. Signals travel by name, since numbers differ by processor. */
bool parse_signal(const char *text, int *signal, GError **error);

int64_t time_now(void);

/* Another clock shows `time`, give or take `error_ms`. From now on time_now() goes on from there,
 * in the whole process and whatever its own clock does. */
void time_follow(int64_t time, int64_t error_ms);

/* From 1970 to TIME_MAX. */
bool parse_time(const char *iso8601, int64_t *time, GError **error);
char *format_time(int64_t time);       /* RFC 3339, UTC, with milliseconds */
char *format_local_time(int64_t time); /* 2026-03-01 14:05:09 */
