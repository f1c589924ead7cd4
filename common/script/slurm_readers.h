/* The readers that the table of sbatch's options names, one for each option with a meaning here. */
#pragma once

#include "common/script/slurm_options.h"

typedef bool slurm_reader(struct slurm_header *header, const char *value, GError **error);

slurm_reader sbatch_array, sbatch_begin, sbatch_chdir, sbatch_constraint, sbatch_licenses,
    sbatch_cpus_per_gpu, sbatch_cpus_per_task, sbatch_dependency, sbatch_error, sbatch_exclusive,
    sbatch_export, sbatch_gpus, sbatch_gpus_per_node, sbatch_gpus_per_task, sbatch_gres,
    sbatch_hold, sbatch_input, sbatch_job_name, sbatch_mail_type, sbatch_mail_user, sbatch_mem,
    sbatch_mem_per_cpu, sbatch_mem_per_gpu, sbatch_nice, sbatch_no_requeue, sbatch_nodes,
    sbatch_ntasks, sbatch_ntasks_per_gpu, sbatch_ntasks_per_node, sbatch_open_mode, sbatch_output,
    sbatch_requeue, sbatch_signal, sbatch_time;
