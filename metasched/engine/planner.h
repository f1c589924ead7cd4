/* Choosing sites, nodes and times for a reservation's parts. */
#pragma once

#include "metasched/engine/engine.h"

/* All parts of a new reservation, as an array of struct part; or the refusal for its owner. */
GPtrArray *plan_booking(const struct engine *engine, const struct reservation *reservation,
                        GError **error);

/* For each of `parts`, which stand, what the reservation's change makes of it: an array of struct
 * allotment. */
GArray *plan_change(const struct engine *engine, const struct reservation *reservation,
                    const GPtrArray *parts, GError **error);

/* Other nodes for a part at its own site. They are NULL if there are none. */
struct allotment plan_repair(const struct engine *engine, const struct reservation *reservation,
                             const struct part *part);

/* A part at another site to take this one's place, or NULL. */
struct part *plan_move(const struct engine *engine, const struct reservation *reservation,
                       const struct part *part);
