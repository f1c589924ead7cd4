/* Starting again from a database that lacks its latest commits. docs/backup.md has the rules. */
#pragma once

#include "metasched/store/store.h"

/* Begins a new epoch: ids skip all that may have been given, and every site is paused until it has
 * told what it ran. */
bool recovery_begin(struct store *store, GError **error);

/* The last recovery with the sites that it awaits; JSON's null if there was none. */
json_t *recovery_describe(struct store *store, GError **error);

/* What the sites have told, by job. `after` is a token, or NULL. */
json_t *recovery_runs(struct store *store, const char *after, int limit, GError **error);

/* The rest is for the store's own use. */

/* In a transaction. `since` is when the database was as it is, or 0 if that is not known. */
bool recovery_open(struct store *store, int64_t since, GError **error);

/* Begins a recovery if the database is a copy that may lag behind its original. */
bool lineage_check(struct store *store, GError **error);

/* Why a site is paused until its comparison is over. */
const char *recovery_pause_reason(void);

#define COMMITS_ARE_REPLICATED                                                                     \
    "(current_setting('synchronous_standby_names') <> ''"                                          \
    " AND current_setting('synchronous_commit') <> 'local')"
