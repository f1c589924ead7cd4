/* Writing to the outbox, in the transaction of the change. Private to the store. */
#pragma once

#include "metasched/store/store.h"
#include "metasched/store/transitions.h"

/* These add to `notices`, a JSON array, what the job has asked to have told. An array is told of
 * as a whole, so an element's record adds nothing. */
void notices_of_record(json_t *notices, const struct record *record);
void notice_start(json_t *notices, int64_t job, unsigned occasions);
void notice_end(json_t *notices, int64_t job, unsigned occasions, enum job_state state,
                const char *reason);

/* Once the jobs' rows are written. If there are none, it runs no statement. */
bool notices_save(struct store *store, const json_t *notices, GError **error);

/* Likewise for a reservation's new `events`, which are {"event", "detail"}. */
bool notices_of_reservation(struct store *store, int64_t id, int64_t owner, const json_t *events,
                            GError **error);
