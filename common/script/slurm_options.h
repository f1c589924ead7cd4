/* Every option of sbatch, and what becomes of it. */
#pragma once

#include "common/script/dialect.h"

enum { MEMORY_SCOPES = MEMORY_PER_GPU + 1, GPU_SCOPES = GPUS_PER_JOB + 1 };

/* What the directives have said so far. Numbers that depend on each other wait here, since the
 * last repeat of each wins. 0 means "not stated". */
struct slurm_header {
    struct script *script;
    const char *remark; /* set by a reader that honours its option only in part */
    const char *refusal;
    GHashTable *written; /* by an option's reader: its last line and words, for messages */

    int min_nodes;
    int max_nodes;
    int tasks;
    int tasks_per_node;
    int tasks_per_gpu;
    int cpus_per_task;
    int cpus_per_gpu;
    int gres_gpus;
    int gpus[GPU_SCOPES];
    bool memory_stated[MEMORY_SCOPES];
    int64_t memory_kib[MEMORY_SCOPES];
};

enum slurm_value { VALUE_NONE, VALUE_REQUIRED, VALUE_OPTIONAL };

struct slurm_option {
    const char *name;
    char letter; /* or 0 */
    enum slurm_value value;
    enum treatment treatment;
    const char *reason; /* why it is not honoured; marked with N_() */

    /* `value` is NULL if none was given. Needed for an option that is honoured. */
    bool (*read)(struct slurm_header *header, const char *value, GError **error);
};

/* Ended by one without a name. */
extern const struct slurm_option slurm_options[];
