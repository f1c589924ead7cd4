/* Taking in what a site says. */
#pragma once

#include "common/member.h"
#include "common/protocol.h"
#include "metasched/store/store.h"

/* Checked, and with its times by the centre's clock. */
struct report {
    int64_t session;
    int64_t number;
    bool stopping;
    json_t *status; /* or NULL */
    bool all_nodes;
    json_t *nodes;    /* an array, each in full */
    json_t *parts;    /* an array of statuses */
    GArray *attempts; /* of struct attempt_status */
};

/* An array of struct attempt_status that clears them. */
GArray *status_array_new(void);

bool report_apply(struct store *store, const struct member *site, struct report *report,
                  GError **error);

/* For the store's own use, in a transaction that holds the site's lock. Statuses of attempts that
 * are not live at the site have no effect. `actor` is as for records_save(). */
bool attempts_observe(struct store *store, const struct member *site, GArray *statuses,
                      const char *actor, GError **error);

/* The same for ends that a restored database has missed. Their jobs wait, whatever their limits. */
bool attempts_outdate(struct store *store, const struct member *site, GArray *statuses,
                      GError **error);
