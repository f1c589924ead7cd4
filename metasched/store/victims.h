/* The second step of a preemption. Private to the store. */
#pragma once

#include "metasched/store/store.h"

/* Has the site's marked victims give way, once the attempt that needs their room is in the site's
 * queue. If that attempt has found room by itself or has ended, they are spared. */
bool victims_advance(struct store *store, int64_t site, GError **error);

/* Withdraws an attempt whose victims have gone and that still has not started. Local work has
 * taken the room, so for ten minutes nothing more is preempted at that site. */
bool claimants_sweep(struct store *store, GError **error);
