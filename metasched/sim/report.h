/* A replay's results for people and for other programs. */
#pragma once

#include "metasched/sim/metrics.h"

void report_print(const json_t *metrics);
bool report_write_schedule(const char *path, const struct workload *workload,
                           const struct fate *fates, GError **error);

/* An SVG that compares `results`, a list of metrics. */
char *chart_draw(const json_t *results);

bool report_write(const char *path, const char *text, GError **error);
