/* Finding the jobs that new jobs name as their parents, and storing the links. */
#pragma once

#include "common/member.h"
#include "common/spec.h"
#include "metasched/store/store.h"

struct parentage;

/* For a batch, an array of struct spec with names. Passes over those whose key is among
 * `known_keys`. Refuses parents that `user` cannot see, with the index of the job at fault. */
struct parentage *parentage_find(struct store *store, const struct member *user,
                                 const GPtrArray *specs, const json_t *known_keys, GError **error);
void parentage_free(struct parentage *parentage);
DEFINE_OWNED(parentage, parentage_free)

bool spec_has_parents(const struct spec *spec);

/* For the store's own use, in the transaction that has stored the batch as `entries`, each with
 * "id" and "repeated". */
bool parentage_save(struct store *store, const struct parentage *parentage, const json_t *entries,
                    GError **error);
