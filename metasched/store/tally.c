/* Sums of states, and how many elements of an array the scheduler should see. */
#include "metasched/store/tally.h"

/* The window grows with what is at sites, so it doubles from cycle to cycle while there is room. */
enum { WINDOW_MIN = 32, WINDOW_MAX = 2000 };

struct tally tally_from_json(const json_t *counts)
{
    struct tally tally;

    for (enum job_state state = 0; state <= JOB_CANCELLED; state++)
        tally.count[state] = json_get_int(counts, job_state_names[state]);
    return tally;
}

json_t *tally_to_json(const struct tally *tally)
{
    json_t *counts = json_object();

    for (enum job_state state = 0; state <= JOB_CANCELLED; state++)
        if (tally->count[state])
            json_object_set_new(counts, job_state_names[state], json_integer(tally->count[state]));
    return counts;
}

json_t *states_to_json(unsigned states)
{
    json_t *names = json_array();

    for (enum job_state state = 0; state <= JOB_CANCELLED; state++)
        if (states & 1U << state)
            json_array_append_new(names, json_string(job_state_names[state]));
    return names;
}

int64_t tally_among(const struct tally *tally, unsigned states)
{
    int64_t sum = 0;

    for (enum job_state state = 0; state <= JOB_CANCELLED; state++)
        sum += states & 1U << state ? tally->count[state] : 0;
    return sum;
}

int64_t tally_between(const struct tally *tally, enum job_state first, enum job_state last)
{
    return tally_among(tally, (2U << last) - (1U << first));
}

enum job_state tally_state(const struct tally *tally)
{
    static const enum job_state precedence[] = {JOB_RUNNING, JOB_SUSPENDED, JOB_DISPATCHED,
                                                JOB_PENDING, JOB_HELD,      JOB_FAILED,
                                                JOB_TIMEOUT, JOB_CANCELLED};

    for (size_t i = 0; i < G_N_ELEMENTS(precedence); i++)
        if (tally->count[precedence[i]])
            return precedence[i];
    return JOB_COMPLETED;
}

unsigned tally_progress(const struct tally *tally)
{
    return (tally_between(tally, JOB_PENDING, JOB_DISPATCHED) ? 0 : PROGRESS_STARTED) |
           (tally_between(tally, JOB_PENDING, JOB_SUSPENDED) ? 0 : PROGRESS_FINISHED) |
           (tally_between(tally, JOB_FAILED, JOB_CANCELLED) ? PROGRESS_FLAWED : 0);
}

unsigned state_progress(enum job_state state)
{
    struct tally tally = {0};

    tally.count[state] = 1;
    return tally_progress(&tally);
}

struct top_up supply_top_up(struct supply supply)
{
    const int64_t window = CLAMP(supply.at_sites, WINDOW_MIN, WINDOW_MAX);
    const int64_t allowed = supply.limit ? supply.limit - supply.at_sites - supply.open : INT64_MAX;

    /* Large steps keep fences few. */
    if (allowed <= 0 || (supply.fenced && supply.open > window / 2))
        return (struct top_up){0};
    const int64_t count = MIN(allowed, MAX(window - supply.open, WINDOW_MIN / 2));

    return (struct top_up){count, count < allowed};
}
