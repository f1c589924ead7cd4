/* The request that a script's #SBATCH lines add up to. */
#pragma once

#include "common/script/slurm_options.h"

/* Fills in the script's request and totals. An error quotes the options that are at odds. */
bool slurm_settle(struct slurm_header *header, GError **error);
