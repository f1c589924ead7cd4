/* `grid up --restore`. */
#pragma once

#include "cli/up/plan.h"

/* Returns a descriptor, or -1. */
int restore_open(const char *path, GError **error);

/* Fails unless every part is down. */
bool restore_check_down(const struct layout *layout, GError **error);

/* Starts a new database with the backup in it. The earlier one is kept beside it, and after a
 * failure is back in its place. */
bool restore_database(const struct layout *layout, const struct plan *plan, int backup,
                      GError **error);
