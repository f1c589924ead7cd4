/* The probe: a tiny job of the gateway's own, which any working site completes. No I/O. */
#pragma once

#include "common/protocol.h"

#define PROBE_USER "_probe" /* no member's name can begin so */

enum { PROBE_TIME_S = 60 };

/* An order with a new token. `command` is the admin's own test, to be run last; or NULL.
 * `memory_mib` may be 0. */
json_t *probe_order(char *const *command, int64_t memory_mib);

bool order_is_probe(const struct order *order);

/* How a probe that has ended failed, as a clause; or NULL if it completed. */
char *probe_failure(const struct attempt_status *status);
