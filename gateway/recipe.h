/* What a job that an application's template made runs at this site. No I/O. */
#pragma once

#include "common/protocol.h"
#include "gateway/installed.h"

struct recipe_place {
    const char *site;
    const struct installed *installed;
    const char *runner; /* its path */
    const char *spool;
};

struct recipe;

/* NULL if the job has no application. */
struct recipe *recipe_new(const struct order *order, const struct recipe_place *place);
void recipe_free(struct recipe *recipe);

/* The order with the command, set-up lines and variables to run. It borrows from the first. */
const struct order *recipe_order(const struct recipe *recipe);

/* The file that this command reads: SPOOL_STEPS. Borrowed. */
GBytes *recipe_steps(const struct recipe *recipe);
