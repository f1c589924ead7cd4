/* What a site says of itself: its nodes, its own queue and its reservations. */
#pragma once

#include "common/inputs.h"
#include "common/offer.h"
#include "common/protocol.h"

enum {
    SITE_MAX_NODES = 100000,
    SITE_MAX_RESERVATIONS = 10000,
    NODE_MAX_NAME = 255,
    NODE_MAX_USES = 10000
};

struct resources {
    int64_t cpus;
    int64_t memory_mib;
    int64_t gpus;
};

/* Only a node that is up takes jobs. All count towards what the site could ever run. */
enum node_state { NODE_UP, NODE_DRAINED, NODE_RESERVED, NODE_DOWN };
extern const char *const node_state_names[];

/* What takes room on a node. */
struct node_use {
    char token[TOKEN_LENGTH + 1]; /* empty unless it is an attempt */
    int64_t from;                 /* 0: now, and the counters include it. Else a reservation */
    int64_t until;                /* 0: it has no limit */
    struct resources amount;
};

struct node {
    char *name;
    enum node_state state;
    struct resources total;
    struct resources free;
    uint64_t partitions; /* a bit for each of the offer's that it is in; 0: all */
    GArray *uses;        /* of struct node_use; may be NULL */
    bool partial;        /* it stands for a reserved piece of a node, which no job can have whole */
};

/* An array of struct node that frees the names and uses. */
GArray *node_array_new(void);
void node_clear(struct node *node);

/* Amounts are cut to what a job could ask for. */
json_t *node_to_json(const struct node *node);

/* An object by their names, without the nodes that pass SITE_MAX_NODES or NODE_MAX_NAME. */
json_t *nodes_to_json(const GArray *nodes);
bool node_from_json(const json_t *json, struct node *node, GError **error);

/* The "uses" of a node that has `total`. NULL gives NULL. */
GArray *node_uses_from_json(const json_t *list, struct resources total);

/* The jobs of the site's own users. */
struct local_queue {
    int64_t waiting_jobs;
    int64_t waiting_cpus;
    int64_t running_jobs;
    int64_t running_cpus;
};

struct site_reservation {
    char *name;
    int64_t start; /* by the site's clock */
    int64_t end;
    int64_t cpus;
    char *nodes; /* as the manager writes them */
};

/* All that a site reports but its nodes and attempts. */
struct site_status {
    bool draining;    /* its admin wants no new work */
    bool can_suspend; /* a job, so that its CPUs really come free */
    bool can_reserve; /* its manager enforces reservations for the gateway */
    char *closed;     /* why its rules take no new work now, such as its opening hours; or NULL */
    char *quarantine; /* how its probe job failed; or NULL */
    char *problem;    /* why it can take no work now, or NULL */
    int64_t memory_mib_per_cpu; /* for jobs that name none; 0: memory is not counted */
    int64_t kill_grace_s;       /* for which a job may outlast its limit */
    int64_t max_time_s;         /* 0: no limit */
    struct local_queue queue;
    struct offer offer;
    GArray *reservations;      /* of struct site_reservation; may be NULL */
    GHashTable *cached_inputs; /* see inputs.h; may be NULL */
};

/* An array of struct site_reservation that frees the strings. */
GArray *site_reservation_array_new(void);
void site_status_clear(struct site_status *status);
json_t *site_status_to_json(const struct site_status *status);

/* Clear the status afterwards, also on failure. */
bool site_status_from_json(const json_t *json, struct site_status *status, GError **error);
