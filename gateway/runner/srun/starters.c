/* Other programs that start tasks: the manager's on other hosts, and MPI's launcher. */
#include "gateway/runner/srun/srun.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The names of the libraries that a program needs stand near its start. */
enum { HEAD_BYTES = 8 << 20 };

char **starter_for_hosts(const struct step *step)
{
    static const struct {
        const char *manager;
        const char *words[STARTER_MAX_WORDS];
    } starters[] = {
        {"sge", {"qrsh", "-inherit", "-noshell"}},
        {"pbs", {"pbs_tmrsh"}},
        {"lsf", {"blaunch"}},
    };
    const char *manager = record_get(&step->run.job, "manager");

    for (size_t i = 0; manager && i < sizeof starters / sizeof *starters; i++) {
        if (strcmp(manager, starters[i].manager) != 0)
            continue;

        char **words = allocate(STARTER_MAX_WORDS, sizeof *words);
        memcpy(words, starters[i].words, sizeof starters[i].words);
        words[0] = program_of_site(words[0]);
        if (!words[0])
            refuse("cannot start tasks on other nodes: %s is not on the PATH",
                   starters[i].words[0]);
        return words;
    }
    refuse("cannot start tasks on other nodes: this site's manager has no way to");
}

static bool links(const char *program, const char *library)
{
    return program_contains(program, "\177ELF", 4, 4) &&
           program_contains(program, library, strlen(library), HEAD_BYTES);
}

/* Debian names each launcher after its MPI, and the wrong one would start lone ranks in silence. */
static char *find_launcher(const char *program)
{
    const char *own = links(program, "libmpich")       ? "mpiexec.mpich"
                      : links(program, "libmpi.so.40") ? "mpiexec.openmpi"
                                                       : NULL;
    char *plain = program_find("mpiexec", getenv("PATH"));
    char *beside =
        plain && own ? format("%.*s/%s", (int)(strrchr(plain, '/') - plain), plain, own) : NULL;

    if (!beside || access(beside, X_OK) != 0) {
        free(beside);
        return plain;
    }
    free(plain);
    return beside;
}

/* HOST:TASKS,... as both kinds of launcher read it; NULL if all tasks are on the first host. */
static char *list_hosts(const struct step *step)
{
    char *list = NULL;

    for (int host = 0; step->shares[0] < step->tasks && host < step->run.hosts.count; host++) {
        if (!step->shares[host])
            continue;

        char *longer = format("%s%s%s:%d", list ? list : "", list ? "," : "",
                              step->run.hosts.items[host].name, step->shares[host]);
        free(list);
        list = longer;
    }
    return list;
}

char **starter_for_mpi(struct step *step)
{
    const char *program = record_get(&step->plan, "program");
    const char *kind = step->options.mpi;

    if (step->tasks == 1 || (kind && strcmp(kind, "none") == 0))
        return NULL;

    const bool linked =
        links(program, "libmpi.so") || links(program, "libmpich") || links(program, "libmpi_");
    char *launcher = linked || kind ? find_launcher(program) : NULL;
    if (!launcher && linked)
        refuse("%s is an MPI program, which needs mpiexec on the PATH at this site", program);
    if (!launcher && kind)
        dprintf(STDERR_FILENO, "srun: warning: --mpi is passed over, since there is no mpiexec on "
                               "the PATH; the tasks cannot use MPI together\n");
    if (!launcher)
        return NULL;

    char *hosts = list_hosts(step);
    char *const all[] = {launcher,
                         "-n",
                         format("%d", step->tasks),
                         hosts ? "-host" : NULL,
                         hosts,
                         format("%s/" SPOOL_BIN "/srun", step->run.path),
                         TASK_OPTION,
                         (char *)plan_save(step)};
    char **words = allocate(sizeof all / sizeof *all, sizeof *words);
    for (size_t i = 0, count = 0; i < sizeof all / sizeof *all; i++)
        if (all[i])
            words[count++] = all[i];

    /* The step has been fitted already, and other steps may share its host. */
    setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", 0);
    setenv("OMPI_MCA_hwloc_base_binding_policy", "none", 0);
    setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", 0);
    setenv("PRTE_MCA_hwloc_default_binding_policy", "none", 0);
    return words;
}

void starter_become(char *const *words)
{
    sigset_t none;

    /* A launcher that saw these would call srun in its turn. The tasks get them from the plan. */
    for (size_t i = 0; environ[i];) {
        char *name = format("%.*s", (int)strcspn(environ[i], "="), environ[i]);

        if (strncmp(name, "SLURM", strlen("SLURM")) == 0 && getenv(name))
            unsetenv(name);
        else
            i++;
        free(name);
    }
    environment_unhide();
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(words[0], words);
    refuse("cannot run %s: %s", words[0], strerror(errno));
}
