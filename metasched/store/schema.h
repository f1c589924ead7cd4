/* The schema's version, and the federation's own row. Everything lives in the schema "gridspan". */
#pragma once

#include "metasched/store/store.h"

struct federation {
    char *url;
    char *authority; /* key and certificate */
};

void federation_clear(struct federation *federation);
#define auto_federation __attribute__((cleanup(federation_clear))) struct federation

/* Refuses a schema that is newer than this program. */
bool schema_check(struct store *store, GError **error);

/* Makes the schema, the federation and its first operator, all or nothing. */
bool federation_create(struct store *store, const struct federation *federation,
                       const char *operator_name, GError **error);

/* Applies the migrations that the database lacks, and reads the federation. */
bool federation_open(struct store *store, struct federation *federation, GError **error);
