/* Reading the sites as the information service sees them. */
#pragma once

#include "info-service/site.h"
#include "metasched/store/store.h"

enum fleet_detail {
    FLEET_CAPACITY, /* with the free room as reported, and only each reservation's next part */
    FLEET_ROOM,     /* with the ledger charged */
};

/* An array of struct site, by name. `ids` is a JSON array of those wanted, or NULL for all. A site
 * also counts as silent after `timeout_s`, unless that is 0. */
GPtrArray *fleet_load(struct store *store, const json_t *ids, enum fleet_detail detail,
                      int64_t timeout_s, GError **error);

/* A site's nodes as it reported them, in the form of the API. */
json_t *fleet_nodes(struct store *store, int64_t site, GError **error);

/* For the store's own use. The columns are of a row of jobs, and may be left out. */
#define INPUT_COLUMNS                                                                              \
    " inputs, downloads, (SELECT m.name FROM members m WHERE downloads IS NOT NULL"                \
    "  AND m.id = user_id) AS downloader"
struct job_facts job_facts_from_row(const json_t *row);
