/* The federation's licences during a cycle: what live attempts have, and what is kept for blocked
 * jobs. No policy can overdraw one, since the cycle and its verbs ask here first. */
#pragma once

#include "metasched/engine/queue.h"

struct engine;
struct lending;
struct seat;

struct lending *lending_new(const struct charter *charter);
void lending_free(struct lending *lending);

/* For a forecast: the starts that jobs hold. */
void lending_copy_promises(struct lending *to, const struct lending *from);

/* Counts anew, from the sites' runs. */
void lending_begin_cycle(struct engine *engine);

/* Whether the group's licences may be used at the seat's site. `why` may be NULL, also below. */
bool lending_allows_site(const struct engine *engine, const struct group *group,
                         const struct seat *seat, struct gs_reason *why);

/* Whether its first job could have them from now until its time limit. */
bool lending_admits(const struct engine *engine, const struct group *group, struct gs_reason *why);

/* The first such time from `from` on, or 0 if none is known. */
int64_t lending_earliest(const struct engine *engine, const struct group *group, int64_t from);

/* These are about the visited group. */

/* It lacks its licences, but they will be back by the start that it held in the last cycle. */
bool lending_keeps_promise(const struct engine *engine);
void lending_charge(struct engine *engine, int64_t until);

/* It holds CPUs from `start`. */
void lending_hold(struct engine *engine, int64_t start);

/* It lacks its licences and holds no CPUs. The first such job of a licence has it kept. */
void lending_queue(struct engine *engine);
