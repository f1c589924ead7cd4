/* Traces in the Standard Workload Format, cleaned and merged. Times are seconds. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

#include <stdint.h>

struct trace_site {
    char *path;
    int64_t cpus;
    int64_t skip_days;
};

struct trace_job {
    int home;
    int64_t number;
    int64_t user; /* from 1, over all sites */
    int64_t submit;
    int64_t cpus;
    int64_t limit;
    int64_t run;
};

struct workload {
    GArray *sites; /* of struct trace_site */
    GArray *jobs;  /* of struct trace_job, in the order of their arrival */
    int64_t users;
    GPtrArray *user_names; /* such as s0u17, for user 17 in the trace of site 0 */
};

/* Each of `sites` is TRACE:CPUS[:SKIP_DAYS]. `days` is 0 for no limit. */
struct workload *workload_load(char *const *sites, int64_t days, GError **error);
void workload_free(struct workload *workload);
DEFINE_OWNED(workload, workload_free)
