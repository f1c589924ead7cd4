/* The HTTPS API. It keeps no state, so any number may run. */
#pragma once

#include "metasched/api/facade.h"

/* A socket. `listen` is HOST:PORT, or NULL for the port of `url`: on loopback if that URL is, and
 * else on every address. */
int server_listen(const char *url, const char *listen, GError **error);

/* Serves until the descriptor `stop` or `changed` is readable. The listener stays open. */
bool server_run(const char *database, const struct centre *centre, struct public_files files,
                int listener, int stop, int changed, GError **error);
