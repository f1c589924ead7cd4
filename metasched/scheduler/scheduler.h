/* The scheduler: leads, feeds the engine from the store, and commits its decisions. */
#pragma once

#include "metasched/store/store.h"

/* Runs until the descriptor `stop` is readable. Rides out the database's absence, and fails only
 * if its schema becomes newer than this program. `plugin_folder` may be NULL. */
bool scheduler_run(struct store *store, const char *plugin_folder, int stop, GError **error);
