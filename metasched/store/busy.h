/* What the centre learns of a site that does not simply start what it is sent. Private to the
 * store. */
#pragma once

#include "metasched/store/store.h"

/* Counts as parked the attempts that have waited in a site's queue for `patience_s`. A site that
 * has started none meanwhile is doubted, for fifteen times as long at most. */
bool stalled_sweep(struct store *store, int64_t patience_s, GError **error);

/* These need the site's lock. It has started an attempt. */
bool site_note_start(struct store *store, int64_t site, GError **error);

/* It has put off jobs of these users, a JSON array of ids. */
bool site_note_deferrals(struct store *store, int64_t site, const json_t *users, GError **error);
