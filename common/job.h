/* A job's identity and states, and how an attempt can end. */
#pragma once

#include "common/error.h"

#include <stdint.h>

enum { NO_ELEMENT = -1, JOB_ID_SIZE = 32 };

/* "42", or "42_7" for an element of an array. */
struct job_id {
    int64_t number;
    int32_t element;
};

struct job_id_text {
    char text[JOB_ID_SIZE];
};

bool job_id_parse(const char *text, struct job_id *id, GError **error);
struct job_id_text job_id_format(struct job_id id);
int job_id_compare(struct job_id a, struct job_id b);

enum job_state {
    JOB_PENDING,
    JOB_HELD,
    JOB_DISPATCHED,
    JOB_RUNNING,
    JOB_SUSPENDED,
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_TIMEOUT,
    JOB_CANCELLED,
};
extern const char *const job_state_names[];

bool job_state_is_final(enum job_state state);

enum outcome {
    OUTCOME_COMPLETED,     /* exit status 0 */
    OUTCOME_FAILED,        /* another status, a signal, or the command could not be run */
    OUTCOME_TIMEOUT,       /* killed at its time limit */
    OUTCOME_OUT_OF_MEMORY, /* killed at its memory limit */
    OUTCOME_CANCELLED,     /* started, and ended because the centre ordered it */
    OUTCOME_EVICTED,       /* started, and ended by the site's manager or admin */
    OUTCOME_LOST,          /* started, and vanished without a result */
    OUTCOME_WITHDRAWN,     /* never started, and never will */
    OUTCOME_REFUSED,       /* the same, because this site will not run this job */
    OUTCOME_DEFERRED,      /* the same, because of a cap or a quota that will pass */
};
extern const char *const outcome_names[];
