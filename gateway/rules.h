/* The settings that can change while the gateway runs, and what follows from them. No I/O and no
 * clock. docs/site-rules.md describes them. In a limit, 0 means none. */
#pragma once

#include "common/counters.h"
#include "common/url_rules.h"
#include "gateway/hours.h"
#include "gateway/installed.h"
#include "gateway/places.h"
#include "gateway/stock.h"

/* Where the jobs of one of the grid's queues go. */
struct route {
    char *queue;
    GStrv partitions; /* NULL: those that no route names */
    char *account;    /* NULL: the manager's setting */
};

struct rules {
    GStrv users; /* lists may be NULL */
    GStrv accounts;
    GStrv denied_users;
    struct places places;
    int64_t max_waiting; /* -1: the default */
    int64_t max_jobs;
    int64_t max_cpus;
    int64_t max_time_s;
    int64_t spool_mib;
    int64_t output_mib; /* of a job's stdout, and of its stderr */
    int64_t calls_per_minute;
    int64_t poll_interval_s; /* 0: the adapter's */
    int64_t kill_grace_s;
    bool reservations;
    GStrv probe;         /* the admin's own test of a node; or NULL */
    struct hours *hours; /* NULL: always open */
    GTimeZone *zone;
    GArray *routes; /* of struct route */
    struct installed *installed;

    int64_t folders_kept_s;
    int64_t history_kept_s;

    struct url_rules urls;
    char *url_authorities; /* or NULL */
    int64_t url_retries;

    struct stock stock; /* the fixed part */
    GStrv script;       /* measures the rest; or NULL */
    int64_t script_interval_s;
    int64_t script_timeout_s;
    int64_t script_lag_s;
};

/* The defaults. */
struct rules *rules_new(void);
void rules_free(struct rules *rules);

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
