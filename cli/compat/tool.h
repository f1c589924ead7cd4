/* What the front ends have in common: messages in Slurm's manner, and its lists.
 * Programs match on Slurm's own words, so those are not marked for translation. */
#pragma once

#include "common/command.h"

/* Each returns its exit status, and sets `error` for what it has not said itself. */
typedef int tool_main(int argc, char **argv, GError **error);
tool_main sacct_main, sacctmgr_main, sbatch_main, scancel_main, scontrol_main, sinfo_main,
    squeue_main, srun_main;

void tool_print_date(void); /* the line above a long listing */

/* "PROGRAM: TEXT" and "PROGRAM: error: TEXT" on stderr. */
void tool_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
void tool_complain(const char *format, ...) G_GNUC_PRINTF(1, 2);
void tool_report(const GError *error);

/* The items of a comma list, without empty ones. NULL gives NULL. */
GStrv tool_split(const char *list);
