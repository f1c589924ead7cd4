/* Becoming one task of a step: its variables, its streams and its labels. */
#include "gateway/runner/srun/srun.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* As srun's tasks end when their program is not there. */
enum { EXIT_NO_PROGRAM = 2, EXIT_SIGNALLED = 128, LINE_BYTES = 16 * 1024 };

static bool begins_with(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

static bool is_exported(const struct record *plan, const char *variable)
{
    static const char *const always[] = {"SLURM", "GRID_", "PMI",   "OMPI_",   "PRTE",
                                         "HYDRA", "MPI_",  "CUDA_", "TMPDIR=", NULL};

    for (const char *name = NULL; (name = record_next(plan, "only", name));)
        if (strncmp(variable, name, strlen(name)) == 0)
            return true;
    return !record_get(plan, "restricted") || begins_with(variable, always);
}

/* What a starter has set for this host stands. */
static void take_variables(const struct record *plan)
{
    static const char *const of_host[] = {"HOSTNAME=", "TMPDIR=", "CUDA_VISIBLE_DEVICES=", NULL};

    for (const char *variable = NULL; (variable = record_next(plan, "env", variable));) {
        char *name = format("%.*s", (int)strcspn(variable, "="), variable);

        if (!begins_with(variable, of_host) || !getenv(name))
            putenv((char *)variable);
        free(name);
    }
}

static char **exported_variables(const struct record *plan)
{
    size_t count = 0;

    while (environ[count])
        count++;

    char **variables = allocate(count, sizeof *variables);
    count = 0;
    for (char **variable = environ; *variable; variable++)
        if (is_exported(plan, *variable))
            variables[count++] = *variable;
    return variables;
}

static void redirect(const struct record *plan, const struct place *place)
{
    static const char *const keys[] = {"input", "output", "error"};
    const int64_t reader = record_number(plan, "input_rank", place->rank);

    for (int stream = 0; stream < 3; stream++) {
        char *name = stream == STDIN_FILENO && reader != place->rank
                         ? format("/dev/null")
                         : plan_file_name(plan, keys[stream], place);
        int fd = name ? open(name, O_CLOEXEC | (stream ? O_WRONLY | O_APPEND : O_RDONLY)) : stream;

        if (fd < 0 || dup2(fd, stream) < 0)
            refuse("cannot open %s: %s", name, strerror(errno));
        free(name);
    }
}

static _Noreturn void execute(const struct record *plan)
{
    const char *program = record_get(plan, "program");
    char **variables = exported_variables(plan);
    size_t count;
    char **words = list_values(plan, "arg", &count);
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(program, words, variables);
    dprintf(STDERR_FILENO, "srun: error: cannot run %s: %s\n", words[0], strerror(errno));
    _exit(EXIT_NO_PROGRAM);
}

struct lines {
    char text[LINE_BYTES];
    size_t size;
};

/* Passes on each whole line in one write, so that tasks' lines do not mix. False at the end. */
static bool pass_lines(int from, int to, struct lines *lines, const char *label)
{
    const ssize_t got = read(from, lines->text + lines->size, sizeof lines->text - lines->size);
    size_t done = 0;

    lines->size += got > 0 ? got : 0;
    while (done < lines->size) {
        char *start = lines->text + done;
        const char *end = memchr(start, '\n', lines->size - done);
        const size_t length = end ? (size_t)(end - start) : lines->size - done;

        if (!end && got > 0 && length < sizeof lines->text)
            break;
        const struct iovec parts[] = {{(char *)label, strlen(label)}, {start, length}, {"\n", 1}};
        if (writev(to, parts, 3) < 0)
            return false;
        done += length + (end != NULL);
    }
    memmove(lines->text, lines->text + done, lines->size -= done);
    return got > 0;
}

/* Stays between the program and its streams. Signals reach the program through their group. */
static _Noreturn void execute_labelled(const struct record *plan, const char *label)
{
    static struct lines lines[2];
    int out[2], err[2], status = 0;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    const pid_t child = pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        refuse("cannot start a task: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(out[1], STDOUT_FILENO);
        dup2(err[1], STDERR_FILENO);
        execute(plan);
    }
    close(out[1]);
    close(err[1]);
    for (struct pollfd ends[] = {{out[0], POLLIN}, {err[0], POLLIN}};
         ends[0].fd >= 0 || ends[1].fd >= 0;) {
        poll(ends, 2, -1);
        for (int i = 0; i < 2; i++) {
            if (ends[i].revents && !pass_lines(ends[i].fd, STDOUT_FILENO + i, &lines[i], label)) {
                close(ends[i].fd);
                ends[i].fd = -1;
            }
        }
    }
    waitpid(child, &status, 0);
    _exit(WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status));
}

void task_become(const struct record *plan, const struct place *place)
{
    const char *folder = record_get(plan, "folder");
    const int width = (int)record_number(plan, "label", 0);

    if (!folder || chdir(folder) != 0)
        refuse("%s: cannot enter the step's folder: %s", place->host, strerror(errno));
    take_variables(plan);
    putenv(format("SLURM_PROCID=%d", place->rank));
    putenv(format("SLURM_NODEID=%d", place->node));
    putenv(format("SLURM_LOCALID=%d", place->local));
    setenv("SLURMD_NODENAME", place->host, 1);
    redirect(plan, place);
    if (width)
        execute_labelled(plan, format("%*d: ", width, place->rank));
    execute(plan);
}

void task_start_from_file(char *const *arguments)
{
    static const char *const rank_names[] = {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", NULL};
    const char *rank = arguments[1];
    size_t size = 0;
    char *text = file_read(AT_FDCWD, arguments[0], SPOOL_MAX_JOB, &size);
    struct record plan;
    struct place place;

    for (const char *const *name = rank_names; *name && !rank; name++)
        rank = getenv(*name);
    if (!text || !record_parse(text, size, &plan))
        refuse("cannot read %s", arguments[0]);
    if (!rank || !plan_place(&plan, (int)strtol(rank, NULL, 10), &place))
        refuse("mpiexec did not tell a task its rank");
    if (arguments[1])
        file_write(AT_FDCWD, format(TASK_STARTED, arguments[0], place.rank), "", 0);
    task_become(&plan, &place);
}
