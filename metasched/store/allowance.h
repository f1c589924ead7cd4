/* A user's limits, and what the user has at the centre. */
#pragma once

#include "common/member.h"
#include "common/tunables.h"
#include "metasched/store/store.h"

struct allowance {
    struct member user;
    struct user_limits limits; /* their own, or else the federation's */
    int64_t waiting_jobs;
    int64_t stored_bytes;
};

/* `settings` may be NULL, and are then read. */
bool allowance_load(struct store *store, const struct member *user, const struct tunables *settings,
                    struct allowance *allowance, GError **error);

/* In the form of the API. */
json_t *allowance_to_json(const struct allowance *allowance);

/* Fail with ERR_OVER_LIMIT if that much more would pass the limit. */
bool allowance_check_jobs(const struct allowance *allowance, int64_t more, GError **error);
bool allowance_check_bytes(const struct allowance *allowance, int64_t more, GError **error);

/* The ids, by name, of the users whose jobs wait because their results have passed the limit. */
json_t *full_users_load(struct store *store, GError **error);

/* The rest is for the store's own use. */

/* The end of a query's list of columns, for allowance_from_row(). */
#define ALLOWANCE_OF(user)                                                                         \
    " max_waiting_jobs, max_storage_mib, max_connections, max_request_rate, totals.*"              \
    " FROM members, (SELECT sum(waiting_jobs)::bigint AS waiting_jobs,"                            \
    "  sum(stored_bytes)::bigint AS stored_bytes"                                                  \
    "  FROM user_totals WHERE user_id = " user ") totals WHERE id = " user

/* Sets all but its user. */
void allowance_from_row(const json_t *row, struct user_limits usual, struct allowance *allowance);

/* Whether there is room for `more` jobs even if a whole batch commits meanwhile. */
bool allowance_is_ample(const struct allowance *allowance, int64_t more);

/* The last step of a transaction that has made `added` jobs wait. Unless the room is ample, such
 * transactions commit in turn, and each counts again. */
bool allowance_confirm_jobs(struct store *store, const struct allowance *before, int64_t added,
                            GError **error);

/* Sets the user's own limits. In `change`, 0 unsets one and a negative number leaves it. */
bool allowance_set(struct store *store, int64_t user, const struct user_limits *change,
                   GError **error);

/* Brings those users up to date, and tells the scheduler. In a transaction of housekeeping.c. */
bool full_users_update(struct store *store, const struct tunables *settings, GError **error);

/* The users for whom that changes something, with user.max_storage in `mib`. For its first minute
 * one stays full until a tenth is free, since the scheduler reads everything again at each change.
 * Not for longer: the inputs of the jobs that wait may take more than the other nine. */
#define FULLNESS_DUE(mib)                                                                          \
    " FROM (SELECT user_id, sum(stored_bytes) AS bytes FROM user_totals GROUP BY user_id) stored"  \
    " JOIN members m ON m.id = user_id WHERE (storage_full_since IS NOT NULL) <> (bytes >"         \
    " 1048576.0 * coalesce(max_storage_mib, " mib "::bigint)"                                      \
    " * CASE WHEN storage_full_since > now() - interval '1min' THEN 0.9 ELSE 1 END)"

/* Sums up the totals that ended connections have left. One caller at a time. */
bool totals_fold(struct store *store, GError **error);

/* A statement that adds to the totals. `rows` is a query for a user, jobs and bytes. */
#define ADD_TO_TOTALS(rows)                                                                        \
    "INSERT INTO user_totals AS t SELECT who, pg_backend_pid(), sum(jobs), sum(bytes)"             \
    " FROM (" rows ") change(who, jobs, bytes) GROUP BY who" OR_ADD_TO_ROW
#define OR_ADD_TO_ROW                                                                              \
    " ON CONFLICT (user_id, backend) DO UPDATE"                                                    \
    " SET waiting_jobs = t.waiting_jobs + excluded.waiting_jobs,"                                  \
    " stored_bytes = t.stored_bytes + excluded.stored_bytes"

/* Sites have no totals: what they upload is counted for the job's user, once it is reported. */
#define IS_USER(member) "(SELECT kind = 'user' FROM members WHERE id = " member ")"
