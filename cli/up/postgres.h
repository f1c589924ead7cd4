/* The private PostgreSQL server. It listens only on a socket in its own 0700 folder, so whoever
 * reaches the socket is trusted. Both functions need layout_prepare(). */
#pragma once

#include "cli/up/layout.h"

/* Makes the database if there is none, starts it if it is down, and waits until it answers. */
bool postgres_start(const struct layout *layout, GError **error);

/* For a process whose working folder is the centre's. */
char *postgres_url(const struct layout *layout);
