/* The runner: what a site's manager starts in place of the user's script.
 *
 *     runner FOLDER LOCAL_ID RUN NODES [HOST]...
 *
 * An empty LOCAL_ID stands for its process id, and says that no manager started it. It runs the
 * script only if it wins the start claim, never makes a folder in the spool, and exits 0 whatever
 * the script does, since some managers act on the status. The rules that it cites are those of
 * docs/architecture.md. */
#include "gateway/runner/hooks.h"
#include "gateway/runner/runner.h"
#include "gateway/runner/steps.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ARG_FOLDER = 1, ARG_LOCAL_ID, ARG_RUN, ARG_NODES, ARG_HOSTS };
enum { NONCE_SIZE = 33, RESULT_ROOM = 4096 };

struct identity {
    char nonce[NONCE_SIZE];
    char draft[NONCE_SIZE + sizeof "draft-"]; /* the file that is linked as claim or result */
    char local_id[256];
};

static int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

static bool complain(const char *what)
{
    fprintf(stderr, "gridspan runner: could not %s: %s\n", what, strerror(errno));
    return false;
}

/* Nothing that the gateway had open may reach a job, least of all its connections. */
static bool let_go_of_gateway(void)
{
    DIR *open_files = opendir("/proc/self/fd");

    if (!open_files)
        return false;
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(open_files))
            close(fd);
    }
    closedir(open_files);
    return chdir("/") == 0;
}

