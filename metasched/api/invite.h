/* Making an invitation. */
#pragma once

#include "metasched/api/call.h"

/* Returns {"name", "invitation", "expires_at"}. Only the secret's hash is stored. */
json_t *invite(struct store *store, const struct centre *centre, const struct member *member,
               GError **error);
