/* The scheduler: leads, feeds the engine from the store, and commits its decisions. */
#pragma once

#include "metasched/store/store.h"

/* Is called at each turn of the scheduler's loop, and for each job that it reads. */
struct watchdog {
    void (*progress)(void *context);
    void *context;
};

/* Runs until the descriptor `stop` is readable. Rides out the database's absence, and fails only
 * if its schema becomes newer than this program. `plugin_folder` may be NULL. */
bool scheduler_run(struct store *store, const char *plugin_folder, int stop,
                   const struct watchdog *watchdog, GError **error);
