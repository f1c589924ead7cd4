/* Reading the charter, and changing it one operator at a time. Private to the store. */
#pragma once

#include "common/charter.h"
#include "metasched/store/store.h"

/* The default queue comes first. */
struct charter *charter_load(struct store *store, GError **error);

/* In a transaction that will change accounts, queues or a user's place among them. */
bool charter_lock(struct store *store, GError **error);

enum charter_kind { CHARTER_ACCOUNT, CHARTER_QUEUE };

/* The id of the account or queue. Refuses an unknown name. */
bool charter_find(struct store *store, enum charter_kind kind, const char *name, int64_t *id,
                  GError **error);

/* Refuses a name that is no site's. `names` is a JSON array, or NULL. */
bool charter_check_sites(struct store *store, const json_t *names, GError **error);
