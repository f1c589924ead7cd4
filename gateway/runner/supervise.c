/* Watching the script: its time limit, signals for it, and the end of all its processes. */
#include "gateway/runner/runner.h"

#include "adapters/suspend_signal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

enum {
    CONTROL_POLL_MS = 5000, /* behind the doorbell, which a manager that is down cannot ring */
    QUICK_CONTROL_POLL_MS = 1000, /* where the manager has none */
    STREAMS_POLL_MS = 500,
    CHECKPOINT_POLL_MS = 50,
    LATE_WAKE_MS = 1000,
    MANAGER_LAG_MS = 300,
    STRAGGLER_MS = 100,
    KILL_STEP_MS = 20,
    KILL_PATIENCE_MS = 30000,
};

#define NEVER INT64_MAX

struct watch {
    struct run *run;
    int64_t elapsed_ms;   /* leaves out time for which the job was suspended */
    int64_t continued_ms; /* when SIGCONT last came, or -1 */
    int64_t control_ms;   /* when the control file was last read */
    int64_t poll_ms;      /* from then to the next time */
    size_t control_done;  /* bytes of the control file that were obeyed */
    int64_t kill_ms;      /* when its grace is over, or NEVER */
    pid_t script;         /* unlike the run's, also after its end */
    bool ended_itself;    /* the first SIGTERM came from the job */
    bool overtime;        /* the manager's own time limit came first */
    bool preempted;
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

static void limit_grace(struct watch *watch, int64_t grace_s)
{
    watch->kill_ms = least(watch->kill_ms, watch->elapsed_ms + grace_s * 1000);
}

static void terminate(struct watch *watch)
{
    watch->terminated = true;
    limit_grace(watch, record_number(&watch->run->job, "grace_s", 0));
}

/* A script that has ended by itself keeps its result. An end that is under way is only hastened. */
static void preempt(struct watch *watch, int64_t grace_s)
{
    reap(watch->run);
    if (grace_s < 0 || grace_s > INT32_MAX || (!watch->run->script && watch->kill_ms == NEVER))
        return;
    watch->preempted |= watch->kill_ms == NEVER;
    limit_grace(watch, grace_s);
}

/* The runner stops last, so its own state tells that the job's processes have. */
static void suspend(void)
{
    descendants_stop();
    raise(SIGSTOP);
    descendants_signal(SIGCONT);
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
            terminate(watch);
        else if (strncmp(line, CONTROL_PREEMPT, strlen(CONTROL_PREEMPT)) == 0)
            preempt(watch, strtoll(line + strlen(CONTROL_PREEMPT), NULL, 10));
        /* As Ctrl-C does: a shell that waits ignores INT unless its program dies of it. */
        else if (signal_from_name(line) == SIGINT)
            kill(-watch->script, SIGINT);
        else if (signal_from_name(line))
            descendants_deliver(watch->run->script, signal_from_name(line));
    }
    free(text);
}

static bool means_overtime(const struct watch *watch, int signal)
{
    return signal > 0 &&
           signal == signal_from_name(record_get(&watch->run->job, "overtime_signal"));
}

/* Whether the manager begins to end a job with this signal. */
static bool is_ending(const struct watch *watch, int signal)
{
    return signal == SIGTERM ||
           (signal == SIGINT && record_get(&watch->run->job, "ends_by_interrupt")) ||
           means_overtime(watch, signal);
}

