/* Which local accounts the grid's users get at a site. Root writes the map, and the gateway and its
 * helper each read it. docs/local-accounts.md describes it. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

#include <sys/types.h>

struct account_map;

/* The map of the gateway that runs as `gateway`, which only root must be able to change. */
struct account_map *account_map_load(uid_t gateway, GError **error);
void account_map_free(struct account_map *map);
DEFINE_OWNED(account_map, account_map_free)

const char *account_map_path(const struct account_map *map);
const char *account_map_spool(const struct account_map *map);

/* For the grid's user, or else for its account (may be NULL); or NULL. */
const char *account_map_find(const struct account_map *map, const char *user, const char *account);

/* Borrowed, and never NULL: the grid's users and accounts, and the local accounts of the pool, or
 * of the whole map. */
GStrv account_map_users(const struct account_map *map);
GStrv account_map_accounts(const struct account_map *map);
GStrv account_map_pool(const struct account_map *map);
GStrv account_map_locals(const struct account_map *map);

struct local_account {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
};

/* ERR_FORBIDDEN unless the map names the account and jobs may run as it, and ERR_NOT_FOUND if the
 * machine does not know it. Free `groups` afterwards, also on failure. */
bool account_map_admit(const struct account_map *map, const char *name,
                       struct local_account *account, GError **error);
