/* From what is known of each user to their value. */
#pragma once

#include "common/json.h"

/* Each of `users` has `measures`, an object with a number for some of the criteria. It gains
 * `scores` from 0 to 1 for all leaves, and `value`, their weighted sum. */
void appraise(const json_t *criteria, const json_t *users);
