/* Which events follow from what people ask and from what sites report. No SQL. */
#pragma once

#include "info-service/reservation.h"
#include "metasched/store/obstacle.h"
#include "metasched/store/transitions.h"

enum action { ACTION_CANCEL, ACTION_HOLD, ACTION_RELEASE, ACTION_REQUEUE };

/* A repeated cancel, hold or release succeeds and changes nothing. */
bool lifecycle_act(struct record *record, enum action action, GError **error);

/* Queues a finished job again, but held, so that it can be modified first. */
bool lifecycle_requeue_held(struct record *record, GError **error);

/* Has a running job give way to another, unless it is to end anyway. */
void lifecycle_yield(struct record *record, struct job_id claimant, bool firm, bool suspend);

/* Whether it runs, and nothing but a migration is to stop it. */
bool lifecycle_may_migrate(const struct record *record);

/* Has such a job make a checkpoint and leave its site. `course` may be NULL. */
void lifecycle_migrate(struct record *record, json_t *course, int64_t grace_s, const char *reason);

/* Takes back an attempt that has not started, so that the job can go elsewhere. */
bool lifecycle_recall(struct record *record, const char *reason);

/* Ends the attempt, since the part that it is in has closed. */
void lifecycle_vacate(struct record *record, int64_t reservation, enum part_stage stage);

/* Cancels the job if it waits for that reservation, which is over or no longer its user's to use.
 */
void lifecycle_strand(struct record *record, int64_t reservation, enum reservation_state state);

/* A job that has not started waits for the parent, or is cancelled if that would be in vain. One
 * that is at a site is taken back first. */
void lifecycle_obstruct(struct record *record, const struct obstacle *obstacle);

/* A waiting job's dependencies are met. `inputs` is the file set with its parents' files, or NULL.
 */
void lifecycle_clear(struct record *record, const char *inputs);

/* They are met, but the files cannot be handed over. */
void lifecycle_starve(struct record *record, const char *cause);

/* False if it is not suspended, nor about to be. */
bool lifecycle_resume(struct record *record);

/* A restored database has the job waiting, though a site has its attempt `number`, or has run that
 * to its end. False if the job does not wait. */
bool lifecycle_found_at(struct record *record, const char *site, int number);
bool lifecycle_ran_unseen(struct record *record, const char *site, int number, const char *outcome);

bool status_shows_start(const struct attempt_status *status);

struct circumstances {
    const char *site; /* the name of the attempt's site */
    int64_t max_restarts;
    const GPtrArray *sites; /* all of struct site; needed if it is refused or withdrawn */
    bool outdated;          /* it is ended because a restored database was behind its site */
};

/* Takes in a status of the job's live attempt. */
bool lifecycle_observe(struct record *record, const struct attempt_status *status,
                       const struct circumstances *circumstances, GError **error);
