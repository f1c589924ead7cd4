/* The best measure scores 1, and any other is less by its distance from that, as a part of the
 * highest. So half the highest payment scores a half. A user without a measure scores 0. */
#include "metasched/value/appraisal.h"

#include <math.h>

static const json_t *measure_of(const json_t *users, size_t index, const char *criterion)
{
    return json_object_get(json_object_get(json_array_get(users, index), "measures"), criterion);
}

static void score(const json_t *criterion, const json_t *users)
{
    const char *name = json_get_text(criterion, "name");
    const bool lower = g_str_equal(json_get_text(criterion, "better"), "lower");
    const double weight = json_number_value(json_object_get(criterion, "weight"));
    double least = INFINITY, most = 0;

    for (size_t i = 0; i < json_array_size(users); i++) {
        if (json_is_number(measure_of(users, i, name))) {
            least = fmin(least, json_number_value(measure_of(users, i, name)));
            most = fmax(most, json_number_value(measure_of(users, i, name)));
        }
    }
    for (size_t i = 0; i < json_array_size(users); i++) {
        json_t *user = json_array_get(users, i), *value = json_object_get(user, "value");
        const json_t *measure = measure_of(users, i, name);
        const double distance = fabs(json_number_value(measure) - (lower ? least : most));
        /* If all measures are 0, each is either the best there can be, or worth nothing. */
        const double part = !json_is_number(measure) ? 0 : most > 0 ? 1 - distance / most : lower;

        json_object_set_new(json_object_get(user, "scores"), name, json_real(part));
        json_real_set(value, fmin(json_real_value(value) + weight * part, 1));
    }
}

void appraise(const json_t *criteria, const json_t *users)
{
    for (size_t i = 0; i < json_array_size(users); i++)
        json_object_update_new(json_array_get(users, i),
                               json_pack("{s:{}, s:f}", "scores", "value", 0.0));
    for (size_t i = 0; i < json_array_size(criteria); i++)
        if (json_get_text(json_array_get(criteria, i), "better"))
            score(json_array_get(criteria, i), users);
}
