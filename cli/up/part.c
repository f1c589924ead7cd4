/* Starting, watching and stopping one daemon, known by the lock that it holds. */
#include "cli/up/part.h"

#include "common/command.h"
#include "common/tree.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum { START_PATIENCE_S = 90, STOP_PATIENCE_S = 30, POLL_US = 10000, LOG_TAIL_BYTES = 8192 };

struct part {
    char *name;
    char *lock_path;
    char *pid_path;
    char *log_path;
    off_t log_start; /* -1 unless this process started it */
};

struct part *part_new(const struct layout *layout, const char *name)
{
    struct part *part = g_new0(struct part, 1);

    part->name = g_strdup(name);
    part->lock_path = g_strdup_printf("%s/lock/%s", layout->dir, name);
    part->pid_path = g_strdup_printf("%s/run/%s.pid", layout->dir, name);
    part->log_path = g_strdup_printf("%s/log/%s.log", layout->dir, name);
    part->log_start = -1;
    return part;
}

struct part *part_new_gateway(const struct layout *layout, const char *site)
{
    g_autofree char *name = g_strconcat("gateway-", site, NULL);

    return part_new(layout, name);
}

void part_free(struct part *part)
{
    g_free(part->name);
    g_free(part->lock_path);
    g_free(part->pid_path);
    g_free(part->log_path);
    g_free(part);
}

enum { NO_HOLDER = -1 };

/* 0 for a process in another PID namespace. */
static pid_t lock_holder(const struct part *part)
{
    auto_fd fd = open(part->lock_path, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

    return fd < 0 || fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK ? NO_HOLDER
                                                                             : lock.l_pid;
}

static bool await_end(const struct part *part)
{
    g_autoptr(GTimer) timer = g_timer_new();

    while (lock_holder(part) != NO_HOLDER) {
        if (g_timer_elapsed(timer, NULL) > STOP_PATIENCE_S)
            return false;
        g_usleep(POLL_US);
    }
    return true;
}

/* SIGKILL stays pending from kill(2) on. Its victim has closed all its files only when its last
 * thread is a zombie. */
static bool is_being_killed(pid_t pid)
{
    static const char field[] = "\nShdPnd:";
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    const char *pending =
        g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, field) : NULL;

    return pending && g_ascii_strtoull(pending + strlen(field), NULL, 16) & (1U << (SIGKILL - 1)) &&
           !(strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n"));
}

/* A killed process loses its lock before its port, so only the pid file may still name it. */
static pid_t last_pid(const struct part *part)
{
    pid_t pid = lock_holder(part);
    g_autofree char *text = NULL;

    if (pid == NO_HOLDER && g_file_get_contents(part->pid_path, &text, NULL, NULL))
        pid = (pid_t)g_ascii_strtoll(text, NULL, 10);
    return pid;
}

bool part_is_running(const struct part *part)
{
    g_autoptr(GTimer) timer = g_timer_new();
    pid_t pid = last_pid(part);

    while (is_being_killed(pid) && g_timer_elapsed(timer, NULL) < STOP_PATIENCE_S)
        g_usleep(POLL_US);
    return lock_holder(part) != NO_HOLDER;
}

static bool write_pid(const struct part *part, GError **error)
{
    pid_t pid = lock_holder(part);
    g_autofree char *text = g_strdup_printf("%d\n", pid);

    return pid <= 0 || g_file_set_contents(part->pid_path, text, -1, error);
}

bool part_start(struct part *part, const struct launch *launch, GError **error)
{
    if (part_is_running(part))
        return write_pid(part, error);

    auto_fd log = open(part->log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0)
        return fail_errno(error, _("cannot write %s"), part->log_path);
    print_note(_("Starting %s"), part->name);
    unlink(part->pid_path);
    part->log_start = lseek(log, 0, SEEK_END);
    return launch_daemon(launch, log, part->lock_path, error) && write_pid(part, error);
}

char *part_read_log(const struct part *part)
{
    if (part->log_start < 0)
        return NULL;

    auto_fd log = open(part->log_path, O_RDONLY | O_CLOEXEC);
    char *text = g_malloc0(LOG_TAIL_BYTES + 1);
    off_t tail = lseek(log, 0, SEEK_END) - LOG_TAIL_BYTES;

    fd_read_at(log, text, LOG_TAIL_BYTES, MAX(part->log_start, tail));
    return text;
}

static bool explain(const struct part *part, GError **error)
{
    g_autofree char *log = part_read_log(part);

    if (log)
        launch_explain(error, log);
    error_hint(error, _("Its log is %s."), part->log_path);
    return false;
}

bool part_await(const struct part *part, part_probe *probe, void *data, GError **error)
{
    g_autoptr(GTimer) timer = g_timer_new();

    for (;;) {
        g_autoptr(GError) reason = NULL;
        bool ready = probe(data, &reason);

        if (!part_is_running(part)) {
            unlink(part->pid_path);
            error_set(error, ERR_PROGRAM, _("could not start %s"), part->name);
            return explain(part, error);
        }
        if (ready)
            return true;
        if (reason && !error_is_transient(reason)) {
            g_propagate_error(error, g_steal_pointer(&reason));
            return false;
        }
        if (g_timer_elapsed(timer, NULL) > START_PATIENCE_S) {
            error_set(error, ERR_TIMED_OUT, _("%s is not ready after %d seconds%s%s"), part->name,
                      START_PATIENCE_S, reason ? ": " : "", reason ? reason->message : "");
            return explain(part, error);
        }
        g_usleep(POLL_US);
    }
}

GStrv parts_thaw(const struct layout *layout)
{
    g_autofree char *path = g_build_filename(layout->dir, "lock", NULL);
    g_autoptr(GDir) locks = g_dir_open(path, 0, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (const char *name; locks && (name = g_dir_read_name(locks));) {
        owned(part) part = part_new(layout, name);
        pid_t pid = lock_holder(part);

        if (pid > 0)
            kill(pid, SIGCONT);
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

static bool signal_and_wait(const struct part *part, int signal)
{
    pid_t pid = lock_holder(part);

    if (pid > 0)
        kill(pid, signal);
    return pid != 0 && await_end(part);
}

bool part_stop(const struct part *part, int signal, GError **error)
{
    if (part_is_running(part))
        print_note(_("Stopping %s"), part->name);
    if (!signal_and_wait(part, signal) && !signal_and_wait(part, SIGKILL)) {
        error_set(error, ERR_PROGRAM, _("could not stop %s"), part->name);
        return explain(part, error);
    }
    unlink(part->pid_path);
    return true;
}
