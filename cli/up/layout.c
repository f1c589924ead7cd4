/* Making, checking and locking the folder of a private federation. */
#include "cli/up/layout.h"

#include "common/command.h"
#include "common/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REACHABLE_STATE "/var/lib/gridspan-up"

static const char *const programs[] = {"grid-metasched", "grid-gateway"};

static bool is_empty(const char *path)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

    return dir && !g_dir_read_name(dir);
}

/* An empty folder has nothing to hide, so root's accounts may pass through what mktemp made. */
static bool make_top(const char *dir, GError **error)
{
    struct stat status;

    if (g_mkdir_with_parents(dir, 0755) < 0 || stat(dir, &status) < 0 ||
        (geteuid() == 0 && is_empty(dir) && chmod(dir, (status.st_mode & 07777) | 0011) < 0))
        return fail_errno(error, _("cannot make the folder %s"), dir);
    return true;
}

static bool make_own_folder(const char *parent, const char *name, mode_t mode, GError **error)
{
    g_autofree char *path = g_build_filename(parent, name, NULL);
    struct stat status;

    if ((mkdir(path, mode) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
        return fail_errno(error, _("cannot make the folder %s"), path);
    if (status.st_uid != geteuid()) {
        error_set(error, ERR_FORBIDDEN, _("%s belongs to another account"), path);
        error_hint(error, _("Run this as the account that made the federation."));
        return false;
    }
    return true;
}

static bool take_lock(struct layout *layout, GError **error)
{
    g_autofree char *path = g_build_filename(layout->dir, "lock", NULL);

    layout->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (layout->lock < 0 || flock(layout->lock, LOCK_EX) < 0)
        return fail_errno(error, _("cannot lock %s"), path);
    return true;
}

struct layout *layout_open(const char *dir, enum layout_mode mode, GError **error)
{
    g_autofree char *given =
        dir ? g_strdup(dir) : g_build_filename(g_get_user_data_dir(), "gridspan", "up", NULL);
    g_autofree char *locks = g_build_filename(given, "lock", NULL);
    owned(layout) layout = g_new0(struct layout, 1);

    layout->lock = -1;
    umask(022); /* what must be private is made so; the rest must be open to the accounts */
    if (mode == LAYOUT_EXISTING && access(locks, F_OK) < 0 && errno != EACCES) {
        error_set(error, ERR_NOT_FOUND, _("there is no federation in %s"), given);
        error_hint(error, _("Give the --dir that `grid up` was given."));
        return NULL;
    }
    if (mode == LAYOUT_CREATE && !make_top(given, error))
        return NULL;
    if (!(layout->dir = realpath(given, NULL))) {
        error_set_errno(error, _("cannot open %s"), given);
        return NULL;
    }
    layout->client_config = g_build_filename(layout->dir, "client.conf", NULL);
    if (!make_own_folder(layout->dir, "lock", 0700, error) || !take_lock(layout, error) ||
        !make_own_folder(layout->dir, "run", 0755, error) ||
        !make_own_folder(layout->dir, "log", 0700, error))
        return NULL;
    return g_steal_pointer(&layout);
}

void layout_free(struct layout *layout)
{
    fd_close(&layout->lock);
    free(layout->dir);
    g_free(layout->client_config);
    g_free(layout->state);
    g_free(layout->centre_dir);
    g_free(layout->home);
    g_free(layout->metasched);
    g_free(layout->gateway);
    g_free(layout);
}

static bool everyone_reaches(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;

    return stat(path, &status) == 0 && (status.st_mode & S_IXOTH) &&
           (g_str_equal(path, "/") || everyone_reaches(parent));
}

static bool link_state_elsewhere(const struct layout *layout, const char *link, GError **error)
{
    char target[] = REACHABLE_STATE "/XXXXXX";

    if (g_mkdir_with_parents(REACHABLE_STATE, 0755) < 0 || !g_mkdtemp_full(target, 0755) ||
        symlink(target, link) < 0)
        return fail_errno(error, _("cannot make a folder in %s"), REACHABLE_STATE);
    print_note(_("Only root can reach %s, so the database and the sites are kept in %s."),
               layout->dir, target);
    return true;
}

static bool make_state(struct layout *layout, GError **error)
{
    g_autofree char *path = g_build_filename(layout->dir, "state", NULL);
    struct stat status;

    if (lstat(path, &status) < 0 && geteuid() == 0 && !everyone_reaches(layout->dir) &&
        !link_state_elsewhere(layout, path, error))
        return false;
    if (!make_own_folder(layout->dir, "state", 0755, error))
        return false;
    if (!(layout->state = realpath(path, NULL)))
        return fail_errno(error, _("cannot open %s"), path);
    return true;
}

/* The build folder may be closed to the accounts. A part that is running keeps its old copy. */
static bool copy_program(const char *from, const char *to, GError **error)
{
    g_autoptr(GMappedFile) source = g_mapped_file_new(from, false, error);
    g_autoptr(GMappedFile) copy = g_mapped_file_new(to, false, NULL);

    if (!source) {
        error_hint(error, _("`grid up` needs the other programs in the same folder as `grid`."));
        return false;
    }

    const char *bytes = g_mapped_file_get_contents(source);
    size_t size = g_mapped_file_get_length(source);
    if (copy && g_mapped_file_get_length(copy) == size &&
        memcmp(g_mapped_file_get_contents(copy), bytes, size) == 0)
        return true;
    return g_file_set_contents_full(to, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0755,
                                    error);
}

static bool copy_programs(const struct layout *layout, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);

    if (!self || !make_own_folder(layout->state, "bin", 0755, error))
        return false;

    g_autofree char *origin = g_path_get_dirname(self);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *from = g_build_filename(origin, programs[i], NULL);
        g_autofree char *to = g_build_filename(layout->state, "bin", programs[i], NULL);

        if (!copy_program(from, to, error))
            return false;
    }
    return true;
}

bool layout_prepare(struct layout *layout, GError **error)
{
    if (!account_find(ACCOUNT_CENTRE, &layout->centre, error) ||
        !account_find(ACCOUNT_JOBS, &layout->jobs, error) || !make_state(layout, error))
        return false;
    layout->centre_dir = g_build_filename(layout->state, "centre", NULL);
    layout->home =
        geteuid() == 0 ? g_build_filename(layout->state, "home", NULL) : g_strdup(g_get_home_dir());
    layout->metasched = g_build_filename(layout->state, "bin", "grid-metasched", NULL);
    layout->gateway = g_build_filename(layout->state, "bin", "grid-gateway", NULL);
    return copy_programs(layout, error) && make_own_folder(layout->state, "sites", 0755, error) &&
           account_make_folder(&layout->centre, layout->centre_dir, 0700, error) &&
           (geteuid() != 0 || account_make_folder(&layout->jobs, layout->home, 0700, error));
}

char *layout_down_command(const struct layout *layout)
{
    g_autofree char *dir = g_shell_quote(layout->dir);

    return g_strconcat("grid down --dir ", dir, NULL);
}
