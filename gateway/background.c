/* The child tells how its start went through a pipe: nothing but a line end, or an error as JSON.
 */
#include "gateway/background.h"

#include "common/json.h"
#include "common/log.h"
#include "common/tree.h"
#include "gateway/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOG_MAX_BYTES = 4 << 20, VERDICT_MAX_BYTES = 1 << 16 };

#define STARTED "\n"

static bool log_to(const char *path, GError **error)
{
    auto_fd fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    return (fd >= 0 && dup2(fd, STDOUT_FILENO) >= 0 && dup2(fd, STDERR_FILENO) >= 0) ||
           fail_errno(error, _("cannot write %s"), path);
}

/* Also begins a new log if someone has removed it. */
static gboolean rotate_log(void *path)
{
    g_autofree char *older = g_strconcat(path, ".1", NULL);
    struct stat info;

    if (stat(path, &info) != 0 || (info.st_size >= LOG_MAX_BYTES && rename(path, older) == 0))
        log_to(path, NULL);
    return G_SOURCE_CONTINUE;
}

static gboolean tell_started(void *data)
{
    int *parent = data;

    fd_write_all(*parent, STARTED, strlen(STARTED));
    fd_close(parent);
    return G_SOURCE_REMOVE;
}

static int run_child(const char *dir, bool (*run)(const char *dir, GError **error), int parent)
{
    g_autofree char *log = g_build_filename(dir, FOLDER_LOG, NULL);
    g_autoptr(GError) error = NULL;

    setsid();
    g_idle_add_full(G_PRIORITY_HIGH, tell_started, &parent, NULL);
    g_timeout_add_seconds(1, rotate_log, log);
    if (chdir(dir) != 0 || !freopen("/dev/null", "r", stdin))
        error_set_errno(&error, _("cannot run in %s"), dir);
    else if (log_to(log, &error) && run(dir, &error))
        return EXIT_DONE;
    g_autoptr(json_t) verdict = error_to_json(error);
    json_dumpfd(verdict, parent, 0);
    return EXIT_REFUSED;
}

static bool read_verdict(const char *dir, FILE *child, GError **error)
{
    g_autofree char *text = g_malloc0(VERDICT_MAX_BYTES);
    size_t size = fread(text, 1, VERDICT_MAX_BYTES - 1, child);
    g_autoptr(json_t) verdict = json_parse(text, size, NULL);
    g_autoptr(GError) failure = NULL;

    if (g_str_equal(text, STARTED))
        return true;
    if (!verdict) {
        error_set(error, ERR_INTERNAL, _("the gateway ended as it started"));
        error_hint(error, _("See %s/%s."), dir, FOLDER_LOG);
        return false;
    }
    error_from_json(&failure, verdict);
    if (error_code(failure) == ERR_ALREADY_EXISTS)
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool background_start(const char *dir, bool (*run)(const char *dir, GError **error), GError **error)
{
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

    if (pid < 0)
        return fail_errno(error, _("could not start the gateway"));
    if (pid == 0) {
        close(ends[0]);
        exit(run_child(dir, run, ends[1]));
    }
    close(ends[1]);
    FILE *child = fdopen(ends[0], "r");
    bool started = read_verdict(dir, child, error);
    fclose(child);
    return started;
}
