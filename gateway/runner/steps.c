/* Runs an application's steps in turn, with no shell, and judges each. A file counts only if it has
 * changed since the step began, so what an earlier run left neither fails a job nor passes it. */
#include "gateway/runner/steps.h"

#include "gateway/runner/runner.h"
#include "gateway/runner/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, KEY_SIZE = 32, STREAMS = 2 };

/* They are files, but not always those in the spool. */
static const char *const streams[STREAMS] = {"/proc/self/fd/1", "/proc/self/fd/2"};

struct step {
    int spool;
    const struct record *record;
    int64_t number;
    const char *name;
    off_t begins[STREAMS]; /* where its output does */
};

/* The values of one key, with the state that their files had when it was made. */
struct watched {
    size_t count;
    char **paths;
    struct stat *before;
};

/* Tells the job's stderr and the runner. Returns false. */
__attribute__((format(printf, 2, 3))) static bool condemn(int spool, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "gridspan: %s\n", text);
    file_write(spool, SPOOL_VERDICT, text, strlen(text));
    return false;
}

static struct watched watch_files(const struct record *record, const char *key)
{
    struct watched watched;

    watched.paths = list_values(record, key, &watched.count);
    watched.before = allocate(watched.count, sizeof *watched.before);
    for (size_t i = 0; i < watched.count; i++)
        stat(watched.paths[i], &watched.before[i]);
    return watched;
}

static void watched_clear(struct watched *watched)
{
    free(watched->paths);
    free(watched->before);
}

static bool was_written(const struct watched *watched, size_t index)
{
    const struct stat *before = &watched->before[index];
    struct stat now;

    return stat(watched->paths[index], &now) == 0 &&
           (S_ISDIR(now.st_mode) || now.st_ino != before->st_ino ||
            now.st_size != before->st_size || now.st_ctim.tv_sec != before->st_ctim.tv_sec ||
            now.st_ctim.tv_nsec != before->st_ctim.tv_nsec);
}

static const char *key_of(const struct step *step, const char *field, char key[static KEY_SIZE])
{
    snprintf(key, KEY_SIZE, "%lld.%s", (long long)step->number, field);
    return key;
}

