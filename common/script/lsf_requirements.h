/* LSF's small languages: the resource requirements of -R and the conditions of -w. */
#pragma once

#include "common/script/flags.h"

enum lsf_scope { LSF_PER_JOB, LSF_PER_HOST, LSF_PER_TASK };

/* 0 means "not stated". */
struct lsf_requirements {
    bool one_host;
    int tasks_per_host;
    int64_t bytes;
    enum lsf_scope bytes_per;
    int gpus;
    enum lsf_scope gpus_per;
};

/* A number with a unit, or of MB. */
bool lsf_read_size(const char *text, int64_t *bytes, GError **error);

/* COUNT[/task] or COUNT[/host]. */
bool lsf_read_gpus(struct lsf_requirements *needs, const char *text, GError **error);

bool lsf_read_requirements(struct lsf_requirements *needs, struct reading *reading,
                           const char *text, GError **error);

flag_reader lsf_read_conditions;
