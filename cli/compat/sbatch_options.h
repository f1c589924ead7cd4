/* The command lines of sbatch and srun, and the variables that stand for their options. What the
 * options mean is the business of the reader of #SBATCH lines. */
#pragma once

#include "common/script/slurm.h"

enum submitter { SUBMITTER_SBATCH, SUBMITTER_SRUN };

/* As Slurm's for a wrong option. */
enum { EXIT_BAD_OPTION = 255 };

struct command_line {
    GArray *settings;        /* of struct slurm_setting; none overrides another */
    GPtrArray *step_options; /* words for the srun inside the job */
    char **words;            /* what follows the options, within argv */
};

/* After a wrong option, which getopt has reported, it fails without an error. --help and --version
 * print and exit. Clear the command line afterwards, also on failure. */
bool command_line_parse(enum submitter submitter, int argc, char **argv, struct command_line *line,
                        GError **error);
void command_line_clear(struct command_line *line);
#define auto_command_line __attribute__((cleanup(command_line_clear))) struct command_line

/* The value of an option by its long name, "" if it takes none, or NULL if it is not given. */
const char *command_line_value(const struct command_line *line, const char *name);

/* Whether a directive with this option gives way to the command line. */
bool command_line_overrides(const struct command_line *line, const struct slurm_option *option);
