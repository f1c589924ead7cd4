/* How many jobs the engine holds. Its cost follows groups and runs, not the queue's length. */
#pragma once

#include "metasched/engine/engine.h"

/* {"queues", "sites"}, each an object by name, of `running` and `cpus`. A queue may also have
 * `waiting` and `longest_wait_s`. */
json_t *engine_census(const struct engine *engine);
