/* The booking desk: what to do next about a reservation. It records an intent, has each site hold
 * its part, and then confirms or undoes all of them. Each step follows from the stored reservation
 * alone, so any process may die between two. No I/O and no clock. */
#pragma once

#include "metasched/engine/engine.h"

struct desk_outcome {
    int64_t next_visit; /* 0: only when there is news of it */
    bool charged;
    struct past_usage usage; /* the owner's, if so */
};

/* Takes one step at the engine's time, changing the reservation. New parts have no token yet.
 * Before the next step, the engine must be given the sites of all parts that are `changed`. */
struct desk_outcome desk_step(struct engine *engine, struct reservation *reservation);

/* Finds the reservations that sites' news have harmed or restored. */
void desk_survey(struct engine *engine, void (*found)(int64_t reservation, void *context),
                 void *context);
