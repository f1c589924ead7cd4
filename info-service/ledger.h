/* The in-flight ledger. Counters are always stale, so an attempt is charged against them from the
 * moment it is decided until a report's own counters include it, or it exits. */
#pragma once

#include "info-service/fit.h"

/* Takes the request's room out of the site's free room. If it no longer fits, because local work
 * came first, it takes as much as there is: it will, once it starts. */
void ledger_charge(struct site *site, const struct request *request);
