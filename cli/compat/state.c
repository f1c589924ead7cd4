/* From the federation's states and outcomes to Slurm's. */
#include "cli/compat/state.h"

#include "cli/compat/tool.h"
#include "cli/query.h"

static const struct {
    const char *name;
    const char *code;
} known[] = {
    [STATE_PENDING] = {"PENDING", "PD"},
    [STATE_RUNNING] = {"RUNNING", "R"},
    [STATE_SUSPENDED] = {"SUSPENDED", "S"},
    [STATE_COMPLETED] = {"COMPLETED", "CD"},
    [STATE_CANCELLED] = {"CANCELLED", "CA"},
    [STATE_FAILED] = {"FAILED", "F"},
    [STATE_TIMEOUT] = {"TIMEOUT", "TO"},
    [STATE_NODE_FAIL] = {"NODE_FAIL", "NF"},
    [STATE_PREEMPTED] = {"PREEMPTED", "PR"},
    [STATE_OUT_OF_MEMORY] = {"OUT_OF_MEMORY", "OOM"},
    {"BOOT_FAIL", "BF"},
    {"COMPLETING", "CG"},
    {"CONFIGURING", "CF"},
    {"DEADLINE", "DL"},
    {"REQUEUED", "RQ"},
    {"REQUEUE_FED", "RF"},
    {"REQUEUE_HOLD", "RH"},
    {"RESIZING", "RS"},
    {"RESV_DEL_HOLD", "RD"},
    {"REVOKED", "RV"},
    {"SIGNALING", "SI"},
    {"SPECIAL_EXIT", "SE"},
    {"STAGE_OUT", "SO"},
    {"STOPPED", "ST"},
};

/* A dispatched job can wait for long in its site's queue. */
static const enum slurm_state by_job_state[] = {
    [JOB_PENDING] = STATE_PENDING,     [JOB_HELD] = STATE_PENDING,
    [JOB_DISPATCHED] = STATE_PENDING,  [JOB_RUNNING] = STATE_RUNNING,
    [JOB_SUSPENDED] = STATE_SUSPENDED, [JOB_COMPLETED] = STATE_COMPLETED,
    [JOB_FAILED] = STATE_FAILED,       [JOB_TIMEOUT] = STATE_TIMEOUT,
    [JOB_CANCELLED] = STATE_CANCELLED,
};

enum slurm_state state_of(const json_t *job)
{
    const char *outcome = json_get_text(job, "outcome");
    const enum slurm_state state = by_job_state[job_state_of(job)];

    if (state != STATE_FAILED || !outcome)
        return state;
    switch (enum_from_name(outcome_names, outcome)) {
    case OUTCOME_OUT_OF_MEMORY:
        return STATE_OUT_OF_MEMORY;
    case OUTCOME_LOST:
        return STATE_NODE_FAIL;
    case OUTCOME_EVICTED:
    case OUTCOME_CANCELLED:
        return STATE_PREEMPTED;
    default:
        return STATE_FAILED;
    }
}

const char *state_name(enum slurm_state state)
{
    return known[state].name;
}

const char *state_code(enum slurm_state state)
{
    return known[state].code;
}

static unsigned states_named(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_ascii_strcasecmp(word, known[i].name) == 0 ||
            g_ascii_strcasecmp(word, known[i].code) == 0)
            return 1U << i;
    return g_ascii_strcasecmp(word, "all") == 0 ? STATES_ALL : 0;
}

char *states_parse(const char *list, unsigned *states)
{
    g_auto(GStrv) words = tool_split(list);

    *states = 0;
    for (char **word = words; *word; word++) {
        if (!states_named(*word))
            return g_strdup(*word);
        *states |= states_named(*word) & STATES_ALL;
    }
    return NULL;
}

unsigned states_in_federation(unsigned states)
{
    unsigned found = 0;

    if (states & (1U << STATE_NODE_FAIL | 1U << STATE_PREEMPTED | 1U << STATE_OUT_OF_MEMORY))
        states |= 1U << STATE_FAILED;
    for (size_t i = 0; i < G_N_ELEMENTS(by_job_state); i++)
        if (states & 1U << by_job_state[i])
            found |= 1U << i;
    return found;
}

static bool at_array_limit(const json_t *job)
{
    const json_t *array = json_object_get(job, "array");
    const json_t *counts = json_object_get(array, "counts");
    const int64_t active = json_get_int(counts, job_state_names[JOB_DISPATCHED]) +
                           json_get_int(counts, job_state_names[JOB_RUNNING]) +
                           json_get_int(counts, job_state_names[JOB_SUSPENDED]);

    return json_get_int(array, "limit") && active >= json_get_int(array, "limit");
}

bool dependency_is_met(const json_t *dependency)
{
    return g_strcmp0(json_get_text(dependency, "standing"), "met") == 0;
}

static bool awaits_parent(const json_t *job)
{
    const json_t *dependency;
    size_t index;

    json_array_foreach (json_object_get(job, "dependencies"), index, dependency) {
        if (!dependency_is_met(dependency))
            return true;
    }
    return false;
}

static const char *reason_to_wait(const json_t *job)
{
    if (job_state_of(job) == JOB_HELD)
        return "JobHeldUser";
    if (job_state_of(job) == JOB_DISPATCHED)
        return "Resources";
    if (awaits_parent(job))
        return "Dependency";
    return at_array_limit(job) ? "JobArrayTaskLimit" : "Priority";
}

const char *state_reason(const json_t *job)
{
    switch (state_of(job)) {
    case STATE_PENDING:
        return reason_to_wait(job);
    case STATE_FAILED:
        return json_get_int(job, "exit_code") ? "NonZeroExitCode" : "JobLaunchFailure";
    case STATE_TIMEOUT:
        return "TimeLimit";
    case STATE_NODE_FAIL:
        return "NodeDown";
    case STATE_OUT_OF_MEMORY:
        return "OutOfMemory";
    default:
        return "None";
    }
}
