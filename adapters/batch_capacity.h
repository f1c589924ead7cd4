/* Adding up what a batch manager says of its nodes and jobs. No I/O. */
#pragma once

#include "adapters/adapter.h"

/* Divides `use->amount` evenly among the nodes in `names`. `index` is from node_index_new(), and
 * names that it lacks still take their share. */
void batch_spread_use(GHashTable *index, const GPtrArray *names, const struct node_use *use);

/* Whether the CPUs that the suspended job had are free. */
bool batch_has_room(const GArray *nodes, const char *token);

/* The most memory for each CPU with which every CPU of every node can be used. */
int64_t batch_memory_share(const GArray *nodes);

/* Counts a job of the site's own users, if it waits or runs. */
void batch_count_job(struct local_queue *queue, enum local_state state, int64_t cpus);

/* What the request takes of each of `nodes` nodes, where all take the same. */
struct resources batch_node_need(const struct request *request, int64_t nodes);

/* For a manager that tells only totals and jobs: sets `free` from the uses, which it sorts. */
void batch_count_free(struct node *node);

/* Takes the partition's strings, and raises the site's time limit to cover it. */
void batch_add_partition(struct capacity *capacity, const struct partition *partition);
