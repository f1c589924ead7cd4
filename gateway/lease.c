/* The folder DIR/lease holds numbered symbolic links, and the text of the highest names the holder.
 * Making the next one is atomic on every shared file system, so only one contender wins.
 *
 * On the holder's machine, /proc says whether it lives. For others it touches the folder. Opening a
 * folder makes NFS ask the server, and its age is taken by the file system's clock. Should that
 * mislead, the holder still finds its successor at the next beat, which the successor waits for. */
#include "gateway/lease.h"

#include "adapters/process.h"
#include "common/log.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEASE_FOLDER "lease"
#define NOBODY "free"

enum { BEAT_S = 2, HANDOVER_S = 2 * BEAT_S + 1, SILENT_S = 15 };

/* A gateway that was just killed may take a moment to end. */
enum { DYING_TRIES = 25, RETRY_US = 20000 };

enum { WORD_PID, WORD_START, WORD_MACHINE, WORD_HOST, WORDS };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

struct lease {
    char *dir;
    char *text;
    int64_t number;
    bool seized;
    guint beat;
};

enum whereabouts {
    NOWHERE,  /* released, or known to have ended */
    HERE,     /* among the processes that this one sees */
    NAMESAKE, /* on a machine of this name: most likely this one, before a restart */
    ELSEWHERE,
};

struct reading {
    int64_t number; /* 0: there is no link */
    enum whereabouts where;
    time_t touched;
    struct tenant tenant;
};

static char *link_path(const char *dir, int64_t number)
{
    return g_strdup_printf("%s/" LEASE_FOLDER "/%" G_GINT64_FORMAT, dir, number);
}

static char *read_link(const char *dir, int64_t number)
{
    g_autofree char *path = link_path(dir, number);

    return g_file_read_link(path, NULL);
}

/* Differs wherever the same process id may mean another process. */
static char *this_machine(void)
{
    g_autofree char *boot = NULL;
    struct stat space = {0};

    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    stat("/proc/self/ns/pid", &space);
    return g_strdup_printf("%.8s-%jx", boot ? boot : "", (uintmax_t)space.st_ino);
}

static char *describe_self(void)
{
    g_autofree char *machine = this_machine();
    struct process self = {0};

    process_find(getpid(), &self);
    return g_strdup_printf("%d %" G_GUINT64_FORMAT " %s %s", (int)getpid(), self.start, machine,
                           g_get_host_name());
}

static enum whereabouts locate(const char *text, struct tenant *tenant)
{
    g_auto(GStrv) words = g_strsplit(text, " ", WORDS);
    g_autofree char *machine = this_machine();

    if (g_strv_length(words) < WORDS)
        return NOWHERE;
    const struct process process = {(pid_t)g_ascii_strtoll(words[WORD_PID], NULL, 10),
                                    g_ascii_strtoull(words[WORD_START], NULL, 10)};
    tenant->pid = process.pid;
    g_strlcpy(tenant->host, words[WORD_HOST], sizeof tenant->host);
    if (!g_str_equal(words[WORD_HOST], g_get_host_name()))
        return ELSEWHERE;
    if (!g_str_equal(words[WORD_MACHINE], machine))
        return NAMESAKE;
    return process_may_live(&process) ? HERE : NOWHERE;
}

/* Sets errno on failure. */
static bool list_links(const char *dir, struct reading *reading)
{
    g_autofree char *path = g_build_filename(dir, LEASE_FOLDER, NULL);
    g_autoptr(DIR) folder = opendir(path);
    struct stat info;

    *reading = (struct reading){0};
    if (!folder)
        return errno == ENOENT;
    for (const struct dirent *entry; (entry = readdir(folder));)
        reading->number = MAX(reading->number, g_ascii_strtoll(entry->d_name, NULL, 10));
    if (fstat(dirfd(folder), &info) != 0)
        return false;
    reading->touched = info.st_mtime;
    return true;
}

static time_t file_system_time(const char *dir)
{
    struct stat info;

    return utimensat(AT_FDCWD, dir, NULL, 0) == 0 && stat(dir, &info) == 0 ? info.st_mtime
                                                                           : time(NULL);
}

static bool read_lease(const char *dir, struct reading *reading, GError **error)
{
    g_autofree char *text = NULL;

    /* A link that vanishes has a successor. */
    for (int64_t missed = -1; !text; missed = reading->number) {
        if (!list_links(dir, reading))
            return fail_errno(error, _("cannot read %s/%s"), dir, LEASE_FOLDER);
        if (reading->number == 0 || reading->number == missed)
            return true;
        text = read_link(dir, reading->number);
    }
    struct tenant *tenant = &reading->tenant;
    reading->where = locate(text, tenant);
    if (reading->where == NAMESAKE || reading->where == ELSEWHERE)
        tenant->silent_s = file_system_time(dir) - reading->touched;
    if (reading->where != NOWHERE &&
        tenant->silent_s < (reading->where == NAMESAKE ? HANDOVER_S : LEASE_TIMEOUT_S))
        tenant->tenancy = tenant->silent_s < SILENT_S ? TENANCY_LIVE : TENANCY_SILENT;
    return true;
}

