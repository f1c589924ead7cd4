/* Starting the script: its streams, folder, environment and command. */
#include "gateway/runner/runner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, BUSY_TRIES = 100, BUSY_WAIT_US = 10000 };

/* Tells the job's stderr and, through `report`, the result why the command never began. */
__attribute__((format(printf, 2, 3))) static _Noreturn void give_up(int report, const char *format,
                                                                    ...)
{
    int cause = errno;
    char what[MESSAGE_SIZE / 2];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    dprintf(report, "%s: %s", what, strerror(cause));
    dprintf(STDERR_FILENO, "gridspan: %s: %s\n", what, strerror(cause));
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* The command, after one free place for an interpreter. */
static char **read_command(const struct record *job)
{
    size_t count;
    char **command = list_values(job, "arg", &count);
    char **words = allocate(1 + count, sizeof *words);

    memcpy(words + 1, command, count * sizeof *words);
    free(command);
    return words;
}

static _Noreturn void execute(const struct run *run, const struct streams *streams, int report)
{
    const char *folder = record_get(&run->job, "folder");
    bool is_script = record_get(&run->job, "script") != NULL;
    char **words = read_command(&run->job);

    if (!words[1] || !folder)
        give_up(report, MESSAGE("cannot read the command"));
    if (chdir(folder) != 0)
        give_up(report, MESSAGE("cannot enter the folder %s"), folder);
    errno = streams->cause;
    if (streams->refused)
        give_up(report, MESSAGE("cannot write its output to %s"), streams->refused);
    srun_note_site();
    if (!environment_enter(run) || !srun_install(run) || !checkpoint_install(run))
        give_up(report, MESSAGE("cannot write its node file and commands to the spool"));
    if (record_get(&run->job, "setup")) {
        execv("/bin/bash", setup_wrap(run, words + 1));
        give_up(report, MESSAGE("cannot run /bin/bash for the set-up lines"));
    }

    /* A process that the gateway was forking may still have the file open for writing. */
    for (int tries = 0; tries < BUSY_TRIES; tries++) {
        if (is_script)
            execv(words[1], words + 1);
        else
            execvp(words[1], words + 1);
        if (errno != ETXTBSY)
            break;
        usleep(BUSY_WAIT_US);
    }
    if (!is_script)
        give_up(report, MESSAGE("cannot run %s"), words[1]);
    if (errno == ENOEXEC) {
        words[0] = "bash";
        execv("/bin/bash", words);
    }
    give_up(report, MESSAGE("cannot run the interpreter on the script's first line"));
}

static _Noreturn void become_script(const struct run *run, const struct streams *streams,
                                    int report)
{
    sigset_t none;

    /* In a group of its own, the script's `kill 0` spares the runner. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = 0; fd < 3; fd++)
        dup2(streams->fds[fd], fd);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execute(run, streams, report);
}

static bool broken(struct run *run, const char *what)
{
    snprintf(run->message, sizeof run->message, MESSAGE("could not %s: %s"), what, strerror(errno));
    run->ending = ENDING_BROKEN;
    return false;
}

bool launch(struct run *run, char *const *hosts)
{
    struct streams streams = {0};
    int report[2];

    if (!hosts_survey(run, hosts) || !streams_open(run, &streams))
        return broken(run, MESSAGE("write to the spool"));
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || pipe2(report, O_CLOEXEC) != 0)
        return broken(run, MESSAGE("prepare to watch the job"));
    pid_t child = fork();
    if (child < 0)
        return broken(run, MESSAGE("start a process"));
    if (child == 0)
        become_script(run, &streams, report[1]);

    run->script = child;
    close(report[1]);
    if (read(report[0], run->message, sizeof run->message - 1) < 0)
        run->message[0] = '\0';
    close(report[0]);
    for (int i = 0; i < 3; i++)
        close(streams.fds[i]);
    free(streams.refused);
    return true;
}
