/* The scheduling cycle: which waiting jobs start where, and which running ones give way.
 * No I/O, no clock and no SQL. */
#pragma once

#include "info-service/site.h"
#include "metasched/engine/shares.h"

enum engine_clock {
    CLOCK_REAL,    /* sites report what starts and ends */
    CLOCK_VIRTUAL, /* a job runs from its decision until engine_end_run() */
};

struct engine;

/* The charter, which has a queue, and the NULL-terminated `policies` must outlive the engine. */
struct engine *engine_new(const struct charter *charter, const struct gs_policy *const *policies,
                          enum engine_clock clock, int64_t now);
void engine_free(struct engine *engine);
DEFINE_OWNED(engine, engine_free)

/* All that follows happens at this time, which never goes back. */
void engine_set_time(struct engine *engine, int64_t now);
int64_t engine_time(const struct engine *engine);

/* Takes the site, whose ledger is charged, in place of any with its id. */
void engine_put_site(struct engine *engine, struct site *site);
void engine_remove_site(struct engine *engine, int64_t id);

/* Copies the job, in place of any with its id. */
void engine_put_job(struct engine *engine, const struct job_facts *job,
                    const struct request *request);
void engine_remove_job(struct engine *engine, struct job_id id);

/* Puts all waiting jobs of `from` that are not parked into `to`, which has its sites. */
void engine_copy_jobs(struct engine *to, const struct engine *from);

/* Charges a run that has ended, and returns what to restore after a restart. */
struct past_usage engine_charge(struct engine *engine, const struct job_facts *job,
                                struct resources size, int64_t start, int64_t end);
void engine_restore_usage(struct engine *engine, const struct past_usage *past);

/* The values of the charter's users have changed. */
void engine_revalue(struct engine *engine);

/* The share tree and its settings, in the form of the API. */
json_t *engine_describe_shares(const struct engine *engine);

/* Returns an array of struct decision, with at most `limit` starts. Their jobs leave the queue and
 * their sites are charged; to undo one, put its job and its site again. */
GArray *engine_cycle(struct engine *engine, size_t limit);

/* The site as the last cycle left it, with its holds. NULL if there is none. */
const struct site *engine_site(const struct engine *engine, int64_t id);

/* For a virtual clock: the run ends now, and is charged to its user. */
void engine_end_run(struct engine *engine, int64_t site, struct job_id job);
