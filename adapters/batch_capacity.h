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

/* The amount of the host in an array of struct booked_node, which gains the host if need be. Valid
 * until the array grows. */
struct resources *batch_share_of(GArray *hosts, const char *name);

/* A reservation of such an array. The caller owns its strings. */
struct site_reservation batch_window(const char *name, int64_t start, int64_t end,
                                     const GArray *hosts);

/* For a manager whose counters leave something out: lowers `free` to what the uses leave. */
void batch_limit_free(struct node *node);
