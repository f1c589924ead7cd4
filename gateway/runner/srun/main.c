/* Putting srun on a job's PATH, and its start. */
#include "gateway/runner/srun/srun.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void srun_note_site(void)
{
    const char *path = getenv("PATH");

    if (path)
        setenv(SITE_PATH, path, 1);
}

bool srun_install(const struct run *run)
{
    const char *path = getenv("PATH");

    if (!command_install(run, "srun"))
        return false;
    putenv(format("GRID_SRUN=%s/" SPOOL_BIN "/srun", run->path));
    putenv(format("PATH=%s/" SPOOL_BIN ":%s", run->path, path ? path : "/usr/bin:/bin"));
    if (record_get(&run->job, "login_shell"))
        setenv("BASH_FUNC_srun%%", "() { \"$GRID_SRUN\" \"$@\"\n}", 1);
    return true;
}

static void read_hosts(struct run *run, char *text)
{
    struct hosts *hosts = &run->hosts;
    char *rest;

    hosts->items = allocate(strlen(text), sizeof *hosts->items);
    hosts->cpus_per_task = (int)record_number(&run->job, "cpus_per_task", 1);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *tasks = line + strcspn(line, " ");

        hosts->items[hosts->count++] = (struct host){line, (int)strtol(tasks, NULL, 10)};
        *tasks = '\0';
    }
}

/* The link lies in the attempt's folder, so it finds its job also with the environment cleared. */
static void find_job(struct run *run, const char *called)
{
    size_t size = 0;

    if (!command_find_job(run, getenv("GRID_SRUN") ? getenv("GRID_SRUN") : called))
        refuse("cannot find the job that this runs in; keep the variable GRID_SRUN");

    char *shares = file_read(run->folder, SPOOL_SHARES, SPOOL_MAX_JOB, &size);
    if (shares)
        read_hosts(run, shares);
    if (run->hosts.count == 0)
        refuse("cannot read the job's nodes");
}

static _Noreturn void hand_over(char **argv)
{
    char *real = program_of_site("srun");

    if (!real)
        refuse("Slurm's srun is not on this node's PATH");
    environment_unhide();
    argv[0] = real;
    execv(real, argv);
    refuse("cannot run %s: %s", real, strerror(errno));
}

int srun_main(int argc, char **argv)
{
    static struct step step;

    if (argc > 2 && strcmp(argv[1], TASK_OPTION) == 0)
        task_start_from_file(argv + 2);
    find_job(&step.run, argv[0]);

    const char *manager = record_get(&step.run.job, "manager");
    if (manager && strcmp(manager, "slurm") == 0)
        hand_over(argv);
    options_parse(&step.options, argc, argv);
    step_place(&step);
    plan_make(&step);
    return step_run(&step);
}