/* Handles one signal, waiting for it until `until_ms` at most. */
static void await_event(struct watch *watch, int64_t until_ms)
{
    int64_t wait_ms = least(until_ms, watch->control_ms + watch->poll_ms) - watch->elapsed_ms;
    wait_ms = least(wait_ms, STREAMS_POLL_MS);
    struct timespec timeout = {wait_ms / 1000, wait_ms % 1000 * 1000000};
    int64_t began = monotonic_ms();
    siginfo_t sent;
    sigset_t all;

    sigfillset(&all);
    int signal = sigtimedwait(&all, &sent, &timeout);

    /* With every signal blocked, only a stop interrupts the wait. */
    if (signal >= 0 || errno != EINTR)
        watch->elapsed_ms += least(monotonic_ms() - began, wait_ms + LATE_WAKE_MS);
    switch (is_ending(watch, signal) ? SIGTERM : signal) {
    case SIGTERM:
        if (!watch->terminated) {
            watch->ended_itself = sent.si_pid == watch->script || descendants_include(sent.si_pid);
            watch->overtime = means_overtime(watch, signal);
        }
        terminate(watch);
        break;
    case SIGNAL_SUSPEND:
        suspend();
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
    streams_tend(watch->run);
    if (signal == SIGCONT)
        watch->continued_ms = watch->elapsed_ms;
    if (signal == SIGNAL_DOORBELL || watch->elapsed_ms >= watch->control_ms + watch->poll_ms)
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
        is_ending(watch, WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128) ||
        sigismember(&pending, SIGCONT) ||
        (watch->continued_ms >= 0 && watch->elapsed_ms - watch->continued_ms < LATE_WAKE_MS);
    for (int signal = 1; signal < SIGRTMIN; signal++)
        suspect |= is_ending(watch, signal) && sigismember(&pending, signal);
    while (suspect && !watch->terminated && watch->elapsed_ms < until_ms)
        await_event(watch, until_ms);
}

/* Returns when the script has ended or its grace is over, and at once if it takes no warning. */
static void warn_of_preemption(struct watch *watch)
{
    int warning = signal_from_name(record_get(&watch->run->job, "warning_signal"));

    if (!warning || watch->terminated)
        return;
    descendants_deliver(watch->run->script, warning);
    descendants_signal(SIGCONT);
    for (reap(watch->run); watch->run->script && !watch->terminated; reap(watch->run)) {
        if (watch->elapsed_ms >= watch->kill_ms)
            return;
        await_event(watch, watch->kill_ms);
    }
}

/* Returns when the job has made a checkpoint, or can no longer. What is left of it then has only
 * the site's grace. The request does not lengthen its time limit. */
static void await_checkpoint(struct watch *watch, int signal, int64_t limit_ms)
{
    struct run *run = watch->run;
    const int before = checkpoint_latest(run);

    if (watch->terminated)
        return;
    descendants_deliver(run->script, signal);
    descendants_signal(SIGCONT);
    for (reap(run); run->script && !watch->terminated; reap(run)) {
        const int64_t until_ms = least(watch->kill_ms, limit_ms);

        if (watch->elapsed_ms >= until_ms || checkpoint_latest(run) > before)
            break;
        await_event(watch, least(until_ms, watch->elapsed_ms + CHECKPOINT_POLL_MS));
    }
    if (checkpoint_latest(run) <= before && !watch->terminated)
        snprintf(run->message, sizeof run->message,
                 run->script ? MESSAGE("after SIG%s it ran out of time for %s")
                             : MESSAGE("after SIG%s it ended without a successful %s"),
                 signal_name(signal), CHECKPOINT_COMMAND);
    terminate(watch);
}

static enum ending watch_script(struct watch *watch)
{
    const struct record *job = &watch->run->job;
    int64_t limit_ms = record_number(job, "time_s", INT32_MAX) * 1000;
    int64_t warning_ms = limit_ms - record_number(job, "warning_s", 0) * 1000;
    int warning = signal_from_name(record_get(job, "warning_signal"));
    int checkpoint_signal = signal_from_name(record_get(job, "checkpoint_signal"));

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
        /* The job's own doing, so it is not restarted. */
        if (watch->run->flooded)
            return ENDING_EXITED;
        await_event(watch, warning ? warning_ms : limit_ms);
        if (!watch->preempted)
            continue;
        if (checkpoint_signal)
            await_checkpoint(watch, checkpoint_signal, limit_ms);
        else
            warn_of_preemption(watch);
        return ENDING_TERMINATED;
    }
    await_late_termination(watch);
    if (watch->ended_itself)
        snprintf(watch->run->message, MESSAGE_SIZE,
                 MESSAGE("it ended itself, by SIGTERM to its parent"));
    if (!watch->terminated || watch->ended_itself)
        return ENDING_EXITED;
    return watch->overtime ? ENDING_TIMEOUT : ENDING_TERMINATED;
}

void supervise(struct run *run)
{
    struct watch watch = {.run = run, .script = run->script, .continued_ms = -1, .kill_ms = NEVER};

    watch.poll_ms = record_get(&run->job, "no_doorbell") ? QUICK_CONTROL_POLL_MS : CONTROL_POLL_MS;
    run->ending = watch_script(&watch);

    /* Such as a `tee` that is still writing the last lines. */
    if (!await_exits(&watch, run->ending == ENDING_EXITED ? STRAGGLER_MS : 0))
        return;
    if (!watch.preempted)
        terminate(&watch);
    if (watch.elapsed_ms < watch.kill_ms) {
        descendants_signal(SIGTERM);
        descendants_signal(SIGCONT);
    }
    while (reap(run) && watch.elapsed_ms < watch.kill_ms)
        await_event(&watch, watch.kill_ms);
    if (!reap(run))
        return;
    for (int waited_ms = 0; waited_ms < KILL_PATIENCE_MS; waited_ms += KILL_STEP_MS) {
        descendants_signal(SIGKILL);
        if (!await_exits(&watch, KILL_STEP_MS))
            return;
    }
    snprintf(run->message, sizeof run->message,
             MESSAGE("some of its processes could not be killed"));
}
