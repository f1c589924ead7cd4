/* Outside certificate authorities: each a named set of certificates with their revocation lists. */
#pragma once

#include "metasched/store/store.h"

struct outside_change {
    const char *name;
    bool adds;
    const json_t *certificates; /* in place of its present ones; or NULL to keep those */
    const json_t *crls;         /* both as security/outside_files.h makes them */
};

/* A certificate that stays keeps its list, and an older list never replaces a later one. Returns
 * a row with the `index` of each list that was older. */
json_t *outside_authority_change(struct store *store, const struct outside_change *change,
                                 GError **error);

/* In the form of the API. `name` is NULL for all. */
json_t *outside_authorities_list(struct store *store, const char *name, GError **error);

/* One authority's `pem` and `fingerprint`. Refuses an unknown name. */
json_t *outside_certificates(struct store *store, const char *name, GError **error);

/* A text that changes whenever any authority does. */
char *outside_stamp(struct store *store, GError **error);

/* As outside_trust_new() takes them. */
json_t *outside_trust_rows(struct store *store, GError **error);
