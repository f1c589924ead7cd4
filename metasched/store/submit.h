/* Accepting jobs. */
#pragma once

#include "common/member.h"
#include "common/spec.h"
#include "metasched/store/store.h"

/* Stores all of `specs`, an array of struct spec with names, queues, times and distinct keys, or
 * none. Returns {"id", "repeated"} for each, after the commit. */
json_t *jobs_submit(struct store *store, const struct member *user, const GPtrArray *specs,
                    GError **error);

/* An object whose fields are those of the specs' keys that the user has given before. */
json_t *jobs_known_keys(struct store *store, const struct member *user, const GPtrArray *specs,
                        GError **error);
