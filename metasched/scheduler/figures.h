/* What a scheduler has done since its process began, for monitoring. */
#pragma once

#include "common/histogram.h"
#include "metasched/engine/engine.h"

/* Start with zeros. */
struct figures {
    struct histogram cycles;
    int64_t dispatches;
    int64_t ended[OUTCOME_DEFERRED + 1]; /* attempts */
};

/* `decisions` is an array of struct decision. */
void figures_add_cycle(struct figures *figures, const GArray *decisions, int64_t duration_us);

/* `engine` is NULL while it does not lead. */
json_t *figures_to_json(const struct figures *figures, const struct engine *engine);
