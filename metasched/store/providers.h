/* The OpenID providers. issuer_remove() removes one. */
#pragma once

#include "metasched/store/store.h"

/* `fields` are as in the API. An empty text unsets one, and an absent one stays as it is. */
bool provider_add(struct store *store, const json_t *fields, GError **error);
bool provider_change(struct store *store, const char *name, const json_t *fields, GError **error);

/* With its "id" and its "client_secret". */
json_t *provider_find(struct store *store, const char *name, GError **error);

/* Their names and titles, which anyone may know. */
json_t *providers_list(struct store *store, GError **error);
