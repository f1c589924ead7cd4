/* Locking, reading and saving jobs' records inside a transaction. Private to the store. */
#pragma once

#include "metasched/store/store.h"
#include "metasched/store/transitions.h"

/* Locks the jobs of `ids`, an array of struct job_id, and returns those that exist as an array of
 * struct record, by id. */
GPtrArray *records_lock(struct store *store, const GArray *ids, GError **error);

/* The same for rows with job_id and element. */
GPtrArray *records_lock_rows(struct store *store, const json_t *rows, GError **error);

/* NULL if it is not among them. */
struct record *records_find(const GPtrArray *records, struct job_id id);

/* Writes the records that have new events, the events, and any changed order. `actor` is the user
 * or site that caused them, or NULL for the centre. */
bool records_save(struct store *store, const GPtrArray *records, const char *actor, GError **error);
