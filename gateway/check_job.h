/* The probe job of `grid-gateway check`, which needs no running gateway. Blocks. */
#pragma once

#include "gateway/attempt.h"
#include "gateway/config.h"

struct check_job {
    /* For the caller to fill in. */
    const struct config *config;
    struct manager *manager;
    const struct spool *spool;
    const struct capacity *capacity;

    struct attempt *attempt;
    int64_t submitted_at; /* by this machine's clock, like the next */
    int64_t seen_running_at;
    char *log; /* what manager and runner said; or NULL */
};

/* `command` is as for probe_order(). Call check_job_end() afterwards, also on failure. */
bool check_job_submit(struct check_job *job, char *const *command, GError **error);

/* Waits until its status has that phase or a later one. It is ERR_TIMED_OUT if it has not started
 * after `patience_s`, or on SIGINT or SIGTERM. */
bool check_job_await(struct check_job *job, enum phase phase, int64_t patience_s, GError **error);

/* Leaves nothing of it at the manager or in the spool. */
void check_job_end(struct check_job *job);
