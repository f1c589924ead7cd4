/* The end of a finished job's files. It expires at once, and lets go of them little by little. Its
 * row, its elements and its attempts stay for accounting. */
#pragma once

#include "common/job.h"
#include "common/member.h"
#include "common/tunables.h"
#include "metasched/store/store.h"

/* Makes those of `ids`, an array of struct job_id, expire that allow it, and takes the others out
 * of `ids`. Returns {"refused": [{"id", "error"}], "changed": how many}. */
json_t *jobs_discard(struct store *store, const struct member *actor, GArray *ids, GError **error);

/* The rest is for the store's own use. */

/* Fails with ERR_EXPIRED if the row has "removed_at", for the job that is its "source". */
bool check_not_expired(const json_t *row, GError **error);

/* Each does one batch, in a transaction of housekeeping.c. */
bool expire_due_jobs(struct store *store, const struct tunables *settings, GError **error);
bool release_expired_files(struct store *store, const struct tunables *settings, GError **error);
bool remove_old_history(struct store *store, const struct tunables *settings, GError **error);
bool remove_reservation_history(struct store *store, const struct tunables *settings,
                                GError **error);

/* Those of the table `remains` that are due, with the seconds that they are kept in `age`. */
#define REMAINS_DUE(stage, age)                                                                    \
    " FROM remains WHERE stage = '" stage "' AND since <= now() - " age " * interval '1s'"
