/* Queues for people. */
#pragma once

#include "common/json.h"

/* As its row of `grid queues`. */
void queue_print(const json_t *queue);
