/* What -l says in PBS Pro and in Torque, and the request that follows from it. */
#pragma once

#include "common/script/flags.h"

/* The chunks of a `select`, or the nodes of a `nodes`. */
struct pbs_nodes {
    int64_t count; /* 0: not stated */
    int64_t cpus;  /* these three over all of them */
    int64_t bytes;
    int64_t gpus;
    int most_cpus; /* and these of the largest */
    int most_ranks;
    int most_gpus;
    int64_t most_bytes;
    int threads;
    bool states_ranks;
};

/* 0 means "not stated". */
struct pbs_resources {
    struct pbs_nodes select;
    struct pbs_nodes nodes;
    char *of_whole_job; /* the last one that cannot stand beside `select`, as "line N: -l ITEM" */
    int cpus;
    int ranks;
    int gpus;
    int procs;
    int64_t bytes;
    int64_t cpu_bytes;
    int64_t virtual_bytes;
    int64_t virtual_cpu_bytes;
    bool packed;
};

bool pbs_resources_read(struct pbs_resources *resources, struct reading *reading, const char *list,
                        GError **error);
bool pbs_resources_settle(const struct pbs_resources *resources, struct script *script,
                          GError **error);
