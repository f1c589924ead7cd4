/* What a replay came to, as the JSON that `sim --json` prints. */
#pragma once

#include "common/json.h"
#include "metasched/sim/replay.h"

json_t *metrics_measure(const char *policy, const struct workload *workload,
                        const struct fate *fates);

double metric(const json_t *metrics, const char *name);
