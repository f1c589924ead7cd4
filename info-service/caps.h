/* What limits the grid's jobs at a site as a whole: its admin's caps, and its own counters. */
#pragma once

#include "info-service/timeline.h"

/* Whether any such limit bears on the request. */
bool caps_apply(const struct site *site, const struct request *request);

/* Whether they leave room for it at `time`, beside the runs that have not ended by then and the
 * parts and holds that have begun. `why`, which may be NULL, gets a clause if not. */
bool caps_admit(const struct site *site, const struct request *request, int64_t now, int64_t time,
                char **why);

/* How many CPUs the cap leaves for a part in that window. */
int64_t caps_cpus_left(const struct site *site, const struct outlook *outlook);

/* What is left now of the offer's counter at that position. */
int64_t caps_counter_left(const struct site *site, size_t counter);
