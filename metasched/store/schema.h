/* The schema's version. Everything lives in the schema "gridspan". */
#pragma once

#include "metasched/store/store.h"

/* Refuses a schema that is newer than this program, and notices if the database is a copy. */
bool schema_check(struct store *store, GError **error);

/* Refuses a database that holds no federation too. */
bool schema_check_present(struct store *store, GError **error);

/* The rest is for the store's own use, in a transaction. */

/* The version that this program makes. */
int schema_latest(void);

/* Makes the schema as it was at `version`, in a database that lacks it. */
bool schema_create(struct store *store, int version, GError **error);

bool schema_upgrade(struct store *store, GError **error);
