/* Criteria, and after a form feed scores: what is accepted has weights that add up, and gives
 * values from 0 to 1. */
#include "metasched/value/appraisal.h"
#include "metasched/value/criteria.h"
#include "metasched/value/scores.h"
#include "tests/fuzz/fuzz.h"

static void check_weights(const json_t *criteria)
{
    const json_t *criterion;
    size_t index;
    double sum = 0;

    json_array_foreach (criteria, index, criterion) {
        const double weight = json_number_value(json_object_get(criterion, "weight"));

        g_assert_nonnull(json_get_text(criterion, "name"));
        g_assert_true(weight > 0 && weight < 1.000001);
        g_assert_true(json_number_value(json_object_get(criterion, "consistency_ratio")) <= 0.1);
        sum += json_get_text(criterion, "better") ? weight : 0;
    }
    g_assert_cmpfloat_with_epsilon(sum, 1, 1e-6);
}

static void check_values(const json_t *criteria, json_t *scores)
{
    g_autoptr(json_t) users = json_array();
    const char *name;
    json_t *item;
    size_t index;

    json_object_foreach (scores, name, item)
        json_array_append_new(users, json_pack("{s:O}", "measures", item));
    appraise(criteria, users);
    json_array_foreach (users, index, item) {
        const double value = json_real_value(json_object_get(item, "value"));

        g_assert_true(value >= 0 && value <= 1);
    }
}

void fuzz_target(GString *input)
{
    GError *error = NULL;
    char *rest = input->str;
    g_autoptr(json_t) criteria = criteria_read(fuzz_next(&rest), &error);

    if (!fuzz_outcome(criteria, &error))
        return;
    check_weights(criteria);
    g_autoptr(json_t) known =
        json_pack("{s:[s, s, s], s:[s]}", "user", "ada", "bo", "Bo", "account", "physics");
    g_autoptr(json_t) sheet = scores_read(fuzz_next(&rest), criteria, known, &error);

    if (fuzz_outcome(sheet, &error))
        check_values(criteria, json_object_get(sheet, "scores"));
}
