/* What centre and gateway tell each other about a part of a reservation: one window at one site.
 * docs/protocol.md has the whole exchange. */
#pragma once

#include "common/counters.h"

enum { SITE_MAX_PARTS = 10000 };

/* A job as long as its window cannot start at the very instant of the opening. */
enum { LATE_START_MS = 10000 };

struct booked_node {
    char *name;
    struct resources amount; /* all of the node's CPUs mean the whole node */
};

/* An array of struct booked_node that frees the names. */
GArray *booked_node_array_new(void);
json_t *booked_nodes_to_json(const GArray *nodes);
GArray *booked_nodes_from_json(const json_t *json, GError **error);

/* What should be true of a part. Times are by the centre's clock. */
struct part_order {
    char token[TOKEN_LENGTH + 1];
    char *reservation; /* its id, for logs */
    char *user;        /* its owner */
    char *account;     /* or NULL */
    int64_t revision;  /* rises with each change */
    bool release;      /* never turns false again */
    bool insist;       /* refuse it unless the manager enforces it */
    int64_t from;      /* with the margin */
    int64_t until;
    GArray *nodes; /* of struct booked_node */
};

void part_order_clear(struct part_order *order);

/* Clear the order afterwards, also on failure. */
bool part_order_from_json(const json_t *json, struct part_order *order, GError **error);

enum part_state {
    PART_ASKED,   /* the centre's word until the site answers; never reported */
    PART_HELD,    /* as that revision says */
    PART_REFUSED, /* not that revision. An earlier one that was held still stands */
    PART_LOST,    /* it was held, and someone at the site has deleted or cut it */
    PART_RELEASED,
};
extern const char *const part_state_names[];

enum enforcer { ENFORCED_BY_FEDERATION, ENFORCED_BY_SITE };
extern const char *const enforcer_names[];

/* What is true of a part. */
struct part_status {
    char token[TOKEN_LENGTH + 1];
    int64_t revision; /* of the order that this answers */
    enum part_state state;
    enum enforcer enforced_by;
    const char *message; /* why it is refused or lost; or NULL. Borrowed */
};

json_t *part_status_to_json(const struct part_status *status);
bool part_status_from_json(const json_t *json, struct part_status *status, GError **error);
