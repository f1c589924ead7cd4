/* Commands' streams are files in memory, not pipes, so a daemon that a command leaves behind holds
 * nothing up. */
#include "adapters/own_commands.h"

#include "common/front_ends.h"
#include "common/tree.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPLAINT_MAX_BYTES = 1000, WAIT_MAX_STEP_US = 50000, EXIT_CANNOT_RUN = 126 };

/* The helper's real ids are the gateway's, which a job must not inherit. */
static void prepare_child(G_GNUC_UNUSED void *unused)
{
    const uid_t user = geteuid();
    const gid_t group = getegid();

    setsid();
    if ((getgid() != group && setresgid(group, group, group) != 0) ||
        (getuid() != user && setresuid(user, user, user) != 0))
        _exit(EXIT_CANNOT_RUN);
}

static bool spawn(const char *const *argv, char *const *environment, GSpawnFlags flags,
                  const int streams[3], pid_t *pid, GError **error)
{
    g_autoptr(GError) cause = NULL;

    /* The front ends are last on an account's PATH, so they would run only for lack of Slurm. */
    if (front_ends_include(argv[0])) {
        g_autofree char *real =
            front_ends_bypass(argv[0], g_environ_getenv((char **)environment, "PATH"));

        if (!real)
            return fail(error, ERR_PROGRAM, _("cannot find Slurm's own %s on the PATH"), argv[0]);
    }
    return g_spawn_async_with_fds("/", (char **)argv, (char **)environment,
                                  flags | G_SPAWN_SEARCH_PATH_FROM_ENVP, prepare_child, NULL, pid,
                                  streams[0], streams[1], streams[2], &cause) ||
           fail(error, ERR_PROGRAM, "%s", cause->message);
}

static size_t size_of(int fd)
{
    struct stat info;

    return fstat(fd, &info) == 0 ? (size_t)info.st_size : 0;
}

static GString *read_stream(int fd, size_t limit)
{
    GString *text = g_string_set_size(g_string_new(NULL), MIN(size_of(fd), limit));
    ssize_t got = fd_read_at(fd, text->str, text->len, 0);

    return g_string_truncate(text, MAX(got, 0));
}

static char *read_complaint(int fd)
{
    GString *text = read_stream(fd, COMPLAINT_MAX_BYTES);

    return g_strdelimit(g_strstrip(g_string_free(text, FALSE)), "\n", ' ');
}

/* What it has said may be why: sbatch keeps trying while Slurm takes no more jobs. */
static bool time_out(const char *program, int deadline_s, int err, GError **error)
{
    g_autofree char *said = read_complaint(err);

    return fail(error, ERR_TIMED_OUT, _("%s did not answer within %d s%s%s"), program, deadline_s,
                *said ? ": " : "", said);
}

static bool await_exit(pid_t pid, const char *program, int deadline_s, const int streams[3],
                       int *status, GError **error)
{
    int64_t began = g_get_monotonic_time();

    for (;;) {
        pid_t done = waitpid(pid, status, WNOHANG);
        if (done < 0)
            return fail_errno(error, _("could not wait for %s"), program);
        int64_t waited = g_get_monotonic_time() - began;
        bool flooding = size_of(streams[1]) + size_of(streams[2]) > COMMAND_MAX_OUTPUT;
        if (done == 0 && (flooding || waited > deadline_s * G_TIME_SPAN_SECOND)) {
            kill(-pid, SIGKILL);
            waitpid(pid, status, 0);
            if (!flooding)
                return time_out(program, deadline_s, streams[2], error);
        }
        if (flooding)
            return fail(error, ERR_TOO_LARGE, _("%s printed too much"), program);
        if (done == pid)
            return true;
        g_usleep(CLAMP(waited / 4, 2000, WAIT_MAX_STEP_US));
    }
}

/* Some managers complain on stdout. */
static bool check_status(const char *program, int status, int out, int err, GError **error)
{
    if (status == 0)
        return true;
    g_autofree char *said = read_complaint(size_of(err) ? err : out);
    if (*said)
        return fail(error, ERR_PROGRAM, _("%s failed: %s"), program, said);
    if (WIFSIGNALED(status))
        return fail(error, ERR_PROGRAM, _("%s was killed by signal %d"), program, WTERMSIG(status));
    return fail(error, ERR_PROGRAM, _("%s failed with status %d"), program, WEXITSTATUS(status));
}

GString *own_run(const struct own_command *command, GError **error)
{
    const char *const *argv = command->argv;
    const char *input = command->input;
    auto_fd in = memfd_create("stdin", MFD_CLOEXEC);
    auto_fd out = memfd_create("stdout", MFD_CLOEXEC);
    auto_fd err = memfd_create("stderr", MFD_CLOEXEC);
    const int streams[3] = {in, out, err};
    pid_t pid;
    int status;

    if (in < 0 || out < 0 || err < 0 || !fd_write_all(in, input, strlen(input)) ||
        lseek(in, 0, SEEK_SET) != 0) {
        error_set_errno(error, _("could not run %s"), argv[0]);
        return NULL;
    }
    if (!spawn(argv, command->environment, G_SPAWN_DO_NOT_REAP_CHILD, streams, &pid, error) ||
        !await_exit(pid, argv[0], command->deadline_s, streams, &status, error))
        return NULL;
    if (command->any_status && WIFEXITED(status) && size_of(out) > 0)
        status = 0;
    if (!check_status(argv[0], status, out, err, error))
        return NULL;
    return read_stream(command->any_status && size_of(out) == 0 ? err : out, COMMAND_MAX_OUTPUT);
}

bool own_start(const char *const *argv, char *const *environment, const int streams[3], pid_t *pid,
               GError **error)
{
    return spawn(argv, environment, G_SPAWN_DEFAULT, streams, pid, error);
}

bool own_start_child(const char *const *argv, char *const *environment, int log, pid_t *pid,
                     GError **error)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    posix_spawnattr_init(&attributes);
    posix_spawn_file_actions_init(&actions);
    const bool prepared =
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0;
    const int cause =
        prepared ? posix_spawn(pid, argv[0], &actions, &attributes, (char **)argv, environment)
                 : ENOMEM;

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = cause;
    return cause == 0 || fail_errno(error, _("could not run %s"), argv[0]);
}
