/* A dependency that is not met, and the words for it. No SQL. */
#pragma once

#include "common/dependency.h"

struct obstacle {
    enum dependency_type type;
    struct job_id parent;  /* with aftercorr, the corresponding element */
    struct job_id culprit; /* the same, or the element of it that has broken the dependency */
    enum job_state state;  /* the culprit's */
    bool broken;           /* it can no longer be met */
};

/* From a row of the migration's obstacle(). */
struct obstacle obstacle_from_json(const json_t *row);

/* As a job's reason. */
char *obstacle_describe(const struct obstacle *obstacle);
