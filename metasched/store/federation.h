/* What a federation is known by: its URLs and its authorities. */
#pragma once

#include "metasched/store/store.h"

/* In PEM. */
struct new_authority {
    const char *key;
    const char *certificate;
    const char *endorsement; /* NULL for the first */
};

/* Makes the schema, the federation and its first operator, all or nothing. */
bool federation_create(struct store *store, char *const *urls,
                       const struct new_authority *authority, const char *operator_name,
                       GError **error);

/* Applies the migrations that the database lacks. Returns `revision`, `urls` and `authorities`,
 * newest first, each with `number`, `retired` and the fields of a new one. */
json_t *federation_open(struct store *store, GError **error);

bool federation_set_urls(struct store *store, char *const *urls, GError **error);

/* Makes it the successor of the authority `last`, whose key is erased. */
bool authority_replace(struct store *store, int64_t last, const struct new_authority *authority,
                       GError **error);

/* Each with `number`, `created_at`, `state`, and the `holders` who have no later certificate from
 * it, as "user NAME" or "site NAME". */
json_t *authorities_list(struct store *store, GError **error);

/* Stops trusting all but the last, and revokes what they issued. */
bool authorities_retire(struct store *store, GError **error);
