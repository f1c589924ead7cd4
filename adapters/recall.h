/* What an adapter remembers from one operation to the next, where its manager needs that: the jobs
 * that it has seen, and the room on the nodes. No I/O. Safe from any thread. */
#pragma once

#include "adapters/adapter.h"

struct recall;

struct recall *recall_new(void);
void recall_free(struct recall *recall);
DEFINE_OWNED(recall, recall_free)

/* Jobs */

/* `id` may be NULL. */
void recall_submitted(struct recall *recall, const struct manager *manager,
                      const struct submission *submission, const char *id);

/* Adds those of the jobs that the manager knows. Success proves the others absent. */
typedef bool (*job_lookup)(const struct manager *manager, const GPtrArray *ids, GArray *jobs,
                           GError **error);

/* Completes a listing. Unfinished jobs that it leaves out are looked up by id, if the manager's
 * account was the last to see them. The end of such a one is repeated for some minutes, since any
 * thread's poll may be the one to learn of it. */
bool recall_complete(struct recall *recall, const struct manager *manager, job_lookup look_up,
                     GArray *jobs, GError **error);

/* A new object of ids to tokens, of the jobs in `states` (see IN_STATE). */
json_t *recall_tokens(struct recall *recall, unsigned states);

/* Nodes. Before the first capacity, any job is taken to fit. */

void recall_capacity(struct recall *recall, const struct capacity *capacity);

/* All zero for a node that is not known. */
struct resources recall_node_total(struct recall *recall, const char *name);

/* How many equal nodes to ask for: the fewest that can hold the request, or 0 if its tasks may fall
 * on the nodes in any way. */
int64_t recall_node_count(struct recall *recall, const struct request *request);

/* The first of `partitions` with room for the request now, or else the first that is large enough,
 * or else the first. NULL if there is none. */
const char *recall_partition(struct recall *recall, const struct request *request,
                             char *const *partitions);
