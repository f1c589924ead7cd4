/* A gateway's session, and the orders that it is sent. docs/protocol.md has the meaning. */
#pragma once

#include "common/member.h"
#include "metasched/store/store.h"

struct hello {
    const char *adapter;
    const char *version;
    const char *journal;
    int64_t epoch;
    int64_t after;
};

/* Returns the reply of the protocol, less its version. */
json_t *session_begin(struct store *store, const struct member *site, const struct hello *hello,
                      GError **error);

struct order_poll {
    int64_t session;
    int64_t after;
    bool arrived; /* just now, so it shows that the gateway lives */
};

/* Returns the reply of the protocol, less its version. */
json_t *orders_take(struct store *store, const struct member *site, const struct order_poll *poll,
                    GError **error);

/* For the store's own use, in a transaction: locks the site's row and returns it. Refuses any
 * session but the current one. */
json_t *session_lock(struct store *store, int64_t site, int64_t session, GError **error);
