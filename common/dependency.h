/* What a job waits for, and whose files it is given, as a spec states them. */
#pragma once

#include "common/job.h"
#include "common/json.h"

enum { DEPENDENCIES_MAX = 10000, NO_POSITION = -1 };

enum dependency_type {
    DEPEND_AFTEROK,    /* the parent has completed */
    DEPEND_AFTERANY,   /* it has finished */
    DEPEND_AFTERNOTOK, /* it has finished, and not completed */
    DEPEND_AFTER,      /* it has started, or finished */
    DEPEND_AFTERCORR,  /* between arrays: its element of the same index has completed */
};
extern const char *const dependency_type_names[];

/* Names its parent in exactly one of three ways. Begin with JOB_DEPENDENCY_INIT. */
struct job_dependency {
    enum dependency_type type; /* not read in a list of parent inputs */
    struct job_id job;         /* a number of 0: not by id */
    char *name;                /* the user's unfinished jobs of that name, or else their latest */
    int position;              /* an earlier job of the same batch, from 0 */
};

#define JOB_DEPENDENCY_INIT                                                                        \
    ((struct job_dependency){.job = {0, NO_ELEMENT}, .position = NO_POSITION})

/* An empty array of struct job_dependency, which owns their names. */
GArray *dependencies_new(void);

/* The two lists of a spec. Parent inputs have no type, and name no parent by name. */
enum dependency_list { LIST_DEPENDENCIES, LIST_PARENT_INPUTS };

bool dependencies_check(const GArray *list, GError **error);

/* Adds the list to a spec's JSON unless it is empty. */
void dependencies_write(json_t *spec, enum dependency_list which, const GArray *list);
GArray *dependencies_read(struct reader *spec, enum dependency_list which,
                          enum unknown_fields unknown);
