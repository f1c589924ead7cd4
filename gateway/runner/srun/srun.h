/* The runner under the name srun. At a Slurm site it hands over to the real one. Elsewhere it runs
 * a step itself: a process for each task, on other hosts through the manager's remote starter, and
 * an MPI program through mpiexec. What it cannot do it refuses. */
#pragma once

#include "gateway/runner/runner.h"

/* Followed by a step's file and a rank, it starts one task. Without a rank, MPI gives it. */
#define TASK_OPTION "--grid-task"

/* Of those two, the name of a file by which a task on another host shows that it began. */
#define TASK_STARTED "%s.%d"

/* The PATH that the site gave the job, before the user's variables. */
#define SITE_PATH "GRID_SITE_PATH"

/* 0 and NULL mean "not given". */
struct step_options {
    int tasks;
    int nodes;
    int tasks_per_node;
    int cpus_per_task;
    int first_node;
    int time_s;
    const char *node_list;
    const char *excluded;
    const char *folder;
    const char *input;
    const char *output;
    const char *error;
    const char *export;
    const char *mpi;
    bool append;
    bool exclusive;
    bool kill_on_failure;
    bool label;
    bool overcommit;
    bool shares_gpus; /* it asks for a part of the job's GPUs */
    char **command;
};

struct step {
    struct step_options options;
    struct run run; /* the job's folder, description and hosts */
    int id;
    int tasks;
    int cpus_per_task;
    int *shares;        /* its tasks on each of the job's hosts */
    struct record plan; /* all that a task needs to know; plan.c has the keys */
    char *plan_text;
    char *plan_file; /* NULL until it is saved */
};

/* Where a task runs. */
struct place {
    int rank;
    int node;
    int local;
    char host[HOST_NAME_MAX * 4];
};

/* programs.c */

/* Prints an error as srun does, and exits with 1. */
_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The first program of that name in `path`, which may be NULL; or NULL. */
char *program_find(const char *name, const char *path);

/* One of the site's own, and not a front end or this program; or NULL. */
char *program_of_site(const char *name);

/* Whether the file has `text` in its first `limit` bytes. */
bool program_contains(const char *file, const char *text, size_t size, size_t limit);

/* options.c */

void options_parse(struct step_options *options, int argc, char **argv);

/* placement.c */

/* Gives the step its id and its shares. One that is exclusive waits until its CPUs are free. */
void step_place(struct step *step);

/* plan.c */

void plan_make(struct step *step);
const char *plan_save(struct step *step);
bool plan_place(const struct record *plan, int rank, struct place *place);

/* The task's file for "input", "output" or "error"; NULL if it has srun's own stream. */
char *plan_file_name(const struct record *plan, const char *key, const struct place *place);

/* task.c */

_Noreturn void task_become(const struct record *plan, const struct place *place);

/* `arguments` follow TASK_OPTION. */
_Noreturn void task_start_from_file(char *const *arguments);

/* starters.c */

enum { STARTER_MAX_WORDS = 10 }; /* with room for the host and the task */

/* The words that run a command on another host, up to that host's name. Refuses if there are none.
 */
char **starter_for_hosts(const struct step *step);

/* The whole command that runs the step through MPI's launcher; NULL if it is no MPI step. */
char **starter_for_mpi(struct step *step);

/* Becomes such a command, in the environment that the site's manager gave. */
_Noreturn void starter_become(char *const *words);

/* step.c */

/* Returns the highest status of the tasks. */
int step_run(struct step *step);
