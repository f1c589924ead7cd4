/* The scheduler's side of reservations: reading one, and committing a step with all that follows.
 */
#pragma once

#include "info-service/site.h"
#include "metasched/store/store.h"

/* Changes the reservation. Returns its owner's usage if that has grown, or else NULL. */
typedef const struct past_usage *(*booking_step)(struct reservation *reservation, void *context);

/* One transaction. It also ends the jobs in parts that the step has closed, and cancels those that
 * wait for the reservation in vain. */
bool booking_visit(struct store *store, int64_t id, booking_step step, void *context,
                   GError **error);
