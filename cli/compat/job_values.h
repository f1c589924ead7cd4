/* A job's values as Slurm writes them, for the rows of selection_rows(). */
#pragma once

#include "cli/compat/columns.h"

/* Gives a row the nodes, outcome, use and local id of the last attempt in the job's `details`. */
void job_take_last_attempt(json_t *row, const json_t *details);

int64_t job_elapsed_s(const json_t *job);
int64_t job_limit_s(const json_t *job);
int64_t job_cpu_count(const json_t *job);
int64_t job_requested(const json_t *job, const char *field);
char *job_number_text(int64_t number);

/* Over all nodes. `unit` is as in notation_size(). */
char *job_memory_in(const json_t *job, char unit);

column_reader job_array_id, job_cpus, job_cpus_per_task, job_dependencies, job_elapsed,
    job_exit_code, job_features, job_first_node, job_folder, job_gres, job_licences, job_limit,
    job_min_memory, job_nice, job_node_count, job_nodes, job_reason, job_reservation, job_resources,
    job_state_code, job_state_name, job_submitted, job_task_id, job_tasks;

/* The time limit's end, while the job runs. */
column_reader job_end;
column_reader job_start;
