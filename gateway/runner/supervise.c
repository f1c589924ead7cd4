/* Watching the script: its time limit, signals for it, and the end of all its processes. */
#include "gateway/runner/runner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

enum {
    CONTROL_POLL_MS = 5000, /* behind the doorbell, which a manager that is down cannot ring */
    LATE_WAKE_MS = 1000,
    MANAGER_LAG_MS = 300,
    STRAGGLER_MS = 100,
    KILL_STEP_MS = 20,
    KILL_PATIENCE_MS = 30000,
};

struct watch {
    struct run *run;
    int64_t elapsed_ms;   /* leaves out time for which the manager suspended the job */
    int64_t continued_ms; /* when SIGCONT last came, or -1 */
    int64_t control_ms;   /* when the control file was last read */
    size_t control_done;  /* bytes of the control file that were obeyed */
    bool terminated;
};

static int64_t monotonic_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Returns whether any process is left. */
static bool reap(struct run *run)
{
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == run->script) {
            run->status = status;
            run->script = 0;
        }
    }
    return pid == 0;
}

static void obey_control(struct watch *watch)
{
    size_t size = 0;
    char *text = file_read(watch->run->folder, SPOOL_CONTROL, SPOOL_MAX_RECORD, &size);

    watch->control_ms = watch->elapsed_ms;
    while (text && watch->control_done < size) {
        char *line = text + watch->control_done;
        char *end = strchr(line, '\n');
        if (!end)
            break;
        *end = '\0';
        watch->control_done = end + 1 - text;
        if (strcmp(line, CONTROL_CANCEL) == 0)
            watch->terminated = true;
        else if (signal_from_name(line))
            descendants_deliver(watch->run->script, signal_from_name(line));
    }
    free(text);
}

/* Handles one signal, waiting for it until `until_ms` at most. */
static void await_event(struct watch *watch, int64_t until_ms)
{
    int64_t wait_ms = least(until_ms, watch->control_ms + CONTROL_POLL_MS) - watch->elapsed_ms;
    struct timespec timeout = {wait_ms / 1000, wait_ms % 1000 * 1000000};
    int64_t began = monotonic_ms();
    sigset_t all;

    sigfillset(&all);
    int signal = sigtimedwait(&all, NULL, &timeout);
    switch (signal) {
    case SIGTERM:
        watch->terminated = true;
        break;
    case SIGHUP:
    case SIGINT:
    case SIGQUIT:
    case SIGUSR1:
    case SIGUSR2:
    case SIGALRM:
    case SIGXCPU:
        descendants_deliver(watch->run->script, signal);
        break;
    default:
        break;
    }
    watch->elapsed_ms += least(monotonic_ms() - began, wait_ms + LATE_WAKE_MS);
    if (signal == SIGCONT)
        watch->continued_ms = watch->elapsed_ms;
    if (signal == SIGNAL_DOORBELL || watch->elapsed_ms >= watch->control_ms + CONTROL_POLL_MS)
        obey_control(watch);
}

/* Returns whether any process is left. */
static bool await_exits(struct watch *watch, int64_t patience_ms)
{
    int64_t until_ms = watch->elapsed_ms + patience_ms;

    while (reap(watch->run)) {
        if (watch->elapsed_ms >= until_ms)
            return true;
        await_event(watch, until_ms);
    }
    return false;
}

/* A manager signals a job's processes in any order, CONT and then TERM, so the script may die of
 * an eviction that the runner has yet to hear of. */
static void await_late_termination(struct watch *watch)
{
    int status = watch->run->status;
    int64_t until_ms = watch->elapsed_ms + MANAGER_LAG_MS;
    sigset_t pending;

    sigpending(&pending);
    bool suspect =
        (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) ||
        (WIFEXITED(status) && WEXITSTATUS(status) == 128 + SIGTERM) ||
        sigismember(&pending, SIGTERM) || sigismember(&pending, SIGCONT) ||
        (watch->continued_ms >= 0 && watch->elapsed_ms - watch->continued_ms < LATE_WAKE_MS);
    while (suspect && !watch->terminated && watch->elapsed_ms < until_ms)
        await_event(watch, until_ms);
}

static enum ending watch_script(struct watch *watch)
{
    const struct record *job = &watch->run->job;
    int64_t limit_ms = record_number(job, "time_s", INT32_MAX) * 1000;
    int64_t warning_ms = limit_ms - record_number(job, "warning_s", 0) * 1000;
    int warning = signal_from_name(record_get(job, "warning_signal"));

    /* A warning that is due from the start would kill the script before it can set a handler. */
    if (warning_ms <= 0)
        warning_ms = limit_ms / 2;
    for (reap(watch->run); watch->run->script && !watch->terminated; reap(watch->run)) {
        if (warning && watch->elapsed_ms >= warning_ms) {
            descendants_deliver(watch->run->script, warning);
            warning = 0;
        }
        if (watch->elapsed_ms >= limit_ms)
            return ENDING_TIMEOUT;
        await_event(watch, warning ? warning_ms : limit_ms);
    }
    await_late_termination(watch);
    return watch->terminated ? ENDING_TERMINATED : ENDING_EXITED;
}

void supervise(struct run *run)
{
    struct watch watch = {.run = run, .continued_ms = -1};

    run->ending = watch_script(&watch);

    /* Such as a `tee` that is still writing the last lines. */
    if (!await_exits(&watch, run->ending == ENDING_EXITED ? STRAGGLER_MS : 0))
        return;
    descendants_signal(SIGTERM);
    descendants_signal(SIGCONT);
    if (!await_exits(&watch, record_number(&run->job, "grace_s", 0) * 1000))
        return;
    for (int waited_ms = 0; waited_ms < KILL_PATIENCE_MS; waited_ms += KILL_STEP_MS) {
        descendants_signal(SIGKILL);
        if (!await_exits(&watch, KILL_STEP_MS))
            return;
    }
    snprintf(run->message, sizeof run->message, "some of its processes could not be killed");
}
