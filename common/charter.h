/* What operators have decided: the settings, the tree of accounts and users, the queues and the
 * licences. */
#pragma once

#include "common/autoptr.h"
#include "common/tunables.h"

/* The id of the top of the tree, where users without an account stand. */
enum { NO_ACCOUNT = 0 };

/* An account or a user. */
struct holder {
    int64_t id;
    int64_t account; /* above it */
    int64_t shares;
    char *name;
    bool exhausted; /* an account's budget is used up */
    double value;   /* a user's, from 0 to 1 */
};

/* What may run at once. 0: no limit. */
struct load {
    int64_t jobs;
    int64_t cpus;
    int64_t gpus;
};

struct queue_rules {
    int64_t id;
    char *name;
    int tier;
    bool suspends;    /* its jobs are suspended when preempted, where the site can */
    bool borrows;     /* its jobs may run in unused reserved room */
    GStrv sites;      /* NULL or empty: all */
    int64_t max_cpus; /* of one job, like the next two. 0: no limit */
    int64_t max_memory_mib;
    int64_t max_gpus;
    struct load user_limit;
    struct load account_limit;
};

/* A pool that all sites draw on. */
struct licence {
    char *name; /* in lower case */
    int64_t total;
    GStrv sites; /* where it can be used. NULL or empty: all */
};

/* Why a job cannot have `count` of it while `used` are lent, as a clause; or NULL. */
char *licence_shortage(const struct licence *licence, int64_t used, int64_t count);

struct charter {
    struct tunables tunables;
    GArray *accounts;   /* of struct holder, parents first */
    GArray *users;      /* of struct holder */
    GArray *queues;     /* of struct queue_rules */
    GArray *licences;   /* of struct licence */
    GArray *full_users; /* of int64_t: those who store more than they may, so their jobs wait */
};

/* With the first values of the settings, and nothing else. The arrays own their strings. */
struct charter *charter_new(void);
void charter_free(struct charter *charter);
DEFINE_OWNED(charter, charter_free)
