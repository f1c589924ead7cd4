/* What is true of a site now: its health, and its nodes less what the ledger has charged. */
#pragma once

#include "common/autoptr.h"
#include "info-service/reservation.h"
#include "info-service/run.h"

enum site_state { SITE_UP, SITE_DRAINING, SITE_QUARANTINED, SITE_PAUSED, SITE_UNREACHABLE };
extern const char *const site_state_names[];

/* What the centre knows of a site beyond its reports. */
struct site_facts {
    const char *paused; /* why, or NULL */
    bool joined;        /* its gateway has said hello */
    bool revoked;
    bool stopping;
    bool silent;
    bool current; /* it has reported in this session */
    bool drained; /* by an operator */
};

/* The site has put off a user's job, so for a while they get no more than they had then. */
struct deferral {
    int64_t user;
    int64_t jobs;
    int64_t until;
};

struct site {
    int64_t id;
    char *name;
    char *description; /* or NULL */
    char *adapter;     /* or NULL */
    enum site_state state;
    char *reason;        /* why it is not up, or NULL */
    bool bookable;       /* it is up, or only outside its opening hours */
    int64_t reported_at; /* 0: never */
    int64_t live_attempts;
    int64_t evict_from;  /* nothing is preempted before this, since local work took the last room */
    int64_t recalled_at; /* when a parked attempt was last taken back; 0: never */
    bool doubted;        /* it showed room for an attempt, and has started none since */
    struct site_status status;
    GArray *nodes;     /* of struct node, without names; empty while its size is unknown */
    GPtrArray *runs;   /* of struct run */
    GArray *uses;      /* of struct use, with the holds last */
    GArray *stock;     /* of int64_t: each counter of its offer, as it would be without the runs */
    GArray *deferrals; /* of struct deferral */

    /* Of struct counter_need: the licences of attempts that have exited and have yet to end. */
    GArray *runless_licences;

    GPtrArray *node_names; /* as `nodes`. Copies share it, like the next */
    GPtrArray *parts;      /* of struct part: the open ones, by start */

    /* An enclave is the room of one part, as a site of its own with the same name and id. The jobs
     * in it are its runs, and its site sees only the part. */
    GPtrArray *enclaves;     /* of struct site: for each reservation, of its next standing part */
    const struct part *part; /* NULL unless it is one */
    struct site *whole;      /* likewise */
};

struct site *site_new(int64_t id, const char *name);

/* With the site's state and terms, and no nodes. */
struct site *site_new_like(const struct site *site);

/* With all that scheduling reads, but no holds. */
struct site *site_copy(const struct site *site);
void site_free(struct site *site);
DEFINE_OWNED(site, site_free)

/* Sets the state and its reason from the facts and the site's status. */
void site_judge(struct site *site, const struct site_facts *facts);

struct resources site_total(const struct site *site);
struct resources site_room(const struct site *site); /* on the nodes that are up */

/* The most of each kind that is free on one node that is up and has a CPU free. Memory that a
 * manager does not count has no limit. */
struct resources site_widest_room(const struct site *site);
