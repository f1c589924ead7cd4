/* Putting a site's parts on its timeline, and making the enclaves in which their jobs run. */
#pragma once

#include "info-service/site.h"

/* Maps the site's node names to their positions, plus one. Borrows the names. */
GHashTable *node_places_new(const struct site *site);

/* NULL if the site has no such node. */
const struct node *node_by_name(const struct site *site, GHashTable *places, const char *name);

/* The site has its parts, its state, and the uses of its own reservations. */
void enclaves_settle(struct site *site, int64_t now);

/* NULL if that part has none. */
struct site *enclave_of_part(const struct site *site, const char *token);

/* Where the request might run: all `sites`, or the enclaves of its reservation. Borrows them. */
GPtrArray *places_for(const GPtrArray *sites, const struct request *request);

/* The same shares on the enclave's nodes, or NULL if they lie outside its free room. */
GArray *enclave_translate(const struct site *enclave, const GArray *shares);
