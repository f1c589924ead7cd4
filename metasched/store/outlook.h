/* What it takes to check a job, or to say why it waits: the settings, the terms of the queues, and
 * what each site could ever run. A connection remembers all that, and reads again what has changed.
 */
#pragma once

#include "common/tunables.h"
#include "info-service/site.h"
#include "metasched/store/allowance.h"
#include "metasched/store/queues.h"

struct outlook {
    struct tunables settings;
    /* Of struct site, by name, as FLEET_SIZES gives them. Their state, terms and nodes' sizes
     * and states are current. Local queues, cached inputs and counters' free amounts are not. */
    GPtrArray *sites;
};

enum outlook_need {
    OUTLOOK_PLAIN,
    OUTLOOK_ENCLAVES, /* the sites' parts and enclaves must be current too */
};

/* As of now. It is the store's, and lasts until the next call. Not within a transaction. */
const struct outlook *outlook_get(struct store *store, enum outlook_need need, GError **error);

/* The same with the user's allowance, and mostly in one round trip. */
const struct outlook *outlook_get_for(struct store *store, enum outlook_need need,
                                      const struct member *user, struct allowance *allowance,
                                      GError **error);

/* Like terms_load(), but as of the last outlook_get(), which must have succeeded. */
struct terms *outlook_terms(struct store *store, int64_t user, bool by_operator, const char *queue,
                            const char *account, GError **error);

/* For the store's own use. */
struct memory;
void memory_free(struct memory *memory);
