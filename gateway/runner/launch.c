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

static bool belongs_to_manager(const struct record *job, const char *variable)
{
    for (const char *prefix = NULL; (prefix = record_next(job, "keep", prefix));) {
        if (strncmp(variable, prefix, strlen(prefix)) != 0)
            continue;
        char *name = strndup(variable, strcspn(variable, "="));
        bool is_set = name && getenv(name);
        free(name);
        return is_set;
    }
    return false;
}

static void set_environment(const struct record *job)
{
    for (const char *variable = NULL; (variable = record_next(job, "env", variable));)
        if (!belongs_to_manager(job, variable))
            putenv((char *)variable);
    for (const char *variable = NULL; (variable = record_next(job, "set", variable));)
        putenv((char *)variable);
}

/* Sets each variable that the description names under `key`. */
static void set_named(const struct record *job, const char *key, const char *value)
{
    for (const char *name = NULL; value && (name = record_next(job, key, name));)
        setenv(name, value, 1);
}

static void set_host_variables(const struct record *job, char *const *hosts)
{
    char *list = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&list, &size);
    char number[24];
    size_t count = 0;

    for (; hosts[count]; count++)
        if (stream)
            fprintf(stream, "%s%s", count ? "," : "", hosts[count]);
    if (stream)
        fclose(stream);
    snprintf(number, sizeof number, "%zu", count);
    set_named(job, "host_count", number);
    set_named(job, "host_list", list);
    set_named(job, "first_host", hosts[0]);
    free(list);
}

/* The command, after one free place for an interpreter. */
static char **read_command(const struct record *job)
{
    size_t count = 0;

    for (const char *word = NULL; (word = record_next(job, "arg", word));)
        count++;
    char **words = count ? calloc(count + 2, sizeof *words) : NULL;
    count = 1;
    for (const char *word = NULL; words && (word = record_next(job, "arg", word));)
        words[count++] = (char *)word;
    return words;
}

static _Noreturn void execute(const struct run *run, char *const *hosts, int report)
{
    const char *folder = record_get(&run->job, "folder");
    bool is_script = record_get(&run->job, "script") != NULL;
    char **words = read_command(&run->job);

    if (!words || !words[1] || !folder)
        give_up(report, "cannot read the command");
    if (chdir(folder) != 0)
        give_up(report, "cannot enter the folder %s", folder);
    set_environment(&run->job);
    set_host_variables(&run->job, hosts);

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
        give_up(report, "cannot run %s", words[1]);
    if (errno == ENOEXEC) {
        words[0] = "bash";
        execv("/bin/bash", words);
    }
    give_up(report, "cannot run the interpreter on the script's first line");
}

static _Noreturn void become_script(const struct run *run, char *const *hosts, const int streams[3],
                                    int report)
{
    sigset_t none;

    /* In a group of its own, the script's `kill 0` spares the runner. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = 0; fd < 3; fd++)
        dup2(streams[fd], fd);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execute(run, hosts, report);
}

static bool write_hosts(const struct run *run, char *const *hosts)
{
    int fd = openat(run->folder, SPOOL_NODES, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = fd >= 0;

    for (; written && *hosts; hosts++)
        written = dprintf(fd, "%s\n", *hosts) > 0;
    return fd >= 0 && close(fd) == 0 && written;
}

static bool broken(struct run *run, const char *what)
{
    snprintf(run->message, sizeof run->message, "could not %s: %s", what, strerror(errno));
    run->ending = ENDING_BROKEN;
    return false;
}

bool launch(struct run *run, char *const *hosts)
{
    const int append = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
    const int streams[3] = {
        open("/dev/null", O_RDONLY | O_CLOEXEC),
        openat(run->folder, SPOOL_STDOUT, append, 0600),
        openat(run->folder, SPOOL_STDERR, append, 0600),
    };
    int report[2];

    if (streams[0] < 0 || streams[1] < 0 || streams[2] < 0 || !write_hosts(run, hosts))
        return broken(run, "write to the spool");
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || pipe2(report, O_CLOEXEC) != 0)
        return broken(run, "prepare to watch the job");
    pid_t child = fork();
    if (child < 0)
        return broken(run, "start a process");
    if (child == 0)
        become_script(run, hosts, streams, report[1]);

    run->script = child;
    close(report[1]);
    if (read(report[0], run->message, sizeof run->message - 1) < 0)
        run->message[0] = '\0';
    close(report[0]);
    for (int i = 0; i < 3; i++)
        close(streams[i]);
    return true;
}
