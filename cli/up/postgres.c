/* Finding PostgreSQL's programs, and making and starting a private server with them. */
#include "cli/up/postgres.h"

#include "cli/up/part.h"
#include "common/command.h"
#include "common/text.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* Relative to the centre's folder. */
#define DATA "database"
#define SOCKET ".s.PGSQL.5432"

/* Reaches the socket whatever the length of the folder's path, or the characters in it. */
#define SHORT_SOCKET_FOLDER "/proc/self/cwd/" DATA

enum { SURVIVOR_ROUNDS = 1000, SURVIVOR_PAUSE_US = 10000 };
enum { BUFFERS_LEAST_MIB = 128, BUFFERS_MOST_MIB = 1024 };

struct server {
    const struct layout *layout;
    const char *tools; /* the folder of PostgreSQL's programs */
};

static char *newest_match(const char *pattern)
{
    glob_t found = {0};
    const char *newest = NULL;

    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (!newest || strverscmp(found.gl_pathv[i], newest) > 0)
            newest = found.gl_pathv[i];
    }

    char *copy = g_strdup(newest);
    globfree(&found);
    return copy;
}

/* Debian and Red Hat keep the server's programs off the PATH, in a folder for each version. */
static char *find_tools(GError **error)
{
    g_autofree char *initdb = newest_match("/usr/lib/postgresql/*/bin/initdb");

    if (!initdb)
        initdb = newest_match("/usr/pgsql-*/bin/initdb");
    if (!initdb)
        initdb = g_find_program_in_path("initdb");

    g_autofree char *real = initdb ? realpath(initdb, NULL) : NULL;
    if (real)
        return g_path_get_dirname(real);
    error_set(error, ERR_NOT_FOUND, _("cannot find PostgreSQL's server"));
    error_hint(error, _("Install PostgreSQL 14 or later, or put its initdb on the PATH."));
    return NULL;
}

/* A database needs the version that made it, so state/postgresql remembers that one. */
static char *choose_tools(const struct layout *layout, GError **error)
{
    g_autofree char *link = g_build_filename(layout->state, "postgresql", NULL);
    g_autofree char *tools = realpath(link, NULL);

    if (tools)
        return g_steal_pointer(&tools);
    if (!(tools = find_tools(error)))
        return NULL;
    unlink(link);
    if (symlink(tools, link) < 0) {
        error_set_errno(error, _("cannot write %s"), link);
        return NULL;
    }
    return g_steal_pointer(&tools);
}

static bool run_as_centre(const struct layout *layout, const char *const *argv, GError **error)
{
    const struct launch launch = {&layout->centre, layout->centre_dir, NULL, argv};

    return launch_run(&launch, NULL, error);
}

/* The folder gets its name only when it is whole, so an interrupted first start can be repeated.
 * Until then the name is unique, since an interrupted initdb may still be removing its own. */
static bool create(const struct server *server, const char *data, GError **error)
{
    g_autofree char *initdb = g_build_filename(server->tools, "initdb", NULL);
    g_autofree char *suffix = text_random_hex(4);
    g_autofree char *made = g_strconcat(data, ".new-", suffix, NULL);
    const char *const argv[] = {
        initdb, "--auth=trust", "--username=gridspan", "--locale=C", "--encoding=UTF8", made, NULL};

    print_note(_("Making the database"));
    if (!run_as_centre(server->layout, argv, error))
        return false;
    return rename(made, data) == 0 || fail_errno(error, _("cannot make the folder %s"), data);
}

static bool link_is(const char *pid, const char *name, const char *pattern, GEqualFunc match)
{
    g_autofree char *path = g_build_filename("/proc", pid, name, NULL);
    g_autofree char *target = g_file_read_link(path, NULL);

    return target && match(target, pattern);
}

/* Returns whether there were any. A person's shell in the same folder is spared. */
static bool kill_survivors(const char *data, const char *program)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    bool found = false;

    for (const char *pid; processes && (pid = g_dir_read_name(processes));) {
        if (g_ascii_isdigit(*pid) && link_is(pid, "cwd", data, g_str_equal) &&
            link_is(pid, "exe", program, (GEqualFunc)g_str_has_prefix))
            found |= kill((pid_t)g_ascii_strtoll(pid, NULL, 10), SIGKILL) == 0;
    }
    return found;
}

