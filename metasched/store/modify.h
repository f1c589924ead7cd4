/* Changing and signalling a job: one's own, or for operators anyone's. */
#pragma once

#include "common/job.h"
#include "common/member.h"
#include "metasched/store/queues.h"

/* What is NULL stays as it is. */
struct job_change {
    const char *name;
    const int *priority;
    const struct request *request;
    const struct terms *queue; /* from these terms */
    const struct terms *account;
    const int *array_limit;
};

/* An array's elements that are at sites keep the request that they were sent with. One element can
 * be given a request and a priority of its own. */
bool job_modify(struct store *store, const struct member *actor, struct job_id id,
                const struct job_change *change, GError **error);

/* For an array, its elements that have started. */
bool job_signal(struct store *store, const struct member *actor, struct job_id id, int signal,
                GError **error);

/* For the store's own use: an array with just the record of a job that the actor can see. */
GPtrArray *job_lock_own(struct store *store, const struct member *actor, struct job_id id,
                        GError **error);
