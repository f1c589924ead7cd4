/* Gridspan's interface for scheduling policies, installed as <gridspan/policy.h>.
 *
 * A cycle has four phases, and a policy may join any: every hook is optional. Hooks are pure. They
 * do no I/O, read no clock and remember nothing, because they also run in forecasts and in the
 * simulator. What they are given is good until they return. Times are milliseconds since 1970.
 *
 * A plugin that is built against this header also works in later releases. They only add fields and
 * hooks, at the ends of the structs, and then raise the version. A scheduler refuses a version
 * after its own, and reads no more of a policy than its version had. So use Gridspan's structs only
 * through the pointers that it gives. gs_resources and gs_load lie within others, and never grow.
 */
#ifndef GRIDSPAN_POLICY_H
#define GRIDSPAN_POLICY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GRIDSPAN_POLICY_VERSION 1

struct gs_site;

struct gs_resources {
    int64_t cpus;
    int64_t memory_mib;
    int64_t gpus;
};

/* What runs at once. As a limit, 0 means none. */
struct gs_load {
    int64_t jobs;
    int64_t cpus;
    int64_t gpus;
};

/* A node of the share tree: the top, an account, or a user under one account. Amounts are
 * CPU-seconds over all sites, with GPUs and memory weighed in. */
struct gs_share {
    const char *name;
    const struct gs_share *parent; /* NULL at the top */
    int depth;                     /* 0 at the top */
    int index;                     /* unique, and stable for breaking ties */
    double shares;                 /* among its siblings */
    double entitled;               /* its part of the whole, from 0 to 1 */
    double usage;                  /* decayed, and with running jobs so far */
    double pledged;                /* what its running jobs are expected to cost */
    /* The nearest account at or above it whose budget is used up, or NULL. */
    const struct gs_share *exhausted;
    /* From 0 to 1, by the operator's criteria. An account's is the mean of the users under it. */
    double value;
    double favour; /* (1 + value.weight) to the power of that; 1 while user value is off */
};

struct gs_queue {
    const char *name;
    int tier;
    bool suspends;
    const char *const *sites;      /* NULL-terminated; empty for all */
    struct gs_resources job_limit; /* 0: none */
    struct gs_load user_limit;
    struct gs_load account_limit;
    bool borrows; /* its jobs may run in unused reserved room */
};

/* A site that a job could use, and that has some of its large inputs or has been sent them. */
struct gs_copy {
    const struct gs_site *site;
    int64_t size_mib;
    int64_t start; /* the job's earliest there, if no one gives way; 0 if none is known */
};

/* A waiting job. It stands for all of its user's jobs with the same account, queue and request. */
struct gs_job {
    int64_t id;
    int32_t element; /* of an array, or -1 */
    int priority;
    int64_t queued_at;
    int64_t senior_since; /* when it became one of the four oldest of its top account, or 0 */
    const struct gs_share *user;
    const struct gs_queue *queue;
    const struct gs_load *user_load; /* in this queue */
    const struct gs_load *account_load;
    struct gs_resources need; /* over all nodes. Memory is 0 if left to the site */
    int64_t time_ms;          /* its limit */
    double cost;              /* expected, from its limit and its user's earlier jobs */
    bool draining;            /* it holds a start, and CPUs have stood idle for that */
    bool may_requeue;
    int preemptions;
    int64_t reservation; /* that it is to run in, or 0 */
    bool parked;         /* it already waits in a site's own queue */

    /* These are 0 in order(), and while the filters are asked which sites it could use. */
    int64_t input_mib; /* of the inputs that any site has */
    const struct gs_copy *const *copies;
    size_t copy_count;
    /* Since when it, or jobs with the same inputs, have passed over a site with room. It is now at
     * the first chance, and 0 if no site has room or a copy. */
    int64_t could_start_since;
};

/* One of Gridspan's jobs at a site. The site's own are never shown. */
struct gs_run {
    int64_t id;
    int32_t element;
    int preemptions;
    const struct gs_share *user;
    const struct gs_queue *queue;
    struct gs_resources size;
    int64_t started_at;
    int64_t until;
    bool may_requeue;
    bool running;   /* and not starting, ending or suspended */
    bool suspended; /* or about to be */
    bool borrowed;  /* it runs in room that is reserved for others */
    int tier;       /* its queue's; below any if it has borrowed */
    int priority;
    bool parked;    /* it waits in the site's own queue */
    bool outranked; /* it is parked, and no job of its user has had a turn in this cycle */
};

/* One window of a reservation. */
struct gs_reservation {
    int64_t id;
    int64_t start;
    int64_t end;
    bool repeats; /* it has a later one */
};

/* A site, or the room that a reservation has at one, which bears the site's name. Such room is
 * shown only for the reservation's own jobs, which see nothing else, and for those that borrow. */
