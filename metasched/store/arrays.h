/* An array's own row and its counts, and giving rows to its elements. Private to the store.
 * Each function needs the lock of the jobs that it is given. */
#pragma once

#include "metasched/store/store.h"
#include "metasched/store/transitions.h"

/* Gives a row, and the history so far, to each element among `ids` that lacks one. `ids` is a JSON
 * list of job_id and element; those that do not exist are passed over. */
bool elements_provide(struct store *store, const json_t *ids, GError **error);

/* Brings counts and states of arrays in line with `records`, which are by id and being saved. */
bool arrays_recount(struct store *store, const GPtrArray *records, json_t *notices, GError **error);

/* Adds to the history of an array as a whole. */
bool array_note(struct store *store, int64_t array, const char *event, const char *actor,
                const char *detail, GError **error);
