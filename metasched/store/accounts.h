/* The tree of accounts, and where users stand in it. */
#pragma once

#include "metasched/store/store.h"

enum saving { SAVE_NEW, SAVE_EXISTING };

/* What is NULL or 0 stays as it is, here and below. An empty name or budget means none. */
struct account_change {
    const char *parent;
    int64_t shares;
    const char *description;
    const char *home_site;
    const char *budget; /* decimal */
    const char *budget_period;
};

bool account_save(struct store *store, enum saving saving, const char *name,
                  const struct account_change *change, GError **error);
bool account_remove(struct store *store, const char *name, GError **error);

/* In the form of the API. `name` may be NULL for all. */
json_t *accounts_list(struct store *store, const char *name, GError **error);

struct grants {
    const char *queue;
    const char *account;
};

enum reserving { RESERVING_UNSAID, RESERVING_DEFAULT, RESERVING_YES, RESERVING_NO };

struct affiliation {
    const char *account;
    int64_t shares;
    struct grants granted;
    struct grants ungranted;
    enum reserving reserving;
    const int64_t *max_reserved_cpu_hours; /* 0: the federation's */
    const char *home_site;
};

/* For the store's own use, in a transaction. */
bool user_affiliate(struct store *store, int64_t user, const struct affiliation *change,
                    GError **error);
