/* A site's room over time: what is free now, what comes free when runs and local work reach their
 * time limits, and what reservations and holds take. Time is an argument, in milliseconds. */
#pragma once

#include "info-service/fit.h"

/* A run whose room is imagined free. */
struct yield {
    const struct run *run;
    bool cpus_only;
};

/* Where the request would go from `start` for its whole time: an array of struct share, or NULL. */
GArray *timeline_fit(const struct site *site, const struct request *request, int64_t now,
                     int64_t start);

/* The same if the runs give way. What is overdue, and so has no known end, is not counted on. */
GArray *timeline_fit_without(const struct site *site, const struct request *request, int64_t now,
                             int64_t start, const struct yield *yields, size_t yield_count);

/* The first start after `now` at which it fits. 0 if none is known. */
int64_t timeline_earliest(const struct site *site, const struct request *request, int64_t now);

/* Keeps the shares for a job from `start` until `until`, till the holds are dropped. */
void timeline_hold(struct site *site, struct job_id job, const GArray *shares, int64_t start,
                   int64_t until);
void timeline_drop_holds(struct site *site);

/* When something with this limit is expected to end. One that has overrun gets as long again. */
int64_t timeline_end(int64_t until, int64_t now);
