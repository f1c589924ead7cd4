/* The production engine and policies on a workload and a virtual clock. */
#pragma once

#include "common/tunables.h"
#include "metasched/sim/valuation.h"

/* What became of one job. */
struct fate {
    int64_t start;
    int64_t expected_start; /* as forecast when it had to wait; -1 if not asked or not told */
    int site;
    double value; /* of its user, when it came */
};

struct replay_options {
    struct tunables tunables;
    const char *plugin_folder;                   /* may be NULL */
    void (*progress)(size_t done, size_t total); /* may be NULL */
    struct value_rules value;
};

/* Returns a fate for each of the workload's jobs. */
struct fate *replay(const struct workload *workload, const struct replay_options *options,
                    GError **error);
