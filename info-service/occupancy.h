/* Working out whose a site's busy room is, from its nodes' uses and its live attempts. */
#pragma once

#include "info-service/site.h"

struct live_attempt {
    const char *token;
    const char *part; /* the token of the one that it was sent into; or NULL */
    struct job_facts job;
    struct request request;
    struct resources size;
    enum run_state state;
    bool counted;
    bool cpus_freed;    /* it is suspended, and the counters show its CPUs as free */
    int64_t started_at; /* later by the time that it was suspended; 0: not yet */
    int64_t grace_s;    /* for RUN_LEAVING */
};

/* Gives the site its runs, uses and enclaves, and charges what the counters do not include.
 * `attempts` is an array of struct live_attempt, in the order of their dispatch. Takes the uses off
 * the nodes. */
void occupancy_settle(struct site *site, const GArray *attempts, int64_t now);