struct tenant lease_tenant(const char *dir)
{
    struct reading reading;

    read_lease(dir, &reading, NULL);
    return reading.tenant;
}

static bool refuse(const char *dir, const struct reading *reading, GError **error)
{
    const struct tenant *tenant = &reading->tenant;

    error_set(error, ERR_ALREADY_EXISTS, _("a gateway is already running in %s"), dir);
    error_detail(error, _("It is process %d on %s."), (int)tenant->pid, tenant->host);
    if (tenant->tenancy == TENANCY_SILENT)
        error_hint(error, _("If it stays silent, it can be replaced in %d s."),
                   (int)(LEASE_TIMEOUT_S - tenant->silent_s));
    return false;
}

/* Waits only where the answer is about to change. */
static bool await_vacancy(const char *dir, struct reading *reading, GError **error)
{
    time_t first_touched = 0;

    for (int tries = 0; read_lease(dir, reading, error); tries++) {
        if (reading->tenant.tenancy == TENANCY_NONE)
            return true;
        if (tries == 0)
            first_touched = reading->touched;
        bool may_end = reading->where == HERE
                           ? tries < DYING_TRIES
                           : reading->where == NAMESAKE && reading->touched == first_touched &&
                                 reading->tenant.silent_s >= 0;
        if (!may_end)
            return refuse(dir, reading, error);
        g_usleep(RETRY_US);
    }
    return false;
}

/* What counts is the link as it is read back, since NFS may report a failure after a success. */
static bool add_link(const char *dir, int64_t number, const char *text, GError **error)
{
    g_autofree char *path = link_path(dir, number);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *earlier = link_path(dir, number - 1);

    if ((mkdir(folder, 0755) != 0 && errno != EEXIST) ||
        (symlink(text, path) != 0 && errno != EEXIST))
        return fail_errno(error, _("cannot make %s"), path);
    unlink(earlier);
    return true;
}

/* A folder that cannot be read just now takes nothing away. */
static bool is_superseded(const struct lease *lease)
{
    struct reading reading;

    if (!list_links(lease->dir, &reading) || reading.number == 0)
        return false;
    g_autofree char *text = read_link(lease->dir, reading.number);
    return reading.number > lease->number || (text && !g_str_equal(text, lease->text));
}

/* It outranks every other source, so a gateway that was frozen comes here first. */
static gboolean beat(void *data)
{
    const struct lease *lease = data;
    g_autofree char *folder = g_build_filename(lease->dir, LEASE_FOLDER, NULL);

    if (is_superseded(lease)) {
        log_error(NULL, NULL, "another gateway has taken over %s; this one exits", lease->dir);
        _exit(EXIT_REFUSED);
    }
    if (utimensat(AT_FDCWD, folder, NULL, 0) != 0 && errno == ENOENT)
        add_link(lease->dir, lease->number, lease->text, NULL);
    return G_SOURCE_CONTINUE;
}

static void lease_free(struct lease *lease)
{
    g_free(lease->dir);
    g_free(lease->text);
    g_free(lease);
}

static bool contend(struct lease *lease, GError **error)
{
    struct reading reading;

    do {
        if (!await_vacancy(lease->dir, &reading, error) ||
            !add_link(lease->dir, reading.number + 1, lease->text, error))
            return false;
        lease->number = reading.number + 1;
    } while (is_superseded(lease));

    lease->seized = reading.where != NOWHERE;
    if (reading.where == ELSEWHERE) {
        log_warning(NULL, NULL, "taking over from process %d on %s, silent for %d s",
                    (int)reading.tenant.pid, reading.tenant.host, (int)reading.tenant.silent_s);
        g_usleep(HANDOVER_S * G_TIME_SPAN_SECOND);
    }
    return true;
}

struct lease *lease_take(const char *dir, GError **error)
{
    struct lease *lease = g_memdup2(&(struct lease){g_strdup(dir), describe_self()}, sizeof *lease);

    if (!contend(lease, error)) {
        lease_free(lease);
        return NULL;
    }
    lease->beat = g_timeout_add_full(G_PRIORITY_HIGH, BEAT_S * 1000, beat, lease, NULL);
    return lease;
}

void lease_release(struct lease *lease)
{
    g_source_remove(lease->beat);
    if (!is_superseded(lease))
        add_link(lease->dir, lease->number + 1, NOBODY, NULL);
    lease_free(lease);
}

bool lease_was_seized(const struct lease *lease)
{
    return lease->seized;
}
