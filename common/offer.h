/* The terms on which a site takes the grid's jobs. The centre keeps to them so that no job is sent
 * in vain; the gateway enforces them. In every limit, 0 means none. */
#pragma once

#include "common/dataset.h"
#include "common/request.h"
#include "common/url_rules.h"

enum { SITE_MAX_PARTITIONS = 63, SITE_MAX_NAMES = 10000 };

/* A queue of the local manager. A node's bit i says that it is in the site's partition i. */
struct partition {
    char *name;
    int64_t max_time_s; /* of one job, like the next two */
    int64_t max_nodes;
    int64_t max_cpus;
    GStrv queues;        /* of the grid, whose jobs may use it. NULL or empty: all */
    GStrv barred_queues; /* whose jobs may not; may be NULL */
};

/* Something of the whole site that jobs use up, such as licences or scratch space. */
struct site_counter {
    char *name;
    int64_t free;
    int64_t total;  /* 0: not known */
    GStrv includes; /* tokens of the attempts whose use `free` already shows; may be NULL */
};

struct offer {
    int64_t max_waiting; /* attempts that may wait in its own queue. Here 0 means none may */
    int64_t max_jobs;    /* of the grid at once, running or waiting, like the next */
    int64_t max_cpus;
    int64_t node_cpus; /* of its largest node; 0: not known */
    GStrv users;       /* with `accounts`: if either names any, a job must match one. May be NULL */
    GStrv accounts;
    GStrv denied_users;
    GStrv features;     /* NAME or NAME=VALUE; may be NULL, like the arrays */
    GArray *partitions; /* of struct partition */
    GArray *counters;   /* of struct site_counter */
    GArray *datasets;   /* of struct dataset */
    GStrv storage;      /* NAME=FOLDER: where jobs may run in place; may be NULL */
    GStrv applications; /* NAME for every version, or NAME/VERSION; may be NULL */
    struct url_rules urls;
};

/* Arrays that free their strings. */
GArray *partition_array_new(void);
GArray *site_counter_array_new(void);

/* The copy shares the arrays, which are not to be changed afterwards. */
void offer_copy(struct offer *to, const struct offer *from);
void offer_clear(struct offer *offer);

/* What the job counts for against `max_cpus`. An exclusive one may get the largest nodes. */
int64_t offer_cpus(const struct offer *offer, const struct request *request);

/* Why the site never takes the job, as a clause; or NULL. `account` may be NULL. */
char *offer_refusal(const struct offer *offer, const char *user, const char *account,
                    const struct request *request);

/* Whether its limits allow the request from the grid's queue `queue`, or from any if NULL. */
bool partition_admits(const struct partition *partition, const char *queue,
                      const struct request *request);

const struct site_counter *offer_find_counter(const struct offer *offer, const char *name);

json_t *offer_to_json(const struct offer *offer);

/* NULL gives no terms at all. Clear the offer afterwards, also on failure. */
bool offer_from_json(const json_t *json, struct offer *offer, GError **error);
