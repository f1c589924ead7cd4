/* A site's opening hours: the minutes of the week in which it takes jobs. No I/O and no clock. */
#pragma once

#include "common/error.h"

#include <stdint.h>

struct hours;

/* Such as "Mon-Fri 18:00-08:00; Sat, Sun". Free the result with g_free(). */
struct hours *hours_parse(const char *text, GError **error);

/* `time` if it is open then, or else when it next opens. Milliseconds since 1970. */
int64_t hours_next_open(const struct hours *hours, GTimeZone *zone, int64_t time);
