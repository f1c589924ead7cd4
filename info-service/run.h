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
    int64_t reservation; /* that it names, or 0 */
    uint64_t stalled_at; /* sites that showed room and did not start it: bit id % 63 of each */
    int64_t parked_at;   /* the site in whose own queue it waits, or 0 */
    bool lingers;        /* there, while its user has other jobs for room elsewhere */
    int64_t ready_at;    /* since when the scheduler can know of it, if not from the first; or 0 */
    bool fence;          /* more of its array may wait unseen, so its start ends the cycle */
    uint32_t inputs[INPUTS_PER_JOB]; /* their keys, and then zeros */
};

/* What a job takes of one node. */
struct share {
    size_t node;
    struct resources taken;
};

enum run_state {
    RUN_PARKED,   /* it waits in the site's own queue, and is charged only if it fits */
    RUN_RECALLED, /* the same, and told to come back */
    RUN_STARTING, /* not yet known to run */
    RUN_RUNNING,
    RUN_LEAVING,   /* told to end */
    RUN_SUSPENDED, /* or told to be. Its CPUs stay charged, and only a higher tier can use them */
};

/* A live attempt that has not exited. */
struct run {
    struct job_facts job;
    enum run_state state;
    bool needs_victims; /* it is starting, and the free room does not hold it */
    bool stopping;      /* told to be suspended, so the counters may or may not show its CPUs */
    bool prepaid;       /* it is in a reservation, whose owner is charged for the room */
    int64_t started_at; /* 0: not yet */
    int64_t until;
    GArray *shares;          /* of struct share */
    struct resources size;   /* what it is charged for; at first the sum of its shares */
    struct request *request; /* counted; NULL unless it is parked, or has counters or licences */
};

/* The usage of a user's ended jobs under one account: what must outlive the scheduler. */
struct past_usage {
    int64_t user;
    int64_t account;
    double usage; /* as of `at` */
    int64_t at;
    double typical_s; /* how long the user's jobs really run; 0 if unknown */
};

enum use_kind {
    USE_LOCAL,    /* the site's own work, which its counters include */
    USE_RESERVED, /* a reservation of the site's */
    USE_BOOKED,   /* a part of one of Gridspan's */
    USE_HELD,     /* for a blocked job, during one cycle */
};

struct use {
    enum use_kind kind;
    struct share share;
    int64_t from; /* not for USE_LOCAL */
    int64_t until;
    struct job_id job;       /* for USE_HELD */
    const struct part *part; /* for USE_BOOKED */
    bool leads;              /* it is the first use of a hold, and stands for the job */
    GArray *counters;        /* that such a job needs, or NULL. Counted by the site */
};

enum decision_kind {
    DECIDE_START,
    DECIDE_EVICT,
    DECIDE_SUSPEND,
    DECIDE_RESUME,
    DECIDE_RECALL,
};

enum recall_cause { RECALL_FOR_ROOM, RECALL_OUTRANKED, RECALL_UNWELCOME };

/* The victims of a start follow it at once. */
struct decision {
    enum decision_kind kind;
    struct job_facts job;
    int64_t site;
    struct resources size;
    int64_t at;       /* when it should take effect */
    bool preempts;    /* a start that depends on runs giving way */
    bool firm;        /* they must, even if it starts beside them: the free room is reserved */
    const char *part; /* the token of the one that it starts in, until the sites change; or NULL */
    bool parks;       /* a start that is to wait in the site's queue */
    bool licensed;    /* a start that takes licences */
    enum recall_cause cause;
};

/* Takes `shares`. */
struct run *run_new(const struct job_facts *job, enum run_state state, int64_t started_at,
                    int64_t until, GArray *shares);
void run_free(struct run *run);
struct run *run_copy(const struct run *run);

/* Has it keep a copy of the request, if it needs one. */
void run_remember(struct run *run, const struct request *request);

bool run_waits(const struct run *run);

/* `sign` is 1 or -1. Inline, like the next, since they run for every node of a fit. */
static inline void resources_add(struct resources *sum, struct resources more, int sign)
{
    sum->cpus += sign * more.cpus;
    sum->memory_mib += sign * more.memory_mib;
    sum->gpus += sign * more.gpus;
}

static inline bool resources_hold(struct resources room, struct resources need)
{
    return need.cpus <= room.cpus && need.memory_mib <= room.memory_mib && need.gpus <= room.gpus;
}

struct resources resources_least(struct resources a, struct resources b);
struct resources resources_most(struct resources a, struct resources b);

/* From the fields cpus, memory_mib and gpus. */
struct resources resources_from_json(const json_t *json);
