/* The rules that a site's admin sets, and what follows from them. No I/O and no clock.
 * docs/site-rules.md describes each. */
#pragma once

#include "common/counters.h"

/* Where the jobs of one of the grid's queues go. */
struct route {
    char *queue;
    GStrv partitions; /* NULL: those that no route names */
    char *account;    /* NULL: the manager's setting */
};

struct rules {
    int64_t max_waiting; /* -1: the default */
    GArray *routes;      /* of struct route */
};

void rules_init(struct rules *rules);
void rules_clear(struct rules *rules);

/* The queue's route, which it adds if need be. */
struct route *rules_add_route(struct rules *rules, const char *queue);

/* The manager's `partitions` (may be NULL), each with the grid's queues that may use it. */
GArray *rules_offer_partitions(const struct rules *rules, const GArray *partitions);

/* The names of those in the offer that admit the job, the preferred first. NULL leaves the choice
 * to the adapter, and an empty list means that none does. */
GStrv rules_partitions(const struct rules *rules, const struct offer *offer,
                       const struct order *order);

/* NULL leaves it to the manager's setting. */
const char *rules_charged_account(const struct rules *rules, const char *queue);
