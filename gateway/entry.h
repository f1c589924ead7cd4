/* Making an attempt from an order, or from its entry in the journal. No I/O.
 *
 * An entry of the journal has the first `order` less its credentials, the latest wishes (`want`,
 * `grace_s`, `hurried`, `suspend`, `signals`), `local_account`, `intended` from before any submit,
 * `phase` and `local_id`, the runner's `claim`, `suspended_at` and `suspended_ms`, `eviction`,
 * `kept`, and at last `outcome`. */
#pragma once

#include "gateway/attempt.h"

/* Never NULL: an attempt whose order cannot be read is given back. */
struct attempt *attempt_from_order(const char *token, const json_t *json);

/* `order` is the entry's, with its credentials. */
struct attempt *attempt_from_entry(const char *token, const json_t *order, const json_t *entry);

/* From an order or an entry. */
void attempt_take_wishes(struct attempt *attempt, const json_t *json);
