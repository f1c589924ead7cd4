/* What the scheduler reads: everything, or what the inbox names. */
#pragma once

#include "common/charter.h"
#include "info-service/site.h"
#include "metasched/store/store.h"

struct ended_run {
    struct job_facts job; /* only whose it is */
    struct resources size;
    int64_t start;
    int64_t end;
};

struct feed {
    /* Takes the charter. Usage and all sites are about to be given anew. */
    void (*restart)(struct charter *charter, void *context);

    /* They have been. Unless `jobs_stand`, all waiting jobs follow too. */
    void (*restarted)(bool jobs_stand, void *context);
    void (*usage)(const struct past_usage *past, void *context);

    /* `request` excludes the sites that refused the job. It is NULL if the job no longer waits. */
    void (*job)(const struct job_facts *job, const struct request *request, void *context);

    /* Takes the site, which is NULL if it has left. */
    void (*site)(int64_t id, struct site *site, void *context);

    /* Each run comes exactly once. What is returned is stored. */
    struct past_usage (*ended)(const struct ended_run *run, void *context);

    /* There is news of it, or after a restart, it is not over. */
    void (*reservation)(int64_t id, void *context);

    /* Of each attempt that has ended, whether or not it ran. */
    void (*outcome)(enum outcome outcome, void *context);
    void *context;
};

enum feed_extent { FEED_EVERYTHING, FEED_CHANGES };

struct feed_news {
    bool changes;
    bool questions;
    bool children; /* some are due for children_review() */
    bool arrays;   /* and for arrays_supply() */
};

/* Remembers what it has given to `feed`, which must outlive it. */
struct feeder *feeder_new(struct store *store, const struct feed *feed);
void feeder_free(struct feeder *feeder);
DEFINE_OWNED(feeder, feeder_free)

/* Empties the inbox and reads, in one snapshot. The first read must be of everything, and so must
 * one after a failure. */
bool feed_read(struct feeder *feeder, enum feed_extent extent, struct feed_news *news,
               GError **error);

/* For the store's own use. Of two for one user and account, the later stands. */
bool usage_save(struct store *store, const struct past_usage *usages, size_t count, GError **error);
