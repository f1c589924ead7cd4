/* Committing a cycle's decisions. */
#pragma once

#include "common/job.h"
#include "metasched/store/store.h"

struct dispatch {
    struct job_id job;
    int64_t revision; /* as the scheduler saw it */
    int64_t site;
};

/* Makes an attempt for each of `dispatches` whose job is unchanged and whose site still takes
 * work. The job and the site of any other go into the inbox, which undoes it in memory. */
bool dispatch_commit(struct store *store, const GArray *dispatches, GError **error);