static _Noreturn void become_step(const struct step *step)
{
    char key[KEY_SIZE];
    size_t count;
    char **words = list_values(step->record, key_of(step, "arg", key), &count);
    const char *input = record_get(step->record, key_of(step, "stdin", key));
    const char *folder = record_get(step->record, key_of(step, "folder", key));

    if (input && dup2(open(input, O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0) {
        condemn(step->spool, MESSAGE("cannot read %s"), input);
        _exit(EXIT_FAILURE);
    }
    if (folder && chdir(folder) != 0) {
        condemn(step->spool, MESSAGE("cannot enter the folder %s: %s"), folder, strerror(errno));
        _exit(EXIT_FAILURE);
    }
    char *here = folder ? getcwd(NULL, 0) : NULL;

    if (here)
        setenv("PWD", here, 1);
    const char *program = count ? words[0] : "";

    execvp(program, words);
    const int cause = errno;

    condemn(step->spool, MESSAGE("cannot run %s: %s"), program, strerror(cause));
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* Returns a status as wait() gives it. */
static int execute(struct step *step)
{
    int status = W_EXITCODE(EXIT_CANNOT_RUN, 0);
    struct stat info;

    for (size_t i = 0; i < STREAMS; i++)
        step->begins[i] = stat(streams[i], &info) == 0 ? info.st_size : 0;
    const pid_t child = fork();

    if (child == 0)
        become_step(step);
    if (child < 0)
        condemn(step->spool, MESSAGE("could not start %s: %s"), step->name, strerror(errno));
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static struct sought sought_by(const struct step *step, const char *sign)
{
    const char *text = record_next(step->record, "text", sign);
    const char *is_pattern = record_next(step->record, "is_pattern", sign);

    return (struct sought){text ? text : "", is_pattern && *is_pattern == '1'};
}

static bool shows(const struct step *step, const struct watched *signs, size_t index,
                  char quote[static SCAN_MAX_QUOTE])
{
    const char *file = signs->paths[index];
    const struct sought sought = sought_by(step, file);

    if (*file)
        return was_written(signs, index) && scan_file(file, 0, sought, quote);
    for (size_t i = 0; i < STREAMS; i++)
        if (scan_file(streams[i], step->begins[i], sought, quote))
            return true;
    return false;
}

static bool shows_no_failure(const struct step *step, const struct watched *signs)
{
    char quote[SCAN_MAX_QUOTE];

    for (size_t i = 0; i < signs->count; i++)
        if (shows(step, signs, i, quote))
            return *signs->paths[i]
                       ? condemn(step->spool, MESSAGE("%s wrote in %s: %s"), step->name,
                                 signs->paths[i], quote)
                       : condemn(step->spool, MESSAGE("%s printed: %s"), step->name, quote);
    return true;
}

static bool shows_success(const struct step *step, const struct watched *signs)
{
    char quote[SCAN_MAX_QUOTE];

    for (size_t i = 0; i < signs->count; i++) {
        const char *file = signs->paths[i], *text = sought_by(step, file).text;

        if (!shows(step, signs, i, quote))
            return *file
                       ? condemn(step->spool, MESSAGE("%s never wrote \"%s\" in %s"), step->name,
                                 text, file)
                       : condemn(step->spool, MESSAGE("%s never printed \"%s\""), step->name, text);
    }
    return true;
}

static int run_step(struct step *step)
{
    char key[KEY_SIZE];
    struct watched failures = watch_files(step->record, key_of(step, SIGN_FAIL_ON, key));
    struct watched successes = watch_files(step->record, key_of(step, SIGN_REQUIRE, key));
    const char *name = record_get(step->record, key_of(step, "name", key));

    step->name = name ? name : "";
    const int status = execute(step);
    const bool explained = status != 0 && faccessat(step->spool, SPOOL_VERDICT, F_OK, 0) == 0;
    const bool passed =
        !explained && shows_no_failure(step, &failures) &&
        (status == 0 ? shows_success(step, &successes)
                     : condemn(step->spool, MESSAGE("the step %s failed"), step->name));

    watched_clear(&failures);
    watched_clear(&successes);
    return passed || status != 0 ? status : W_EXITCODE(EXIT_FAILURE, 0);
}

static bool has_inputs(int spool, const struct record *record)
{
    for (const char *path = NULL; (path = record_next(record, "input", path));)
        if (access(path, F_OK) != 0)
            return condemn(spool, MESSAGE("the input %s is missing"), path);
    return true;
}

static bool has_outputs(int spool, const struct watched *outputs)
{
    for (size_t i = 0; i < outputs->count; i++)
        if (!was_written(outputs, i))
            return condemn(spool, MESSAGE("the output %s was not written"), outputs->paths[i]);
    return true;
}

static int run_steps(int spool, const struct record *record)
{
    struct watched outputs = watch_files(record, "output");
    int status = has_inputs(spool, record) ? 0 : W_EXITCODE(EXIT_FAILURE, 0);

    for (int64_t number = 0; status == 0 && number < record_number(record, "count", 0); number++)
        status = run_step(&(struct step){spool, record, number});
    if (status == 0 && !has_outputs(spool, &outputs))
        status = W_EXITCODE(EXIT_FAILURE, 0);
    watched_clear(&outputs);
    return status;
}

int steps_main(const char *folder)
{
    const int spool = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    size_t size = 0;
    char *text = file_read(spool, SPOOL_STEPS, SPOOL_MAX_JOB, &size);
    struct record record;
    int status = W_EXITCODE(EXIT_CANNOT_RUN, 0);

    if (text && record_parse(text, size, &record))
        status = run_steps(spool, &record);
    else
        condemn(spool, MESSAGE("cannot read the application's steps"));
    free(text);
    if (WIFSIGNALED(status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        raise(WTERMSIG(status));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

void steps_take_verdict(struct run *run)
{
    size_t size;
    char *text = run->ending == ENDING_EXITED && run->status != 0 && !*run->message
                     ? file_read(run->folder, SPOOL_VERDICT, MESSAGE_SIZE, &size)
                     : NULL;

    if (text)
        snprintf(run->message, sizeof run->message, "%s", text);
    free(text);
}
