/* How long something took, in fixed buckets from a millisecond to half a minute. */
#pragma once

#include "common/json.h"

enum { HISTOGRAM_BOUNDS = 14 };

/* In microseconds, rising. */
extern const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS];

/* Start with zeros. */
struct histogram {
    int64_t counts[HISTOGRAM_BOUNDS + 1]; /* up to each bound from the one before; then beyond */
    int64_t sum_us;
};

void histogram_add(struct histogram *histogram, int64_t duration_us);
json_t *histogram_to_json(const struct histogram *histogram);
struct histogram histogram_from_json(const json_t *json);
