/* Slurm's states of a job, and which of them a job of the federation is in. */
#pragma once

#include "common/json.h"

enum slurm_state {
    STATE_PENDING,
    STATE_RUNNING,
    STATE_SUSPENDED,
    STATE_COMPLETED, /* this and those after it are final */
    STATE_CANCELLED,
    STATE_FAILED,
    STATE_TIMEOUT,
    STATE_NODE_FAIL,
    STATE_PREEMPTED,
    STATE_OUT_OF_MEMORY,
    STATE_COUNT
};

/* A set has the bit 1 << state for each. */
enum {
    STATES_UNFINISHED = (1 << STATE_COMPLETED) - 1,
    STATES_ALL = (1 << STATE_COUNT) - 1,
};

enum slurm_state state_of(const json_t *job);
const char *state_name(enum slurm_state state); /* PENDING */
const char *state_code(enum slurm_state state); /* PD */

/* Reads a comma list of names, codes and "all", in any case. Slurm's other states are accepted and
 * match no job. Returns the first word that is none, to be freed, or NULL. */
char *states_parse(const char *list, unsigned *states);

/* The set of enum job_state in which a job can be in one of `states`. */
unsigned states_in_federation(unsigned states);

/* Slurm's word for why a job waits or has ended; "None" if there is nothing to say. */
const char *state_reason(const json_t *job);

bool dependency_is_met(const json_t *dependency);
