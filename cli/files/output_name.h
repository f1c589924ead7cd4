/* The file names that a script's -o and -e patterns stand for. */
#pragma once

#include "common/json.h"

/* Fills in Slurm's %j, %x and so on from a job as the centre shows it. What is filled in can add
 * no folder, since a site chooses some of it. The caller checks the path. */
char *output_name_expand(const char *pattern, const json_t *job);
