/* The in-flight ledger. Counters are always stale, so an attempt is charged against them from the
 * moment it is decided until a report's own counters include it, or it exits. A node's free room
 * is negative while a job waits there for victims to leave. */
#pragma once

#include "info-service/fit.h"

/* Adds the run to the site, which takes it, and takes its shares out of the free room. */
void ledger_charge(struct site *site, struct run *run);

/* The reverse, which frees the run. */
void ledger_release(struct site *site, struct run *run);

/* Where an attempt that the counters do not include will go: into free room, or that of runs that
 * are giving way. If local work came first, it takes as much as there is, as it will. */
GArray *ledger_forecast(const struct site *site, const struct request *request);

/* Takes up to `amount` out of the `free` of `nodes`, wherever it is, and returns it as shares. */
GArray *ledger_scrape(GArray *nodes, struct resources amount);
