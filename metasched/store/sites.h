/* What operators and the scheduler do to sites. */
#pragma once

#include "common/member.h"
#include "metasched/store/store.h"

bool site_drain(struct store *store, const struct member *site, GError **error);

/* Ends an operator's drain, a quarantine and a pause. After a pause, the gateway's journal is taken
 * as it is. */
bool site_resume(struct store *store, const struct member *site, GError **error);

/* Counts the live attempts and the parts of a site that is unreachable or paused as lost. */
bool site_abandon(struct store *store, const struct member *site, const struct member *actor,
                  GError **error);

/* Marks the sites that have fallen silent, and takes back the attempts that were never sent to a
 * site that is away, or that wait in vain for the room of their victims. Parks those that stall,
 * gives up on those that have waited at a silent site as long as their owners chose, and migrates
 * what can leave a site that is draining. */
bool sites_sweep(struct store *store, GError **error);
