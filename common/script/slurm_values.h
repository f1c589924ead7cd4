/* Values as Slurm writes them. */
#pragma once

#include "common/script/script.h"

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up to a minute. 0 means "no limit". */
bool slurm_parse_time(const char *text, int64_t *seconds, GError **error);

/* A whole number of MiB, or one with K, M, G or T. */
bool slurm_parse_memory(const char *text, int64_t *kib, GError **error);

struct slurm_gpus {
    int count;
    bool typed;  /* a model is named */
    bool others; /* resources other than GPUs are named */
};

/* A list of [type:]count. */
bool slurm_parse_gpus(const char *text, struct slurm_gpus *gpus, GError **error);

/* A list of name[:type][:count]. */
bool slurm_parse_gres(const char *text, struct slurm_gpus *gpus, GError **error);

/* Appends to an array of struct dependency. */
bool slurm_parse_dependencies(const char *text, GArray *dependencies, GError **error);
