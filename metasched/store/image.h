/* A site's nodes and live attempts as they are stored, kept in memory. No SQL. */
#pragma once

#include "info-service/occupancy.h"

struct kept_attempt {
    struct live_attempt live; /* its start is later by the suspensions that are over */
    char token[TOKEN_LENGTH + 1];
    char *part;
    int64_t dispatched_at;
    int64_t suspended_at; /* while it is; or 0 */
    bool exited;
};

void kept_attempt_free(struct kept_attempt *attempt);
DEFINE_OWNED(kept_attempt, kept_attempt_free)

struct image {
    int64_t site;
    GArray *nodes;         /* of struct node, by name and without it */
    GPtrArray *node_names; /* as `nodes`. Sites share it, so it is replaced and never changed */
    GTree *attempts;       /* of struct kept_attempt, in the order of their dispatch */
    GHashTable *by_token;

    /* What has changed in the store since it was read. */
    bool all_nodes_stale;
    bool all_attempts_stale;
    json_t *stale_nodes; /* a set of names, like the next of tokens */
    json_t *stale_attempts;
};

/* Empty, and wholly stale. */
struct image *image_new(int64_t site);
void image_free(struct image *image);

/* Nodes are added in the order of strcmp(), after all were dropped. Both take the node. */
void image_drop_nodes(struct image *image);
void image_add_node(struct image *image, struct node node);

/* False if it has none of that name. */
bool image_replace_node(struct image *image, struct node node);

/* Takes the attempt, which it must not have yet. */
void image_add_attempt(struct image *image, struct kept_attempt *attempt);
void image_drop_attempt(struct image *image, const char *token);

/* Gives a site that has its status and parts its nodes and runs, and charges the ledger. */
void image_furnish(const struct image *image, struct site *site, int64_t now);
