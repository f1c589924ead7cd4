/* The scheduler: leads, feeds the engine from the store, and commits its decisions. */
#pragma once

#include "metasched/store/store.h"

struct watchdog {
    /* Is called at each turn of the scheduler's loop, and for each job that it reads. */
    void (*progress)(void *context);
    void *context;

    /* About once a second. Takes them: see figures.h. */
    void (*publish)(json_t *figures, void *context);
};

/* Runs until the descriptor `stop` is readable. Rides out the database's absence, and fails only
 * if its schema becomes newer than this program. `plugin_folder` may be NULL. */
bool scheduler_run(struct store *store, const char *plugin_folder, int stop,
                   const struct watchdog *watchdog, GError **error);
