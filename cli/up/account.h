/* The accounts that a private federation runs as. Root's federation has one system account for
 * the centre and another for the gateways and their jobs; anyone else's has only their own. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

enum account_kind { ACCOUNT_CENTRE, ACCOUNT_JOBS };

struct account {
    const char *name; /* lives as long as the process */
    uid_t uid;
    gid_t gid;
};

/* Makes root's system account on first use. */
bool account_find(enum account_kind kind, struct account *account, GError **error);

/* For a child process: gives up root for good, or exits. */
void account_become(const struct account *account);

/* Makes a folder for the account, unless it exists. The parent must be the caller's own. */
bool account_make_folder(const struct account *account, const char *path, mode_t mode,
                         GError **error);
