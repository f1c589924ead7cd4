/* Amounts, times and sets of array indices in Slurm's notation. Writers return a new string. */
#pragma once

#include "common/error.h"

#include <stdint.h>

char *notation_brief_duration(int64_t seconds); /* 0:04, 1:30:00, 2-03:00:00 */
char *notation_duration(int64_t seconds);       /* 00:00:04, 2-03:00:00 */
char *notation_cpu_time(int64_t milliseconds);  /* 01:02.345, and from an hour on a duration */

/* In `unit`, one of K, M, G, T and P; or with 0, in the largest that loses little. */
char *notation_size(int64_t kib, char unit);

/* Local time, as SLURM_TIME_FORMAT says. `none` stands for a time of 0. */
char *notation_time(int64_t time, const char *none);

/* now[{+|-}N[UNIT]], today, midnight, noon, yesterday, tomorrow, HH:MM[:SS], MM/DD[/YY],
 * MMDD[YY] and YYYY-MM-DD[THH:MM[:SS]]. Fails with Slurm's message. */
bool notation_parse_time(const char *text, int64_t now, int64_t *time, GError **error);

/* Of ascending int32_t: "1-5,9", or "0-40:2" for more than ten that are evenly spaced. */
char *notation_indices(const GArray *indices);
