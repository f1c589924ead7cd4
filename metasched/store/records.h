/* Locking, reading and saving jobs' records inside a transaction. Private to the store. */
#pragma once

#include "metasched/store/store.h"
#include "metasched/store/transitions.h"

/* A job's row -1 is the lock of all its rows. A transaction takes all that it needs at once.
 * `numbers` is a JSON list of numbers, and `rows` one of job_id and element. */
bool jobs_lock(struct store *store, const json_t *numbers, GError **error);
bool jobs_lock_rows(struct store *store, const json_t *rows, GError **error);

/* The same as a query. `numbers` is a column job_id, and where it is from. Read in a later
 * statement: one that waits for a lock keeps its old view of joins. */
#define LOCK_EACH_OF(numbers)                                                                      \
    "SELECT FROM (SELECT DISTINCT " numbers " ORDER BY 1) given, LATERAL (SELECT FROM elements e"  \
    " WHERE (e.job_id, e.element) = (given.job_id, -1) FOR NO KEY UPDATE OFFSET 0) locked"

/* Those of the locked `rows` that exist, as an array of struct record, by id. */
GPtrArray *records_read(struct store *store, const json_t *rows, GError **error);

/* Locks the jobs of `ids`, an array of struct job_id, and returns those that exist as an array of
 * struct record, by id. */
GPtrArray *records_lock(struct store *store, const GArray *ids, GError **error);

/* The same for rows with job_id and element. */
GPtrArray *records_lock_rows(struct store *store, const json_t *rows, GError **error);

/* NULL if it is not among them. */
struct record *records_find(const GPtrArray *records, struct job_id id);

/* Writes the changed records with their events and orders, and their arrays' counts. `actor` is the
 * user or site that caused them, or NULL for the centre. */
bool records_save(struct store *store, const GPtrArray *records, const char *actor, GError **error);
