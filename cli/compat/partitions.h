/* The federation as Slurm would see it: each queue is a partition with the nodes of its sites. */
#pragma once

#include "cli/client.h"

/* The queues, or those of a comma list. Each has "nodes": those of its sites (or of the comma list
 * `sites`), with their "site" and "slurm_state", which is a position in node_states. */
json_t *partitions_load(struct client *client, const char *names, const char *sites,
                        GError **error);

enum node_standing {
    STANDING_DOWN,
    STANDING_DRAINING,
    STANDING_DRAINED,
    STANDING_RESERVED,
    STANDING_MIXED,
    STANDING_ALLOCATED,
    STANDING_IDLE,
    STANDING_COUNT
};

struct node_words {
    const char *brief;
    const char *whole;
};
extern const struct node_words node_states[STANDING_COUNT];

/* Such as "n[1-2],desk", of a list of nodes. Sites may have the same names, and are not joined. */
char *partitions_node_list(const json_t *nodes);

int64_t partitions_sum(const json_t *nodes, const char *field);
