/* Reading what Slurm's commands print. No I/O. The readers change `text`. */
#pragma once

#include "adapters/batch_output.h"

/* The columns to ask for, in the order in which the readers expect them. */
extern const char *const slurm_job_columns[];
extern const char *const slurm_node_columns[];
extern const char *const slurm_queue_columns[];
extern const char *const slurm_use_columns[];

/* From such as "gpu:a100:2(IDX:0,3),gres:gpu:1,shard:8". */
int64_t slurm_count_gpus(const char *gres);

/* Adds the jobs that bear a token, in their name or as their folder in `spool`. */
bool slurm_read_jobs(char *text, const char *separator, const char *spool, GArray *jobs,
                     GError **error);

/* Takes the partitions `wanted` (names separated by commas) in that order, or for NULL the default
 * one, with their nodes and limits. */
bool slurm_read_nodes(char *text, const char *separator, const char *wanted,
                      struct capacity *capacity, GError **error);

/* Gives the nodes the uses of the jobs, each divided evenly. Only those of `owners` have tokens. */
bool slurm_read_uses(char *text, const char *separator, const char *owners, const char *spool,
                     GArray *nodes, GError **error);

/* Leaves out the grid jobs of `owners`. */
bool slurm_read_queue(char *text, const char *separator, const char *owners,
                      struct local_queue *queue, GError **error);

bool slurm_read_reservations(const char *text, GArray *reservations, GError **error);

struct slurm_memory {
    bool counted;
    int64_t mib_per_cpu; /* 0: Slurm has no such default */
};

/* From `scontrol show config` and `scontrol show partition`. */
struct slurm_memory slurm_read_memory(const char *config, const char *partition);

/* Of `sbatch --parsable`. */
extern const struct submit_replies slurm_submit_replies;
