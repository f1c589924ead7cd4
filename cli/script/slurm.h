/* The Slurm dialect: #SBATCH lines, read as sbatch reads them. */
#pragma once

#include "cli/script/dialect.h"

bool slurm_read(struct script *script, const GArray *directives, GError **error);
