/* Moving running jobs to other sites, by their checkpoints. */
#pragma once

#include "common/job.h"
#include "common/member.h"
#include "common/tunables.h"
#include "metasched/store/store.h"

/* One's own, or for operators anyone's. `site` is its destination, or NULL for any other. */
bool job_migrate(struct store *store, const struct member *actor, struct job_id id,
                 const char *site, GError **error);

/* Migrates the jobs that can leave the sites that are draining. */
bool drains_sweep(struct store *store, const struct tunables *settings, GError **error);