/* PostgreSQL refuses to start while children of a killed server live, or while any process has the
 * id in its lock files. Our own lock has shown that the server is gone. This runs as the centre's
 * account, which owns the folder and could plant links in it. */
static void clear_remains(const struct layout *layout, const char *data, const char *program)
{
    pid_t child = fork();

    if (child == 0) {
        account_become(&layout->centre);
        for (int i = 0; i < SURVIVOR_ROUNDS && kill_survivors(data, program); i++)
            g_usleep(SURVIVOR_PAUSE_US);
        if (chdir(data) == 0) {
            unlink("postmaster.pid");
            unlink(SOCKET ".lock");
        }
        _exit(0);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
}

static bool answers(void *data, GError **error G_GNUC_UNUSED)
{
    const struct server *server = data;
    g_autofree char *program = g_build_filename(server->tools, "pg_isready", NULL);
    g_autofree char *url = postgres_url(server->layout);
    const char *const argv[] = {program, "--dbname", url, NULL};

    return run_as_centre(server->layout, argv, NULL);
}

/* An eighth of the machine's memory, which is taken only as the database grows. */
static long buffers_mib(void)
{
    const int64_t memory_mib = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;

    return CLAMP(memory_mib / 8, BUFFERS_LEAST_MIB, BUFFERS_MOST_MIB);
}

bool postgres_start(const struct layout *layout, GError **error)
{
    g_autofree char *tools = choose_tools(layout, error);

    if (!tools)
        return false;

    struct server server = {layout, tools};
    owned(part) part = part_new(layout, "postgres");
    g_autofree char *data = g_build_filename(layout->centre_dir, DATA, NULL);
    g_autofree char *program = g_build_filename(tools, "postgres", NULL);
    g_autofree char *buffers = g_strdup_printf("--shared_buffers=%ldMB", buffers_mib());
    const char *const argv[] = {program,
                                "-D",
                                data,
                                "-k",
                                ".",
                                "--listen_addresses=",
                                buffers,
                                "--work_mem=16MB",
                                "--max_wal_size=8GB",
                                "--autovacuum_naptime=20s",
                                "--autovacuum_vacuum_cost_limit=2000",
                                NULL};
    const struct launch launch = {&layout->centre, layout->centre_dir, NULL, argv};

    if (!g_file_test(data, G_FILE_TEST_EXISTS) && !create(&server, data, error))
        return false;
    if (!part_is_running(part))
        clear_remains(layout, data, program);
    return part_start(part, &launch, error) && part_await(part, answers, &server, error);
}

bool postgres_set_aside(const struct layout *layout, char **kept, GError **error)
{
    g_autofree char *data = g_build_filename(layout->centre_dir, DATA, NULL);
    g_autofree char *suffix = text_random_hex(4);

    if (!g_file_test(data, G_FILE_TEST_EXISTS))
        return true;
    *kept = g_strconcat(data, "~", suffix, NULL);
    return rename(data, *kept) == 0 || fail_errno(error, _("cannot move %s"), data);
}

bool postgres_put_back(const struct layout *layout, const char *kept, GError **error)
{
    owned(part) part = part_new(layout, "postgres");
    g_autofree char *data = g_build_filename(layout->centre_dir, DATA, NULL);
    const char *const argv[] = {"/bin/rm", "-rf", data, NULL};

    return part_stop(part, SIGINT, error) && run_as_centre(layout, argv, error) &&
           (!kept || rename(kept, data) == 0 || fail_errno(error, _("cannot move %s"), kept));
}

char *postgres_url(const struct layout *layout)
{
    g_autofree char *folder = g_build_filename(layout->centre_dir, DATA, NULL);
    const size_t room = sizeof((struct sockaddr_un){0}.sun_path) - sizeof("/" SOCKET);
    bool usable = strlen(folder) <= room && !strchr(folder, ','); /* libpq splits at commas */
    g_autofree char *host = g_uri_escape_string(usable ? folder : SHORT_SOCKET_FOLDER, "/", false);

    return g_strdup_printf("postgresql:///postgres?host=%s&user=gridspan", host);
}
