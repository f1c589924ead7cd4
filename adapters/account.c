/* The gateway's own account, and its commands. Their streams are files in memory, not pipes, so a
 * daemon that a command leaves behind holds nothing up. */
#include "adapters/account.h"

#include "adapters/budget.h"
#include "common/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_MAX_BYTES = 256 << 20, COMPLAINT_MAX_BYTES = 1000, WAIT_MAX_STEP_US = 50000 };

struct account {
    char *spool;
    char *mark;
    GStrv environment;
    struct budget *budget;
};

static GStrv with_variables(GStrv environment, const char *const *variables)
{
    for (; variables && *variables; variables++) {
        g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1] ? parts[1] : "", TRUE);
    }
    return environment;
}

struct account *account_new(const char *spool, char *const *variables)
{
    struct account *account = g_new0(struct account, 1);
    const struct passwd *entry = getpwuid(geteuid());
    const char *path = g_getenv("PATH");
    const char *home = g_getenv("HOME");
    struct stat info;
    GStrv environment = g_environ_setenv(NULL, "PATH", path ? path : "/usr/bin:/bin", TRUE);

    if (entry) {
        environment = g_environ_setenv(environment, "HOME", entry->pw_dir, TRUE);
        environment = g_environ_setenv(environment, "USER", entry->pw_name, TRUE);
        environment = g_environ_setenv(environment, "LOGNAME", entry->pw_name, TRUE);
    }
    /* After `su` it may be another account's. */
    if (home && stat(home, &info) == 0 && info.st_uid == geteuid())
        environment = g_environ_setenv(environment, "HOME", home, TRUE);
    if (g_getenv("LANG"))
        environment = g_environ_setenv(environment, "LANG", g_getenv("LANG"), TRUE);
    account->spool = g_strdup(spool);
    account->budget = budget_new();
    account->environment = with_variables(environment, (const char *const *)variables);
    return account;
}

void account_free(struct account *account)
{
    g_free(account->spool);
    g_free(account->mark);
    g_strfreev(account->environment);
    budget_free(account->budget);
    g_free(account);
}

void account_expect_mark(struct account *account, const char *mark)
{
    g_free(account->mark);
    account->mark = g_strdup(mark);
}

const char *account_spool_mark(const struct account *account)
{
    return account->mark;
}

uid_t account_uid(G_GNUC_UNUSED const struct account *account)
{
    return geteuid();
}

const char *account_spool(const struct account *account)
{
    return account->spool;
}

void account_set_budget(const struct account *account, int64_t calls_per_minute)
{
    budget_set(account->budget, calls_per_minute);
}

static void enter_own_session(G_GNUC_UNUSED void *unused)
{
    setsid();
}

static bool spawn(const char *const *argv, char *const *environment, GSpawnFlags flags,
                  const int streams[3], pid_t *pid, GError **error)
{
    g_autoptr(GError) cause = NULL;

    return g_spawn_async_with_fds("/", (char **)argv, (char **)environment,
                                  flags | G_SPAWN_SEARCH_PATH_FROM_ENVP, enter_own_session, NULL,
                                  pid, streams[0], streams[1], streams[2], &cause) ||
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

static bool await_exit(pid_t pid, const struct invocation *invocation, const int streams[3],
                       int *status, GError **error)
{
    int64_t began = g_get_monotonic_time();

    for (;;) {
        pid_t done = waitpid(pid, status, WNOHANG);
        if (done < 0)
            return fail_errno(error, _("could not wait for %s"), invocation->argv[0]);
        int64_t waited = g_get_monotonic_time() - began;
        bool flooding = size_of(streams[1]) + size_of(streams[2]) > OUTPUT_MAX_BYTES;
        if (done == 0 && (flooding || waited > invocation->deadline_s * G_TIME_SPAN_SECOND)) {
            kill(-pid, SIGKILL);
            waitpid(pid, status, 0);
            if (!flooding)
                return fail(error, ERR_TIMED_OUT, _("%s did not answer within %d s"),
                            invocation->argv[0], invocation->deadline_s);
        }
        if (flooding)
            return fail(error, ERR_TOO_LARGE, _("%s printed too much"), invocation->argv[0]);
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
    g_autoptr(GString) text = read_stream(size_of(err) ? err : out, COMPLAINT_MAX_BYTES);
    const char *said = g_strdelimit(g_strstrip(text->str), "\n", ' ');
    if (*said)
        return fail(error, ERR_PROGRAM, _("%s failed: %s"), program, said);
    if (WIFSIGNALED(status))
        return fail(error, ERR_PROGRAM, _("%s was killed by signal %d"), program, WTERMSIG(status));
    return fail(error, ERR_PROGRAM, _("%s failed with status %d"), program, WEXITSTATUS(status));
}

GString *account_run(const struct account *account, const struct invocation *invocation,
                     GError **error)
{
    auto_fd in = memfd_create("stdin", MFD_CLOEXEC);
    auto_fd out = memfd_create("stdout", MFD_CLOEXEC);
    auto_fd err = memfd_create("stderr", MFD_CLOEXEC);
    const int streams[3] = {in, out, err};
    const char *input = invocation->input ? invocation->input : "";
    g_auto(GStrv) environment =
        with_variables(g_strdupv(account->environment), invocation->variables);
    pid_t pid;
    int status;

    if (in < 0 || out < 0 || err < 0 || !fd_write_all(in, input, strlen(input)) ||
        lseek(in, 0, SEEK_SET) != 0) {
        error_set_errno(error, _("could not run %s"), invocation->argv[0]);
        return NULL;
    }
    if (!invocation->unbudgeted)
        budget_spend(account->budget);
    if (!spawn(invocation->argv, environment, G_SPAWN_DO_NOT_REAP_CHILD, streams, &pid, error) ||
        !await_exit(pid, invocation, streams, &status, error))
        return NULL;
    if (invocation->any_status && WIFEXITED(status) && size_of(out) > 0)
        status = 0;
    if (!check_status(invocation->argv[0], status, out, err, error))
        return NULL;
    return read_stream(invocation->any_status && size_of(out) == 0 ? err : out, OUTPUT_MAX_BYTES);
}

bool account_start(const struct account *account, const char *const *argv, char *const *environment,
                   const char *log, pid_t *pid, GError **error)
{
    auto_fd output = account_open(account, log, ACCESS_WRITE, error);

    return output >= 0 &&
           spawn(argv, environment, G_SPAWN_DEFAULT, (int[]){-1, output, output}, pid, error);
}

void account_signal(G_GNUC_UNUSED const struct account *account, pid_t pid, int signal)
{
    kill(pid, signal);
}
