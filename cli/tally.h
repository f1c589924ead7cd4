/* Jobs counted by state. An array counts as its elements. */
#pragma once

#include "common/job.h"
#include "common/json.h"

struct tally {
    int64_t counts[JOB_CANCELLED + 1];
};

/* `job` is as the centre shows it. */
void tally_add(struct tally *tally, const json_t *job);
struct tally tally_of(const json_t *job);

int64_t tally_total(const struct tally *tally);
int64_t tally_finished(const struct tally *tally);
int64_t tally_failed(const struct tally *tally); /* those that --failed chooses */

/* "60 completed, 2 failed, 10 running, 28 pending" */
char *tally_describe(const struct tally *tally);
