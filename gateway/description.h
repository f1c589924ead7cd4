/* The job's description for the runner: command, folder, variables and limits. No I/O. */
#pragma once

#include "gateway/config.h"

/* What the site's rules say of how a job is run. */
struct run_limits {
    int64_t kill_grace_s;
    int64_t output_mib; /* 0: none */
};

GBytes *description_make(const struct order *order, const struct config *config, const char *site,
                         struct run_limits limits);

/* The runner's control file, for the signals so far. It only ever grows. `grace_s` is -1 unless the
 * job is preempted. */
GBytes *description_control(char *const *signals, int64_t grace_s, bool cancel);
