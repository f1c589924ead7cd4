/* The commands for usage, prices, budgets and user value. */
#pragma once

#include "common/command.h"

command_runner usage_run, prices_run, budgets_run;

extern const struct command price_commands[], value_commands[];

/* From a report by site and home, and perhaps by period: a row for each site with what it gave and
 * what its users took. */
json_t *balance_of(const json_t *usage);
