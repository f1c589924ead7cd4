/* The jobs that were cancelled for another's sake. Private to the store, under reviews_exclude().
 */
#pragma once

#include "metasched/store/store.h"

/* The jobs of `ids`, and all that requeuing them might revive. Both are lists with job_id. */
json_t *dependants_possible(struct store *store, const json_t *ids, GError **error);

/* Those that fell, directly or not, with `requeued`. Both are lists of job_id and element, and this
 * one is by id. `owner` is the user whose jobs alone count, or 0. */
json_t *dependants_of(struct store *store, const json_t *requeued, int64_t owner, GError **error);
