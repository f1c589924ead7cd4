/* The thread of each API process that empties the outbox, with a connection of its own. */
#pragma once

#include "metasched/notifications/outlets.h"

struct courier;

/* Borrows all three. `url` is the federation's. */
struct courier *courier_start(const char *database, const struct outlets *outlets, const char *url);

/* Tries that are under way are broken off, and left for any process to make again. */
void courier_stop(struct courier *courier);
DEFINE_OWNED(courier, courier_stop)
