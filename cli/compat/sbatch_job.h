/* A job as sbatch and srun make it: it runs in the submit folder, with the submitter's variables.
 */
#pragma once

#include "cli/client.h"
#include "cli/compat/sbatch_options.h"

/* The script's name in a job that has no file of its own. */
#define NAME_OF_WRAP "wrap"

/* The variable of the job that keeps notes which could not be printed. */
#define NOTES_VARIABLE "GRID_SBATCH_NOTES"

struct sbatch_job;

/* Reads the script's directives and, over them, the command line, which it borrows. */
struct sbatch_job *sbatch_job_new(const struct command_line *line, const char *path,
                                  const GString *text, GError **error);
void sbatch_job_free(struct sbatch_job *job);
DEFINE_OWNED(sbatch_job, sbatch_job_free)

/* The caller gives it its command. */
struct spec *sbatch_job_spec(struct sbatch_job *job);

/* Whether a directive or the command line has parsable, quiet, test-only or wait. */
bool sbatch_job_has(const struct sbatch_job *job, const char *flag);

/* Says what is passed over, and submits; or with --test-only says when it would start. Returns the
 * centre's entry for the job. An error begins with `failure`, and Slurm's words if it has some. */
json_t *sbatch_job_send(struct sbatch_job *job, struct client *client, const char *failure,
                        GError **error);

/* Says why a job has failed, if that was not of its own doing. */
void sbatch_job_explain(struct client *client, const char *id);
