/* How a user names a job's parents. Each list is an array of struct job_dependency. */
#pragma once

#include "common/dependency.h"

/* Adds to `list` what Slurm's --dependency says: TYPE:JOB[:JOB]..., with commas. A bare id means
 * afterany, and a job may also be given by its name. */
bool parents_parse(const char *text, GArray *list, GError **error);

/* What follows "job:" in a value of --stage-in; NULL if it names no job. */
const char *parents_input(const char *value);

/* Adds one parent, given by id or by name. */
bool parents_add(enum dependency_type type, const char *parent, GArray *list, GError **error);
