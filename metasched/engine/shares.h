/* The share tree with its usage, and what runs in each queue. These are facts, like the ledger:
 * what to make of them is for the policies. */
#pragma once

#include "common/charter.h"
#include "info-service/run.h"
#include "metasched/engine/policy.h"

struct shares;

/* One user under one account in one queue. Lives as long as the tree. */
struct standing {
    struct gs_share *user;
    const struct gs_queue *queue;
    struct gs_load *user_load;
    struct gs_load *account_load;
};

/* `charter` must outlive the tree. */
struct shares *shares_new(const struct charter *charter);
void shares_free(struct shares *shares);

/* Takes in the values that the charter's users have now. */
void shares_revalue(struct shares *shares);

struct standing shares_standing(struct shares *shares, const struct job_facts *job);

/* Brings the usage of `share` and of all above it up to `now`. */
void shares_refresh(const struct shares *shares, struct gs_share *share, int64_t now);

double shares_expected_cost(const struct shares *shares, const struct standing *standing,
                            struct resources size, int64_t time_ms);

double shares_pledge(const struct shares *shares, const struct standing *standing,
                     struct resources size, int64_t time_ms);

/* What a run adds to its standing for as long as it lasts. */
struct stake {
    struct resources size;
    int64_t started_at; /* 0: it uses nothing yet */
    double pledge;
    bool exempt; /* from its queue's limits */
};

/* `sign` is 1 when the run becomes known, and -1 to take back exactly that. */
void shares_stake(struct shares *shares, const struct standing *standing, const struct stake *stake,
                  int sign, int64_t now);

/* Charges a run that has ended, and returns its user's past usage with it. */
struct past_usage shares_charge(struct shares *shares, const struct job_facts *job,
                                struct resources size, int64_t start, int64_t end, int64_t now);

/* The same for reserved time, which says nothing of how long the user's jobs run. */
struct past_usage shares_charge_reserved(struct shares *shares, int64_t user, int64_t account,
                                         struct resources size, int64_t start, int64_t end,
                                         int64_t now);

/* In CPUs, with GPUs and memory weighed in. */
double shares_rate(const struct shares *shares, struct resources size);

void shares_restore(struct shares *shares, const struct past_usage *past, int64_t now);
void shares_copy_past(struct shares *to, const struct shares *from, int64_t now);

/* The tree in the form of the API: a list, with each node before those under it. */
json_t *shares_to_json(const struct shares *shares, int64_t now);
