/* What the front ends do differently inside a job. At a Slurm site SLURM_JOB_ID is the site's
 * number for the job, and GRID_JOB_ID the federation's. */
#pragma once

#include "common/error.h"

/* The federation's id for one that was typed, which differs only for the job's own. */
const char *allocation_federation_id(const char *id);

/* If `id` is the number that a real Slurm has for the running job, becomes that Slurm's own
 * program, which knows the job by that number and needs no sign-in. Else it returns. */
void allocation_ask_site(const char *id, char **argv);

/* Whether this runs inside a job, be it the federation's or a cluster's own. */
bool allocation_exists(void);

/* Becomes the program that starts tasks in this job. Returns only with an error. */
void allocation_launch(char **argv, GError **error);
