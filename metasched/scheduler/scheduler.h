/* The scheduler: leads, feeds the engine from the store, and commits its decisions. */
#pragma once

#include "metasched/store/store.h"

/* Runs until the descriptor `stop` is readable. Rides out the database's absence, and fails only
 * if its schema becomes newer than this program. */
bool scheduler_run(struct store *store, int stop, GError **error);
