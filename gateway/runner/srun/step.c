/* Running a step: a child for each task, or one for MPI's launcher, each in a group of its own. */
#include "gateway/runner/srun/srun.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_SIGNALLED = 128, BLOCK_BYTES = 64 * 1024, KILL_WAIT_S = 30 };

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

struct child {
    pid_t pid; /* 0 once it has been reaped */
    int feed;  /* the pipe to its stdin; or -1 */
    bool remote;
    struct place place;
};

struct crew {
    struct step *step;
    struct child *children;
    int count;
    int running;
    int status;
    char **starter; /* for other hosts; or NULL */
    bool stopping;
};

/* Only its presence counts: the runner signals the processes that have a handler. */
static void handle(int signal)
{
    (void)signal;
}

static void block_signals(sigset_t *awaited)
{
    sigemptyset(awaited);
    sigaddset(awaited, SIGCHLD);
    sigaddset(awaited, SIGALRM);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < sizeof forwarded / sizeof *forwarded; i++) {
        sigaddset(awaited, forwarded[i]);
        signal(forwarded[i], handle);
    }
    sigprocmask(SIG_BLOCK, awaited, NULL);
}

/* Returns in both processes, as fork() does. */
static pid_t start_process(void)
{
    const pid_t pid = fork();

    if (pid < 0)
        refuse("cannot start a task: %s", strerror(errno));
    setpgid(pid, pid);
    for (size_t i = 0; pid == 0 && i < sizeof forwarded / sizeof *forwarded; i++)
        signal(forwarded[i], SIG_DFL);
    if (pid == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

static _Noreturn void become_remote(const struct crew *crew, const struct place *place)
{
    char **end = crew->starter;

    while (*end)
        end++;
    *end++ = (char *)place->host;
    *end++ = format("%s/" SPOOL_BIN "/srun", crew->step->run.path);
    *end++ = TASK_OPTION;
    *end++ = crew->step->plan_file;
    *end = format("%d", place->rank);
    starter_become(crew->starter);
}

static void start_task(struct crew *crew, struct child *child, bool fed)
{
    int feed[2] = {-1, -1};

    if (fed && pipe2(feed, O_CLOEXEC) != 0)
        refuse("cannot give every task the input: %s", strerror(errno));
    child->feed = feed[1];
    child->pid = start_process();
    if (child->pid == 0) {
        /* A task that labels its lines never calls exec, and must not hold the pipes open. */
        for (const struct child *each = crew->children; fed && each <= child; each++)
            close(each->feed);
        if (fed)
            dup2(feed[0], STDIN_FILENO);
        if (child->remote)
            become_remote(crew, &child->place);
        task_become(&crew->step->plan, &child->place);
    }
    if (fed)
        close(feed[0]);
}

static _Noreturn void feed_tasks(const struct crew *crew)
{
    static char block[BLOCK_BYTES];
    ssize_t size;

    signal(SIGPIPE, SIG_IGN);
    for (int readers = 1; readers && (size = read(STDIN_FILENO, block, sizeof block)) > 0;) {
        readers = 0;
        for (int i = 0; i < crew->count; i++)
            readers += write(crew->children[i].feed, block, size) > 0;
    }
    _exit(0);
}

/* As in Slurm, every task gets all of srun's input. */
static bool needs_feeding(const struct step *step)
{
    struct stat info;

    return step->tasks > 1 && !step->options.input && fstat(STDIN_FILENO, &info) == 0 &&
           !S_ISCHR(info.st_mode);
}

static void start_tasks(struct crew *crew)
{
    struct step *step = crew->step;
    const char *here = getenv("SLURMD_NODENAME");
    const bool fed = needs_feeding(step);

    if (!here || step->run.hosts.count == 1)
        here = step->run.hosts.items[0].name;
    for (int rank = 0; rank < crew->count; rank++) {
        struct child *child = &crew->children[rank];

        plan_place(&step->plan, rank, &child->place);
        child->remote = strcmp(child->place.host, here) != 0;
        if (child->remote && !crew->starter) {
            crew->starter = starter_for_hosts(step);
            plan_save(step);
        }
    }
    for (int rank = 0; rank < crew->count; rank++)
        start_task(crew, &crew->children[rank], fed);
    if (fed && start_process() == 0)
        feed_tasks(crew);
    for (int rank = 0; fed && rank < crew->count; rank++)
        close(crew->children[rank].feed);
}

static void signal_all(const struct crew *crew, int signal)
{
    for (int i = 0; i < crew->count; i++)
        if (crew->children[i].pid)
            kill(-crew->children[i].pid, signal);
}

/* A second call kills. */
static void stop(struct crew *crew)
{
    signal_all(crew, crew->stopping ? SIGKILL : SIGTERM);
    crew->stopping = true;
    alarm(KILL_WAIT_S);
}

static void judge(struct crew *crew, const struct child *child, int status)
{
    const int code = WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
    char *mark =
        child->remote ? format(TASK_STARTED, crew->step->plan_file, child->place.rank) : NULL;
    const bool began = !mark || unlink(mark) == 0;

    free(mark);
    /* The tasks that are stopped for another's failure do not hide its status. */
    if (crew->stopping ? !crew->status : code > crew->status || (!began && !crew->status))
        crew->status = code ? code : 1;
    if (crew->stopping || (code == 0 && began))
        return;
    if (!began && crew->starter)
        dprintf(STDERR_FILENO,
                "srun: error: %s: task %d was not started: this site did not let %s run it there\n",
                child->place.host, child->place.rank, crew->starter[0]);
    else if (*child->place.host)
        dprintf(STDERR_FILENO, "srun: error: %s: task %d: %s %d\n", child->place.host,
                child->place.rank,
                WIFSIGNALED(status) ? "Killed by signal" : "Exited with exit code",
                WIFSIGNALED(status) ? WTERMSIG(status) : code);
    if (!began || crew->step->options.kill_on_failure)
        stop(crew);
}

static void reap(struct crew *crew)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (int i = 0; i < crew->count; i++) {
            if (crew->children[i].pid != pid)
                continue;
            crew->children[i].pid = 0;
            crew->running--;
            judge(crew, &crew->children[i], status);
        }
    }
}

int step_run(struct step *step)
{
    char **launcher = starter_for_mpi(step);
    const int count = launcher ? 1 : step->tasks;
    struct crew crew = {step, allocate(count, sizeof *crew.children), count, count};
    sigset_t awaited;

    if (step->options.shares_gpus && getenv("CUDA_VISIBLE_DEVICES"))
        dprintf(STDERR_FILENO,
                "srun: warning: every task sees all of the job's GPUs on its node\n");
    block_signals(&awaited);
    if (!launcher)
        start_tasks(&crew);
    else if ((crew.children[0].pid = start_process()) == 0)
        starter_become(launcher);
    alarm(step->options.time_s);
    while (crew.running > 0) {
        const int signal = sigwaitinfo(&awaited, NULL);

        if (signal == SIGALRM && !crew.stopping)
            dprintf(STDERR_FILENO, "srun: error: the step has reached its time limit\n");
        if (signal == SIGALRM)
            stop(&crew);
        else if (signal > 0 && signal != SIGCHLD)
            signal_all(&crew, signal);
        reap(&crew);
    }
    if (step->plan_file)
        unlink(step->plan_file);
    free(crew.children);
    free(crew.starter);
    free(launcher);
    return crew.status;
}
