/* Walks the current folder. A symlink is followed only if it stays inside, since one that came
 * with an archive or a repository must not carry off the user's other files. */
#include "cli/files/listing.h"

#include "cli/files/ignore.h"
#include "cli/paths.h"
#include "common/units.h"

#include <stdlib.h>

struct walk {
    struct listing *listing;
    struct notes *notes;
    struct ignore *ignore; /* loaded for the first folder */
    GHashTable *seen;
    struct stat credentials; /* zeros match no file */
    struct stat url_credentials;
    struct stat secret_folder;
    char *boundary; /* the real path of the named folder in hand */
};

struct ancestor {
    struct stat status;
    const struct ancestor *parent;
};

static bool visit(struct walk *walk, const char *path, const struct stat *status,
                  const struct ancestor *parent, GError **error);

static void hint_at_less(GError **error)
{
    error_hint(error, _("List what the job does not need in .gridignore, name what it needs with "
                        "--stage-in, or send nothing with --no-stage."));
}

static bool check_limits(const struct walk *walk, GError **error)
{
    if (g_hash_table_size(walk->seen) > MANIFEST_MAX_FILES) {
        error_set(error, ERR_TOO_LARGE, _("cannot send more than %d files and folders"),
                  MANIFEST_MAX_FILES);
    } else if (walk->listing->bytes > MANIFEST_MAX_BYTES) {
        g_autofree char *limit = format_bytes(MANIFEST_MAX_BYTES);
        error_set(error, ERR_TOO_LARGE, _("cannot send more than %s of files"), limit);
    } else {
        return true;
    }
    hint_at_less(error);
    return false;
}

static bool leads_inside(const struct walk *walk, const char *link)
{
    g_autofree char *here = realpath(".", NULL);
    g_autofree char *target = realpath(link, NULL);
    g_autofree char *in_here = here && target ? path_below(here, target) : NULL;
    g_autofree char *in_named =
        walk->boundary && target ? path_below(walk->boundary, target) : NULL;

    return in_here || in_named;
}

static bool visit_entry(struct walk *walk, const char *path, const struct ancestor *parent,
                        GError **error)
{
    struct stat status = {0};
    bool found = lstat(path, &status) == 0;
    int cause = errno;
    bool is_link = S_ISLNK(status.st_mode);
    bool broken = is_link && stat(path, &status) != 0;

    if (ignore_matches(walk->ignore, path, S_ISDIR(status.st_mode)))
        return true;
    if (!found) {
        errno = cause;
        return cause == ENOENT || fail_errno(error, _("cannot read %s"), path);
    }
    if (broken)
        notes_say(walk->notes, _("%s is not sent: it is a broken symlink"), path);
    else if (is_link && !leads_inside(walk, path))
        notes_say(walk->notes,
                  _("%s is not sent: it links to outside the folder (--stage-in sends it)"), path);
    else
        return visit(walk, path, &status, parent, error);
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* In order, so that the same folder gives the same file set. */
static GPtrArray *read_folder(const char *path, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(*path ? path : ".", 0, NULL);

    if (!folder) {
        error_set_errno(error, _("cannot read the folder %s"), *path ? path : ".");
        hint_at_less(error);
        return NULL;
    }

    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_ptr_array_add(paths, g_build_filename(path, name, NULL));
    g_ptr_array_sort(paths, compare_names);
    return paths;
}

static bool visit_folder(struct walk *walk, const char *path, const struct ancestor *self,
                         GError **error)
{
    struct listing *listing = walk->listing;
    guint before = listing->files->len + listing->folders->len;

    if (!walk->ignore)
        walk->ignore = ignore_load(".gridignore", error);

    g_autoptr(GPtrArray) paths = walk->ignore ? read_folder(path, error) : NULL;
    if (!paths)
        return false;
    for (guint i = 0; i < paths->len; i++) {
        if (!visit_entry(walk, paths->pdata[i], self, error))
            return false;
    }
    if (*path && listing->files->len + listing->folders->len == before)
        g_ptr_array_add(listing->folders, g_strdup(path));
    return true;
}

static const char *reason_to_skip(const struct walk *walk, const char *path,
                                  const struct stat *status, const struct ancestor *parent)
{
    if (same_file(status, &walk->credentials) || (*path && same_file(status, &walk->secret_folder)))
        return _("it holds your key to the federation");
    if (same_file(status, &walk->url_credentials))
        return _("it holds your credentials for URLs");
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))
        return _("it is neither a file nor a folder");
    for (; parent; parent = parent->parent) {
        if (same_file(status, &parent->status))
            return _("it links to a folder that holds it");
    }
    return NULL;
}

static bool visit(struct walk *walk, const char *path, const struct stat *status,
                  const struct ancestor *parent, GError **error)
{
    const char *reason = reason_to_skip(walk, path, status, parent);

    if (reason) {
        notes_say(walk->notes, _("%s is not sent: %s"), path, reason);
        return true;
    }
    if (*path && !manifest_check_path(path, error)) {
        hint_at_less(error);
        return false;
    }
    if (*path && !g_hash_table_add(walk->seen, g_strdup(path)))
        return true;
    if (S_ISDIR(status->st_mode))
        return check_limits(walk, error) &&
               visit_folder(walk, path, &(struct ancestor){*status, parent}, error);

    g_ptr_array_add(walk->listing->files, g_strdup(path));
    walk->listing->bytes += MIN(status->st_size, MANIFEST_MAX_BYTES + 1);
    return check_limits(walk, error);
}

static bool visit_named(struct walk *walk, const char *path, GError **error)
{
    const char *name = *path ? path : ".";
    struct stat status;

    if (stat(name, &status) != 0)
        return fail_errno(error, _("cannot send %s"), name);

    g_autofree char *boundary = S_ISDIR(status.st_mode) ? realpath(name, NULL) : NULL;
    walk->boundary = boundary;
    bool visited = visit(walk, path, &status, NULL, error);
    walk->boundary = NULL;
    return visited;
}

struct listing *listing_make(char *const *paths, const struct secrets *secrets, struct notes *notes,
                             GError **error)
{
    owned(listing) listing = g_new0(struct listing, 1);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct walk walk = {.listing = listing, .notes = notes, .seen = seen};
    bool listed = true;

    listing->files = g_ptr_array_new_with_free_func(g_free);
    listing->folders = g_ptr_array_new_with_free_func(g_free);
    stat(secrets->credentials, &walk.credentials);
    stat(secrets->url_credentials, &walk.url_credentials);
    stat(secrets->folder, &walk.secret_folder);
    for (; *paths && listed; paths++)
        listed = visit_named(&walk, *paths, error);
    g_clear_pointer(&walk.ignore, ignore_free);
    return listed ? g_steal_pointer(&listing) : NULL;
}

void listing_free(struct listing *listing)
{
    g_ptr_array_unref(listing->files);
    g_ptr_array_unref(listing->folders);
    g_free(listing);
}
