/* One bound is a tenth of a second, which a scheduling cycle should stay under. */
#include "common/histogram.h"

const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS] = {1000,    2500,    5000,     10000,   25000,
                                                       50000,   100000,  250000,   500000,  1000000,
                                                       2500000, 5000000, 10000000, 30000000};

void histogram_add(struct histogram *histogram, int64_t duration_us)
{
    size_t bucket = 0;

    while (bucket < HISTOGRAM_BOUNDS && duration_us > histogram_bounds_us[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_us += duration_us;
}

json_t *histogram_to_json(const struct histogram *histogram)
{
    json_t *counts = json_array();

    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++)
        json_array_append_new(counts, json_integer(histogram->counts[i]));
    return json_pack("{s:o, s:I}", "counts", counts, "sum_us", (json_int_t)histogram->sum_us);
}

struct histogram histogram_from_json(const json_t *json)
{
    struct histogram histogram = {.sum_us = json_get_int(json, "sum_us")};

    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++)
        histogram.counts[i] =
            json_integer_value(json_array_get(json_object_get(json, "counts"), i));
    return histogram;
}
