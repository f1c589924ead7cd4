/* Reading the ads that condor_q and condor_status print as JSON. No I/O. */
#pragma once

#include "adapters/batch_output.h"

/* What the readers need, for -attributes. */
extern const char htcondor_job_attributes[];
extern const char htcondor_slot_attributes[];

/* Whose jobs may be the grid's, and where their folders are. */
struct grid_jobs {
    const char *owners;
    const char *spool;
};

/* Adds the grid's jobs. */
bool htcondor_read_jobs(const char *text, const struct grid_jobs *grid, GArray *jobs,
                        GError **error);

/* Counts all others. */
bool htcondor_read_queue(const char *text, const struct grid_jobs *grid, struct local_queue *queue,
                         GError **error);

/* A node is a partitionable or static slot, since no job spans two. `jobs` are those that have a
 * slot. `has_whole` says whether some node is all of its machine. */
bool htcondor_read_nodes(const char *slots, const char *jobs, const struct grid_jobs *grid,
                         struct capacity *capacity, bool *has_whole, GError **error);

extern const struct submit_replies htcondor_submit_replies;
