/* What the scheduler reads: the lead, and then everything or what the inbox names. */
#pragma once

#include "common/job.h"
#include "common/request.h"
#include "info-service/site.h"
#include "metasched/store/store.h"

/* The lead lasts as long as this connection, so losing it also ends all writing. */
bool leader_claim(struct store *store, bool *leading, GError **error);
bool leader_exists(struct store *store, bool *exists, GError **error);

struct pending_job {
    struct job_id id;
    int64_t user;
    int priority;
    int64_t revision;
    struct request request; /* with the sites that refused it excluded */
};

/* What changed is first forgotten, and then given anew if it is still pending or a member. */
struct feed {
    void (*forget_job)(struct job_id id, void *context);
    void (*forget_site)(int64_t id, void *context);
    void (*job)(const struct pending_job *job, void *context);
    void (*site)(struct site *site, void *context); /* takes the site */
    void *context;
};

enum feed_extent { FEED_EVERYTHING, FEED_CHANGES };

/* Empties the inbox and reads, in one snapshot. `any` says whether anything was fed. */
bool feed_read(struct store *store, enum feed_extent extent, const struct feed *feed, bool *any,
               GError **error);
