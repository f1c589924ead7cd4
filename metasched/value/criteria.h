/* The hierarchy of criteria, read from comparison matrices in CSV. */
#pragma once

#include "common/json.h"

enum { CRITERIA_MAX = 100, CRITERION_MAX_BYTES = 100 };

/* The leaves with these names are measured by accounting. */
#define CRITERION_USE "use"
#define CRITERION_RELIABILITY "reliability"

/* Returns the API's list of Criterion: the goal, and then each before those under it. Refuses
 * comparisons that are not consistent. */
json_t *criteria_read(const char *csv, GError **error);

/* Whether it is a leaf whose scores the operator gives. */
bool criterion_is_imported(const json_t *criterion);
