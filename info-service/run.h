/* What takes room on a site's nodes, now or later: Gridspan's runs, and everything else. */
#pragma once

#include "common/counters.h"
#include "common/job.h"
#include "common/request.h"
#include "common/units.h"

/* The end of what has no time limit. */
#define TIME_UNKNOWN TIME_MAX

/* What scheduling knows of a job, whether it waits or runs. */
struct job_facts {
    struct job_id id;
    int64_t user;
    int64_t account;
    int64_t queue;
    int64_t revision; /* of its row, which guards a decision about it */
    int64_t queued_at;
    int priority;
    int preemptions;
    bool may_requeue;
};

/* What a job takes of one node. */
struct share {
    size_t node;
    struct resources taken;
};

enum run_state {
    RUN_STARTING, /* not yet known to run */
    RUN_RUNNING,
    RUN_LEAVING,   /* told to end */
    RUN_SUSPENDED, /* or told to be. Its CPUs stay charged, and only a higher tier can use them */
};

/* A live attempt that has not exited. */
struct run {
    struct job_facts job;
    enum run_state state;
    int64_t started_at; /* 0: not yet */
    int64_t until;
    GArray *shares; /* of struct share */
};

enum use_kind {
    USE_LOCAL,    /* the site's own work, which its counters include */
    USE_RESERVED, /* a reservation of the site's */
    USE_HELD,     /* for a blocked job, during one cycle */
};

struct use {
    enum use_kind kind;
    struct share share;
    int64_t from; /* not for USE_LOCAL */
    int64_t until;
    struct job_id job; /* for USE_HELD */
};

/* Takes `shares`. */
struct run *run_new(const struct job_facts *job, enum run_state state, int64_t started_at,
                    int64_t until, GArray *shares);
void run_free(struct run *run);
struct resources run_size(const struct run *run);

/* `sign` is 1 or -1. */
void resources_add(struct resources *sum, struct resources more, int sign);
