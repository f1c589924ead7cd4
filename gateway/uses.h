/* What the gateway knows of the nodes' timelines beyond the adapter. No I/O and no clock.
 * `nodes` are an adapter's, and times are by this machine's clock. */
#pragma once

#include "common/counters.h"

/* Corrects the jobs' ends for a manager's clock that is `ahead`, and gives attempts their own. */
void uses_time(GArray *nodes, int64_t ahead, GHashTable *attempts, int64_t now);

/* Makes the nodes that the manager has set aside `up`. If none of the `reservations` explains one,
 * nothing is free on it, and the result is false. */
bool uses_open_reserved(GArray *nodes, const GArray *reservations, int64_t now);

void uses_add_reservation(GHashTable *index, const struct site_reservation *reservation);

/* Also adds each to `reservations`. */
void uses_add_windows(GArray *nodes, const GArray *windows, GArray *reservations);
