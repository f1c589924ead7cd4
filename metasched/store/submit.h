/* Accepting jobs. */
#pragma once

#include "common/member.h"
#include "common/spec.h"
#include "metasched/store/allowance.h"
#include "metasched/store/parents.h"

/* Stores all of `specs`, an array of struct spec with names, queues, times and distinct keys, or
 * none. Returns {"id", "repeated"} for each, after the commit. `parentage` is NULL if none of
 * them has a parent. */
json_t *jobs_submit(struct store *store, const struct allowance *allowance, const GPtrArray *specs,
                    const struct parentage *parentage, GError **error);

/* An object whose fields are those of the specs' keys that the user has given before. */
json_t *jobs_known_keys(struct store *store, const struct member *user, const GPtrArray *specs,
                        GError **error);

/* For the store's own use, in a transaction: stores a spec's JSON under an id that is not in use.
 */
bool job_insert_as(struct store *store, const struct member *user, int64_t id, json_t *spec,
                   GError **error);
