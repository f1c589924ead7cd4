/* The HTTPS API. It keeps no state, so any number may run. */
#pragma once

#include "metasched/store/schema.h"

/* Serves until the descriptor `stop` is readable. `listen` is HOST:PORT, or NULL for the port of
 * the federation's URL: on loopback if that URL is, and else on every address. */
bool server_run(const char *database, const struct federation *federation, const char *listen,
                int stop, GError **error);