static bool draw_identity(struct identity *self, const char *local_id)
{
    uint64_t random[2];

    if (getrandom(random, sizeof random, 0) != sizeof random)
        return complain("draw a random value");
    snprintf(self->nonce, sizeof self->nonce, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    snprintf(self->draft, sizeof self->draft, "draft-%s", self->nonce);
    if (*local_id)
        snprintf(self->local_id, sizeof self->local_id, "%s", local_id);
    else
        snprintf(self->local_id, sizeof self->local_id, "%d", (int)getpid());
    return true;
}

/* Rule 3: the first file stands. Over NFS a link can fail and yet be made, so only reading it back
 * tells who was first. */
static void publish(int folder, const struct identity *self, const char *name,
                    struct record_writer *writer)
{
    record_end(writer);
    bool drafted = file_write(folder, self->draft, writer->text, writer->size);

    hook_pause(strcmp(name, SPOOL_CLAIM) == 0 ? "runner-claim-drafted" : "runner-result-drafted");
    if (!drafted || (linkat(folder, self->draft, folder, name, 0) != 0 && errno != EEXIST))
        complain("write to the spool");
    unlinkat(folder, self->draft, 0);
    free(writer->text);
}

/* Rule 1: only the random value proves a win, since a requeued job has the same id. */
static bool take_claim(int folder, const struct identity *self, char *const *argv)
{
    struct record_writer writer;
    struct record claim;
    size_t size;

    record_begin(&writer);
    record_put(&writer, "holder", self->nonce);
    record_put(&writer, "local_id", self->local_id);
    record_put(&writer, "run", argv[ARG_RUN]);
    record_put_number(&writer, "started_at", now_ms());
    if (strlen(argv[ARG_NODES]) < SPOOL_MAX_RECORD / 4)
        record_put(&writer, "nodes", argv[ARG_NODES]);
    publish(folder, self, SPOOL_CLAIM, &writer);

    char *text = file_read(folder, SPOOL_CLAIM, SPOOL_MAX_RECORD, &size);
    bool by_id = hook_set("without-rule-1");
    const char *holder = text && record_parse(text, size, &claim)
                             ? record_get(&claim, by_id ? "local_id" : "holder")
                             : NULL;
    bool won = holder && strcmp(holder, by_id ? self->local_id : self->nonce) == 0;
    free(text);

    /* After a power cut, a script that began must not look as if it never had. */
    if (won)
        fsync(folder);
    return won || hook_set("without-claim");
}

static void put_status(struct record_writer *writer, int status)
{
    if (WIFEXITED(status))
        record_put_number(writer, "exit_code", WEXITSTATUS(status));
    else if (signal_name(WTERMSIG(status)))
        record_put(writer, "signal", signal_name(WTERMSIG(status)));
    else
        record_put_number(writer, "signal", WTERMSIG(status));
}

static int64_t to_ms(struct timeval time)
{
    return time.tv_sec * INT64_C(1000) + time.tv_usec / 1000;
}

static void publish_result(const struct run *run, const struct identity *self)
{
    static const char *const endings[] = {ENDING_NAMES};
    struct record_writer writer;
    struct rusage usage = {0};
    struct statvfs disk;

    getrusage(RUSAGE_CHILDREN, &usage);
    record_begin(&writer);
    record_put(&writer, "ending", endings[run->ending]);
    if (run->ending != ENDING_BROKEN && !run->script)
        put_status(&writer, run->status);
    record_put(&writer, "message", *run->message ? run->message : NULL);
    record_put_number(&writer, "finished_at", now_ms());
    record_put_number(&writer, "peak_memory_kib", usage.ru_maxrss);
    record_put_number(&writer, "cpu_ms", to_ms(usage.ru_utime) + to_ms(usage.ru_stime));
    if (fstatvfs(run->folder, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0)
        record_put_number(&writer, "spool_full", 1);
    if (run->flooded)
        record_put(&writer, "output_cut_at", record_get(&run->job, "max_output"));
    hook_pause("runner-before-result");
    publish(run->folder, self, SPOOL_RESULT, &writer);
}

static bool termination_is_pending(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM);
}

static void run_attempt(struct run *run, const struct identity *self, char *const *argv)
{
    static const char room[RESULT_ROOM];
    struct scratch scratch = {0};
    size_t size = 0;
    char *job = hook_set("without-rule-2-reading")
                    ? file_read(run->folder, SPOOL_JOB, SPOOL_MAX_JOB, &size)
                    : NULL;

    hook_pause("runner-before-claim");
    if (termination_is_pending() || !take_claim(run->folder, self, argv)) {
        free(job);
        return;
    }
    hook_pause("runner-after-claim");

    /* Rule 2: a claim can also be won in a folder that is being emptied. */
    if (!job && !(job = file_read(run->folder, SPOOL_JOB, SPOOL_MAX_JOB, &size))) {
        complain("read the job's description");
        return;
    }

    /* Set aside now, in case the job fills the spool. */
    file_write(run->folder, self->draft, room, sizeof room);
    bool readable = record_parse(job, size, &run->job);
    if (readable && record_get(&run->job, "needs_tmpdir"))
        setenv("TMPDIR", "/tmp", 0);
    scratch_make(&scratch, argv[ARG_HOSTS] && argv[ARG_HOSTS + 1]);
    if (!readable) {
        run->ending = ENDING_BROKEN;
        snprintf(run->message, sizeof run->message,
                 MESSAGE("this runner cannot read the description"));
    } else if (launch(run, argv + ARG_HOSTS)) {
        hook_pause("runner-after-launch");
        supervise(run);
        streams_close(run);
        setup_explain(run);
        steps_take_verdict(run);
    }
    scratch_mend_site(&scratch);
    publish_result(run, self);
    hook_pause("runner-after-result");
    scratch_remove(&scratch);
    free(job);
}

int main(int argc, char **argv)
{
    struct identity self;
    sigset_t all;

    if (argc == 3 && strcmp(argv[1], STEPS_OPTION) == 0)
        return steps_main(argv[2]);
    if (strcmp(program_invocation_short_name, "srun") == 0)
        return srun_main(argc, argv);
    if (strcmp(program_invocation_short_name, CHECKPOINT_COMMAND) == 0)
        return checkpoint_main(argc, argv);
    if (argc < ARG_HOSTS) {
        fputs("usage: runner FOLDER LOCAL_ID RUN NODES [HOST]...\n", stderr);
        return 2;
    }
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    if (!*argv[ARG_LOCAL_ID] && !let_go_of_gateway()) {
        complain("close the gateway's files");
        return 0;
    }

    struct run run = {.folder = open(argv[ARG_FOLDER], O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                      .path = argv[ARG_FOLDER]};
    if (run.folder < 0)
        complain("open the attempt's folder");
    else if (draw_identity(&self, argv[ARG_LOCAL_ID]))
        run_attempt(&run, &self, argv);
    return 0;
}