struct gs_site {
    const char *name;
    struct gs_resources total;
    struct gs_resources free;
    bool can_suspend;
    int holds;       /* made so far in this cycle */
    int lowest_tier; /* no run has a lower one */
    const struct gs_run *const *runs;
    size_t run_count;
    const struct gs_reservation *reservation; /* NULL for a site itself */
    int64_t local_waiting_cpus;               /* of its own users' jobs */
    int64_t parking_places;                   /* how many more jobs may wait in its own queue */
    bool recalling;                           /* a job is on its way back from there */
    bool unsettled;                           /* one came back within the hour */
    const struct gs_run *const *parked;       /* those of its runs that were sent to wait there */
    size_t parked_count;
};

/* Sentences for `grid why`, in lower case and without a full stop. */
struct gs_reason {
    char text[240];
    char advice[240]; /* what the user could change */
};

struct gs_cycle {
    int64_t now;
    int64_t ageing_ms; /* these six are live settings */
    int64_t grace_ms;
    int64_t min_runtime_ms;
    int64_t max_preemptions;
    double size_bias;
    int64_t transfer_mib_per_s; /* above 0 */

    /* For make_room(), about its job. A start of 0 means that there is none. */
    int64_t (*earliest)(struct gs_cycle *cycle, const struct gs_site *site);
    /* Like earliest(), and much cheaper: 0 unless that start is before `limit`. */
    int64_t (*earliest_before)(struct gs_cycle *cycle, const struct gs_site *site, int64_t limit);
    /* Keeps later jobs of this cycle from delaying that start. */
    bool (*hold)(struct gs_cycle *cycle, const struct gs_site *site, int64_t start);
    /* Whether it could start after the grace, if these runs of the site gave way. */
    bool (*fits_without)(struct gs_cycle *cycle, const struct gs_site *site,
                         const struct gs_run *const *victims, size_t count);
    /* Sends it to the site, and has them give way. A queue that suspends frees only CPUs. */
    bool (*preempt)(struct gs_cycle *cycle, const struct gs_site *site,
                    const struct gs_run *const *victims, size_t count);
    /* Whether it could wait in the site's own queue, given a place there. `instead_of` is a parked
     * job that is imagined gone, or NULL. */
    bool (*may_park)(struct gs_cycle *cycle, const struct gs_site *site,
                     const struct gs_run *instead_of);
    /* Sends it there. It comes back as soon as another site can start it. */
    bool (*park)(struct gs_cycle *cycle, const struct gs_site *site);
    /* Takes a parked job back, which frees its place for a later cycle. */
    bool (*recall)(struct gs_cycle *cycle, const struct gs_site *site, const struct gs_run *parked);

    /* For ignores(), over all sites that are up. */
    int lowest_tier;
    int64_t parking_places; /* this and the next, only where may_park() could be true */
    const struct gs_run *const *parked;
    size_t parked_count;
};

struct gs_policy {
    int version; /* GRIDSPAN_POLICY_VERSION */
    const char *name;

    /* Negative if `a` goes first, positive if `b` does, 0 to ask the next policy. A start is taken
     * to move only the jobs under its user and under each account above that, each as a whole. */
    int (*order)(const struct gs_cycle *cycle, const struct gs_job *a, const struct gs_job *b);

    /* Whether the job may run at the site. Asked again if it would take more there than it needs,
     * with that as its need. `why` is NULL unless someone has asked. */
    bool (*filter)(const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site, struct gs_reason *why);

    /* Among the sites with room, the highest sum wins. The built-in scores are from 0 to 1. */
    double (*rank)(const struct gs_cycle *cycle, const struct gs_job *job,
                   const struct gs_site *site);

    /* No site has room, and these pass the filters. True ends the matter for this cycle. */
    bool (*make_room)(struct gs_cycle *cycle, const struct gs_job *job,
                      const struct gs_site *const *sites, size_t count);

    /* Says, if it is worth saying, how this policy treats a job that someone has asked about. */
    void (*explain)(const struct gs_cycle *cycle, const struct gs_job *job, struct gs_reason *why);

    /* Whether make_room() would do nothing for the job in the rest of this cycle. Of the sites that
     * it could use, it is shown only those with holds or a recall. If all policies say so, a
     * blocked job gets no turn. A make_room() without this has all blocked jobs shown to all
     * filters. */
    bool (*ignores)(const struct gs_cycle *cycle, const struct gs_job *job,
                    const struct gs_site *const *sites, size_t count);

    /* True only if filter() would refuse the job at every site, for the rest of this cycle. It
     * saves asking about each. */
    bool (*bars)(const struct gs_cycle *cycle, const struct gs_job *job);
};

#ifdef __cplusplus
extern "C" {
#endif

/* What a shared library defines. */
extern const struct gs_policy gridspan_policy __attribute__((visibility("default")));

#ifdef __cplusplus
}
#endif

#endif
