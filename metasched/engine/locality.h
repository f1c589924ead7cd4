/* Where the visited job's inputs already are: the facts in struct gs_job that policies weigh. */
#pragma once

#include "metasched/engine/queue.h"

struct engine;
struct locality;

struct locality *locality_new(void);
void locality_free(struct locality *locality);

/* For a forecast. */
void locality_copy_clocks(struct locality *to, const struct locality *from);

/* Tells apart jobs whose inputs some site has, if those are slow to move. For all others it is 0,
 * so that they stay in one group. */
uint32_t locality_group_key(const struct engine *engine, const struct job_facts *job);

/* Whether a clock from the last cycle runs for the job. Its visit keeps that going. */
bool locality_has_clock(const struct engine *engine, const struct job_facts *job);

/* Around the visit of a group. */
void locality_begin_visit(struct engine *engine);
void locality_end_visit(struct engine *engine);

void locality_end_cycle(struct engine *engine);
