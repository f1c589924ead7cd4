/* Reading the sites as the information service sees them. */
#pragma once

#include "info-service/site.h"
#include "metasched/store/store.h"

enum fleet_detail {
    FLEET_CAPACITY, /* with the free room as reported, and only each reservation's next part */
    FLEET_SIZES,    /* the same, but with no room free, which is far less to read */
    FLEET_ROOM,     /* with the ledger charged. Not inside a transaction */
};

/* An array of struct site, by name. `ids` is a JSON array of those wanted, or NULL for all. A site
 * also counts as silent after `timeout_s`, unless that is 0. */
GPtrArray *fleet_load(struct store *store, const json_t *ids, enum fleet_detail detail,
                      int64_t timeout_s, GError **error);

/* A site's nodes as it reported them, in the form of the API. */
json_t *fleet_nodes(struct store *store, int64_t site, GError **error);

/* For the store's own use: FLEET_ROOM, inside a snapshot or under the sites' locks. Only the mark
 * counts for silence, since clearing it is what brings news. */
struct mirror;
GPtrArray *fleet_follow(struct store *store, struct mirror *mirror, const json_t *ids,
                        GError **error);
