/* Who may charge which account. */
#pragma once

#include "cli/client.h"

enum association_scope { OF_CALLER, OF_ALL_VISIBLE };

/* Users, each with "name", "account" (their own, or null), "operator" and "accounts": an object
 * whose keys are all that they may charge. Only an operator sees more than one. */
json_t *associations_load(struct client *client, enum association_scope scope, GError **error);

/* What GET /v1/COLLECTION lists. */
json_t *collection_load(struct client *client, const char *collection, GError **error);
