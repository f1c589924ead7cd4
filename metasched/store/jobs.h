/* Reading jobs, in the form of the API. A user sees their own, and an operator everyone's. A job
 * also has "refused_by", "throttle" and "obstacle", for whoever works out why it waits. */
#pragma once

#include "common/job.h"
#include "common/member.h"
#include "metasched/store/store.h"

struct job_filter {
    unsigned states;  /* a bit for each enum job_state */
    const char *user; /* these may be NULL */
    const char *name;
    const char *site;
    const char *queue;
    const char *account;
    const char *search;  /* a part of the name, in any case, or the id */
    int64_t array;       /* whose elements are listed; or 0, and an array is one entry */
    bool newest_first;   /* never for elements */
    struct job_id after; /* in that order; the number 0 is before all */
    int limit;
    bool compact; /* see below */
};

/* In a compact list, a job that differs from the one before only in its id, name and time of
 * submission may have only those that differ. */
json_t *jobs_list(struct store *store, const struct member *viewer, const struct job_filter *filter,
                  GError **error);

/* Those of `ids`, an array of struct job_id, that the viewer can see. */
json_t *jobs_get(struct store *store, const struct member *viewer, const GArray *ids,
                 GError **error);

/* {"user_id", "queue", "request", "is_array"}: what a change to the job is checked against. */
json_t *job_terms(struct store *store, const struct member *viewer, struct job_id id,
                  GError **error);

/* The job that the scheduler can be asked about in place of `id`: for an array, or an element that
 * it has not been shown, the first that it has. Else `id` itself. */
bool job_stand_in(struct store *store, struct job_id id, struct job_id *stand_in, GError **error);

/* With its spec, attempts and history. */
json_t *job_details(struct store *store, const struct member *viewer, struct job_id id,
                    GError **error);

/* The number of the last of `ids` that is unfinished, or 0. Refuses ids that cannot be seen. */
bool jobs_last_unfinished(struct store *store, const struct member *viewer, const GArray *ids,
                          int64_t *number, GError **error);

/* The same words whether the job does not exist or is another's. */
void job_not_found(struct job_id id, GError **error);

/* {"id", "error"}, for a request that acts on many jobs. */
json_t *job_refusal_to_json(struct job_id id, const GError *refusal);

/* For the store's own use: the user whose jobs alone `viewer` may see, or 0 for no limit. */
int64_t viewer_limit(const struct member *viewer);
