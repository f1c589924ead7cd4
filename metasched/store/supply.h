/* Showing the scheduler an array's pending elements, a few at a time. */
#pragma once

#include "metasched/store/store.h"

/* Tops up some of the arrays that have changed, in a transaction of its own. */
bool arrays_supply(struct store *store, GError **error);

/* For the store's own use, under the array's lock: takes back all that are shown, so that no
 * decision about them stands, and has the array supplied anew. */
bool array_withdraw(struct store *store, int64_t array, GError **error);
