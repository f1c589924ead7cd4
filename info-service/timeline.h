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

/* The same, if that is before `limit`. */
int64_t timeline_earliest_before(const struct site *site, const struct request *request,
                                 int64_t now, int64_t limit);

/* A window that might be reserved. Holds for waiting jobs do not count against one. */
struct outlook {
    int64_t now;
    int64_t start;
    int64_t until;
    int64_t margin_ms;   /* by which jobs must end before it */
    const char *ignored; /* the token of a part that does not count; or NULL */
    int64_t leeway_ms;   /* by which the site's manager may think that jobs end later */
};

/* The nodes, each with the least room that it has during the window. */
GArray *timeline_room(const struct site *site, const struct outlook *outlook);

/* Whether the run could end that much later, and leave the site's parts their room. */
bool timeline_may_delay(const struct site *site, const struct run *run, int64_t now, int64_t by_ms);

/* Appends to `starts`, an array of int64_t, the moments at which a window gains room. */
void timeline_openings(const struct site *site, int64_t now, int64_t margin_ms, GArray *starts);

/* What the CPUs of a site are expected to do at some time. They add up to all that it has. */
struct census {
    int64_t free;
    int64_t busy;
    int64_t reserved;
    int64_t down;
};

/* At the tightest moment between `start` and `until`. */
struct census timeline_census(const struct site *site, int64_t now, int64_t start, int64_t until);

/* Whether the request, if it started now, would overlap a part or one of the site's reservations.
 */
bool timeline_meets_reservation(const struct site *site, const struct request *request,
                                int64_t now);

int compare_times(const void *a, const void *b);

/* Keeps the shares for a job from `start` for its time, till the holds are dropped. */
void timeline_hold(struct site *site, struct job_id job, const struct request *request,
                   const GArray *shares, int64_t start);
void timeline_drop_holds(struct site *site);

/* When something with this limit is expected to end. One that has overrun gets as long again. */
int64_t timeline_end(int64_t until, int64_t now);
