/* Choosing the local account of each job, from root's map and the leases of its pool. A lease is
 * the file DIR/pool/USER, and lasts until the admin removes it: whoever had the account next could
 * read what the first left behind. */
#pragma once

#include "gateway/config.h"
#include "security/account_map.h"

/* Reads the map and checks it: its spool, every local account, and that the helper works. */
struct account_map *mapping_load(const struct config *config, GError **error);

/* Closes the gateway's folder to the jobs, and lets them into the spool. */
bool mapping_prepare_folders(const struct config *config, GError **error);

/* Every account that a job may run as, the gateway's first. `map` may be NULL. */
GStrv mapping_all_accounts(const struct account_map *map);

/* May take a lease. ERR_FORBIDDEN if the site has no account for the order's user. */
char *mapping_choose(const struct account_map *map, const char *dir, const struct order *order,
                     GError **error);
