/* What the scheduler expects for a job, alike for `why` and `submit --dry-run`. */
#pragma once

#include "cli/view.h"

/* Adds when and where to `fields` and prints those, then the sites and the policies' remarks. */
void forecast_print(const json_t *forecast, struct table *fields);
