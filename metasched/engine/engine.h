/* The scheduling cycle: which waiting jobs start where. No I/O, no clock and no SQL. */
#pragma once

#include "metasched/engine/policy.h"

struct decision {
    struct job_id job;
    int64_t revision;
    int64_t site;
};

struct engine;

/* `policies` is NULL-terminated, and must outlive the engine. */
struct engine *engine_new(const struct policy *const *policies);
void engine_free(struct engine *engine);
DEFINE_OWNED(engine, engine_free)

/* Takes the site, whose ledger is charged, in place of any with its id. */
void engine_put_site(struct engine *engine, struct site *site);
void engine_remove_site(struct engine *engine, int64_t id);

/* Copies the job, in place of any with its id. */
void engine_put_job(struct engine *engine, const struct waiting_job *job);
void engine_remove_job(struct engine *engine, struct job_id id);

/* Returns at most `limit` of struct decision. Their jobs leave the queue and their sites are
 * charged; to undo one, put its job and its site again. */
GArray *engine_cycle(struct engine *engine, size_t limit);
