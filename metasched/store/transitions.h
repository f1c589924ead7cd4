/* A job's standing in memory, and the one table by which it changes. No SQL. */
#pragma once

#include "common/protocol.h"
#include "metasched/store/tally.h"

enum job_event {
    EVENT_DISPATCHED,
    EVENT_STARTED,
    EVENT_RETURNED, /* its attempt never started */
    EVENT_REQUEUED,
    EVENT_RETRIED,
    EVENT_PREEMPTED,
    EVENT_MIGRATED, /* it has left its site, to go on at another */
    EVENT_SUSPENDED,
    EVENT_RESUMED,
    EVENT_HELD,
    EVENT_RELEASED,
    EVENT_COMPLETED,
    EVENT_FAILED,
    EVENT_STARVED, /* it cannot be given its parents' files */
    EVENT_TIMED_OUT,
    EVENT_CANCELLED,
    EVENT_FOUND,      /* at a site, after a restore */
    EVENT_RAN_UNSEEN, /* and ended there */
    /* These leave the state as it is. */
    EVENT_MODIFIED,
    EVENT_SIGNALLED,
    EVENT_HOLD_ASKED,
    EVENT_HOLD_DROPPED,
    EVENT_REQUEUE_ASKED,
    EVENT_CANCEL_ASKED,
    EVENT_PREEMPT_ASKED,
    EVENT_MIGRATE_ASKED,
    EVENT_SUSPEND_ASKED,
    EVENT_RESUME_ASKED,
    EVENT_PARKED,
    EVENT_RECALLED,
    EVENT_VACATE_ASKED,
    EVENT_CLEARED, /* its dependencies are met */
    EVENT_BLOCKED, /* and no longer */
    EVENT_COUNT
};

/* What is wanted once the live attempt has ended. No report can change it. */
enum wish {
    WISH_NONE,
    WISH_HOLD,
    WISH_REQUEUE,
    WISH_CANCEL,
    WISH_PREEMPT,
    WISH_EXPIRE,    /* its reservation's window has ended */
    WISH_UNRESERVE, /* or was deleted */
    WISH_MIGRATE,
};
extern const char *const wish_names[];

/* What stands between a waiting job and the scheduler, which knows only of open ones. */
enum gate {
    GATE_OPEN,
    GATE_TURN, /* an element that its array has yet to show */
    GATE_PARENTS,
};
extern const char *const gate_names[];

struct happening {
    enum job_event event;
    enum job_state state; /* afterwards */
    char *detail;
};

struct record {
    struct job_id id;
    int64_t user;
    struct request request;
    bool may_requeue;
    int retries;
    unsigned occasions; /* that its user is to be told of; see notify.h */
    bool has_parents;
    bool takes_files; /* from one of them */
    bool is_summary;  /* an array's own row, which follows its elements and is never saved */
    int64_t weight;   /* how many elements it stands for */
    int64_t revision;

    enum job_state stored_state;
    enum job_state state;
    enum wish wish;
    char *reason;
    int attempts;
    int restarts;
    int retried;
    int preemptions;
    bool renewed;       /* a person has just queued it again, so its age starts anew */
    int withdrawals;    /* in a row, that the centre did not order */
    json_t *refused_by; /* names of sites */

    enum gate stored_gate;
    enum gate gate;
    int64_t cause; /* the parent that it waits for, or was cancelled for; or 0 */
    char *inputs;  /* its own and its parents' files as one set; or NULL */
    struct stored_checkpoint checkpoint; /* the one that it would resume from */
    int checkpoint_attempt;
    bool touched; /* one of these has changed, without an event */

    bool makes_checkpoints;
    json_t *course; /* fields that replace those of its request, until it next starts */

    /* The attempt that gave the job its state. The token is empty if there is none. */
    char token[TOKEN_LENGTH + 1];
    int64_t site;
    bool sent;
    enum phase phase;
    enum order_want want;
    bool suspend;
    bool reordered;  /* `want`, `suspend` or the grace has changed */
    bool regraced;   /* the grace has */
    int64_t grace_s; /* if so; 0: the gateway's own */

    GArray *happenings; /* not stored yet */
};

struct record *record_new(struct job_id id, enum job_state state);
void record_free(struct record *record);
DEFINE_OWNED(record, record_free)

/* Its gate once its dependencies are met. */
enum gate record_ready_gate(const struct record *record);

const char *event_name(enum job_event event);
bool event_is_legal(enum job_event event, enum job_state from);

/* Changes the state if the table allows it, and notes the event. `detail` may be NULL, and becomes
 * the job's reason where the event says why the job is as it is. */
bool record_apply(struct record *record, enum job_event event, const char *detail, GError **error);

/* Adds to a job's request the sites that have refused it, a JSON array of names. */
void request_exclude(struct request *request, const json_t *refused_by);
