/* Removing what the settings of retention no longer keep. Any number of processes may call these:
 * a batch is left out while another process does one. */
#pragma once

#include "metasched/store/store.h"

/* Does one small batch of each kind that is due, and says in `worked` whether there was any. One
 * that fails does not hold up the others. */
bool housekeeping_round(struct store *store, bool *worked, GError **error);

/* The chores that can wait for a minute. */
bool housekeeping_tidy(struct store *store, GError **error);
