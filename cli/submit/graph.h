/* Jobs of one file that name each other. The centre takes only the positions of earlier jobs, so
 * names are replaced and the jobs put in order here. No I/O. */
#pragma once

#include "common/json.h"

enum graph_kind {
    GRAPH_BATCH, /* a name means the earlier jobs that have it, or else is left to the centre */
    GRAPH_TASKS, /* each job has a name of its own, and names no other job but those */
};

/* `jobs` are specs in JSON, from `lines` of the file. Changes their lists of parents, and returns
 * the order in which to send them: an array of guint, each an index into `jobs`. If one job is at
 * fault, error_index() is its index. */
GArray *graph_link(json_t *jobs, const int *lines, enum graph_kind kind, GError **error);
