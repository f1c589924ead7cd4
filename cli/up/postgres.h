/* The private PostgreSQL server. It listens only on a socket in its own 0700 folder, so whoever
 * reaches the socket is trusted. All functions need layout_prepare(). */
#pragma once

#include "cli/up/layout.h"

/* Makes the database if there is none, starts it if it is down, and waits until it answers. */
bool postgres_start(const struct layout *layout, GError **error);

/* While it is down. Leaves `*kept` NULL if there was none, and else says where it is now. */
bool postgres_set_aside(const struct layout *layout, char **kept, GError **error);

/* Stops and removes the present database, and puts `kept`, unless NULL, in its place. */
bool postgres_put_back(const struct layout *layout, const char *kept, GError **error);

/* For a process whose working folder is the centre's. */
char *postgres_url(const struct layout *layout);
