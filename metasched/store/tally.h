/* What follows from the numbers of an array's elements in each state. No SQL. */
#pragma once

#include "common/job.h"
#include "common/json.h"

/* Beside its own row, NO_ELEMENT, an array has one for all the elements that have none yet. */
enum { REST_OF_ARRAY = -2 };

struct tally {
    int64_t count[JOB_CANCELLED + 1];
};

/* As {STATE: N}, without the states that have none. */
struct tally tally_from_json(const json_t *counts);
json_t *tally_to_json(const struct tally *tally);

/* A set of states has a bit for each enum job_state, here and below. */
#define IN_STATE(state) (1U << JOB_##state)
#define STATES_WAITING (IN_STATE(PENDING) | IN_STATE(HELD))
#define STATES_STARTED (IN_STATE(RUNNING) | IN_STATE(SUSPENDED))
#define STATES_AT_SITE (IN_STATE(DISPATCHED) | STATES_STARTED)
#define STATES_FINAL                                                                               \
    (IN_STATE(COMPLETED) | IN_STATE(FAILED) | IN_STATE(TIMEOUT) | IN_STATE(CANCELLED))

json_t *states_to_json(unsigned states);
int64_t tally_among(const struct tally *tally, unsigned states);
int64_t tally_between(const struct tally *tally, enum job_state first, enum job_state last);

/* Final only when all elements are, and completed only if all have completed. */
enum job_state tally_state(const struct tally *tally);

/* All that a dependency asks about its parent. The migration's standing() reads these bits. */
enum progress {
    PROGRESS_STARTED = 1,  /* every element has started or finished */
    PROGRESS_FINISHED = 2, /* every one has finished */
    PROGRESS_FLAWED = 4,   /* some have finished without completing */
};
unsigned tally_progress(const struct tally *tally);
unsigned state_progress(enum job_state state);

/* An array's pending elements are shown to the scheduler a few at a time. */
struct supply {
    int64_t limit; /* 0: none */
    int64_t at_sites;
    int64_t open; /* shown already */
    bool fenced;  /* one of those stops a cycle */
};

struct top_up {
    int64_t count; /* more to show, which never passes the limit */
    bool fence;    /* the limit would allow yet more */
};
struct top_up supply_top_up(struct supply supply);
