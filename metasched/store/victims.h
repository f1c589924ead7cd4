/* The second step of a preemption. Private to the store. */
#pragma once

#include "metasched/store/store.h"

/* Has the site's marked victims give way, once the attempt that needs their room is in the site's
 * queue. If that attempt has started or ended by itself, they are spared. */
bool victims_advance(struct store *store, int64_t site, GError **error);
