/* What a policy may decide. A cycle has four phases, and a policy may join any of them: every
 * hook is optional. Hooks do no I/O and read no clock. */
#pragma once

#include "common/job.h"
#include "info-service/fit.h"

struct waiting_job {
    struct job_id id;
    int64_t user;
    int priority;     /* among its user's jobs */
    int64_t revision; /* of its row, which guards a decision about it */
    const struct request *request;
};

struct policy {
    const char *name;
    void *state; /* given to every hook */

    /* Compares two users' next jobs: negative if `a` goes first, 0 to ask the next policy. */
    int (*order)(void *state, const struct waiting_job *a, const struct waiting_job *b);

    /* Whether the job may start at a site that has room. The answer stands for its whole group. */
    bool (*filter)(void *state, const struct waiting_job *job, const struct site *site);

    /* The policies' scores are added, and the highest sum wins. */
    double (*rank)(void *state, const struct waiting_job *job, const struct site *site);

    /* Called once in a cycle for the first job of a group that no site takes. */
    void (*make_room)(void *state, const struct waiting_job *job);

    /* Called at once for each decision, so that it is charged within its cycle. */
    void (*charge)(void *state, const struct waiting_job *job, const struct site *site);
};
