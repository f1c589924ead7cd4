/* Whose turn it is in a cycle: a tournament of the groups, in the shape of the share tree. A start
 * changes only the standings on its user's path, so only that path is played again. */
#pragma once

#include "metasched/engine/queue.h"

struct turns;

/* `order` compares two struct gs_job. Within a lane and a reservation, priority comes before it. */
struct turns *turns_new(GCompareDataFunc order, void *context);
void turns_free(struct turns *turns);

/* Lines up the groups of all `lanes`, which show their first jobs. */
void turns_begin(struct turns *turns, const GPtrArray *lanes);

/* NULL if no group is left. */
struct group *turns_first(const struct turns *turns);
size_t turns_left(const struct turns *turns);

/* The first group leaves the cycle. */
void turns_pass(struct turns *turns);

/* The first group stays, and shows its next job. */
void turns_replay(struct turns *turns);

/* A lane leaves the cycle if `leaves`, which gets the context of `order`, is true of all its
 * groups. Single groups stay, since each keeps those behind it in its lane waiting until its turn.
 */
void turns_drop(struct turns *turns, bool (*leaves)(struct group *group, void *context));
