/* Accepting jobs. */
#pragma once

#include "common/member.h"
#include "common/spec.h"
#include "metasched/store/allowance.h"
#include "metasched/store/parents.h"

/* A job that has been checked. One that is known to be a repeat needs only its spec. */
struct submission {
    const struct spec *spec; /* with a name and a time */
    int64_t queue_id;
    int64_t account_id; /* or 0 */
};

/* In their queue, account and request. */
bool submissions_alike(const struct submission *a, const struct submission *b);

/* Stores all of `jobs`, an array of struct submission with distinct keys, or none. Returns {"id",
 * "repeated"} for each, after the commit. `parentage` is NULL if none of them has a parent. */
json_t *jobs_submit(struct store *store, const struct allowance *allowance, const GArray *jobs,
                    const struct parentage *parentage, GError **error);

/* An object whose fields are those of the specs' keys that the user has given before. */
json_t *jobs_known_keys(struct store *store, const struct member *user, const GPtrArray *specs,
                        GError **error);

/* For the store's own use, in a transaction: stores a job under an id that is not in use. Unless
 * `indices` is NULL, it is an array of those, which need not be within the limits of a submit. */
bool job_insert_as(struct store *store, const struct member *user, int64_t id,
                   const struct submission *job, const char *indices, GError **error);
