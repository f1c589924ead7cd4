/* What people do to jobs: their own, or for operators anyone's. */
#pragma once

#include "common/member.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/queues.h"

/* Acts on each of `ids`, an array of struct job_id, that allows it. The others are taken out of
 * `ids` and returned as a list of {"id", "error"}. */
json_t *jobs_act(struct store *store, const struct member *actor, enum action action, GArray *ids,
                 GError **error);

/* What is NULL stays as it is. */
struct job_change {
    const char *name;
    const int *priority;
    const struct request *request;
    const struct terms *queue; /* from these terms */
    const struct terms *account;
};

bool job_modify(struct store *store, const struct member *actor, struct job_id id,
                const struct job_change *change, GError **error);
bool job_signal(struct store *store, const struct member *actor, struct job_id id, int signal,
                GError **error);
