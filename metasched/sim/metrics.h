/* What a replay came to, as the JSON that `sim --json` prints. */
#pragma once

#include "common/json.h"
#include "metasched/sim/replay.h"

json_t *metrics_measure(const char *policy, const struct workload *workload,
                        const struct fate *fates);

/* Of the jobs whose user's value was at least a half when they came, and of the others. */
json_t *metrics_by_value(const struct workload *workload, const struct fate *fates);

double metric(const json_t *metrics, const char *name);
