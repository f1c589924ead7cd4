/* The spool's files, with this process's own rights. The spool is opened anew each time, so that
 * a file system that was mounted again is found again. It is never made here: if it is missing,
 * its storage may be away, and an empty folder in its place would say that no job had started. */
#include "adapters/own_files.h"

#include "common/text.h"
#include "common/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, REMOVE_MAX_DEPTH = 16 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static int open_spool(const struct spool_root *spool, GError **error)
{
    int root = open(spool->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char *mark = spool->mark;

    if (root >= 0 && (!mark || faccessat(root, mark, F_OK, AT_EACCESS) == 0))
        return root;
    if (root >= 0 && errno == ENOENT)
        error_set(error, ERR_FILE, _("the spool %s is not the one that this gateway has used"),
                  spool->path);
    else
        error_set_errno(error, _("could not open the spool %s"), spool->path);
    fd_close(&root);
    errno = ESTALE; /* not to be taken for a missing file */
    return -1;
}

static int open_parent(const struct spool_root *spool, const char *path, enum tree_mode mode,
                       const char **leaf, GError **error)
{
    auto_fd root = open_spool(spool, error);

    return root < 0 ? -1 : tree_open_parent(root, path, mode, leaf, error);
}

static int open_folder(const struct spool_root *spool, const char *path, GError **error)
{
    auto_fd root = open_spool(spool, error);

    return root < 0 ? -1 : tree_open_folder(root, path, TREE_EXISTING, error);
}

int own_open(const struct spool_root *spool, const char *path, enum access access, GError **error)
{
    bool reading = access == ACCESS_READ;
    int flags = (reading ? O_RDONLY : O_WRONLY | O_CREAT) | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    const char *leaf;
    auto_fd parent = open_parent(spool, path, reading ? TREE_EXISTING : TREE_CREATE, &leaf, error);
    struct stat info;

    if (parent < 0)
        return -1;
    int fd = openat(parent, leaf, flags, access == ACCESS_WRITE_PROGRAM ? 0777 : 0666);
    if (fd >= 0 && (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))) {
        close(fd);
        fd = -1;
        errno = EINVAL;
    }
    if (fd < 0) {
        int cause = errno;
        error_set_errno(error, _("could not open %s"), path);
        errno = cause;
    }
    return fd;
}

bool own_set_modified(const struct spool_root *spool, const char *path, int64_t seconds,
                      GError **error)
{
    const struct timespec times[2] = {{.tv_nsec = UTIME_NOW}, {.tv_sec = seconds}};
    const char *leaf;
    auto_fd parent = open_parent(spool, path, TREE_EXISTING, &leaf, error);

    return parent >= 0 && (utimensat(parent, leaf, times, AT_SYMLINK_NOFOLLOW) == 0 ||
                           fail_errno(error, _("could not set the time of %s"), path));
}

bool own_find_owner(const struct spool_root *spool, const char *name, uid_t *owner, GError **error)
{
    auto_fd root = open_spool(spool, error);
    struct stat info;

    if (root < 0)
        return false;
    if (fstatat(root, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || fail_errno(error, _("could not examine %s in the spool"), name);
    if (S_ISDIR(info.st_mode))
        *owner = info.st_uid;
    return true;
}

bool own_let_watch(const struct spool_root *spool, const char *path, GError **error)
{
    auto_fd folder = open_folder(spool, path, error);

    return folder >= 0 && (fchmod(folder, S_IRWXU | S_IRGRP) == 0 ||
                           fail_errno(error, _("could not set the mode of %s"), path));
}

bool own_make_folder(const struct spool_root *spool, const char *path, GError **error)
{
    const char *leaf;
    auto_fd parent = open_parent(spool, path, TREE_CREATE, &leaf, error);
    struct stat info;

    if (parent < 0)
        return false;
    bool exists = fstatat(parent, leaf, &info, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && S_ISDIR(info.st_mode))
        return (info.st_mode & S_IRWXU) == S_IRWXU ||
               fchmodat(parent, leaf, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0 ||
               fail_errno(error, _("could not regain the folder %s"), path);
    if (exists)
        unlinkat(parent, leaf, 0);
    return mkdirat(parent, leaf, S_IRWXU) == 0 ||
           fail_errno(error, _("could not make the folder %s in the spool"), path);
}

bool own_publish(const struct spool_root *spool, const char *folder, const char *name,
                 const char *text, GError **error)
{
    auto_fd parent = open_folder(spool, folder, error);
    g_autofree char *draft = text_random_hex(16);

    if (parent < 0)
        return false;
    int fd = openat(parent, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool done = fd >= 0 && fd_write_all(fd, text, strlen(text)) && fsync(fd) == 0 &&
                (linkat(parent, draft, parent, name, 0) == 0 || errno == EEXIST) &&
                fsync(parent) == 0;
    if (!done)
        error_set_errno(error, _("could not write %s/%s in the spool"), folder, name);
    fd_close(&fd);
    unlinkat(parent, draft, 0);
    return done;
}

bool own_rename(const struct spool_root *spool, const char *from, const char *to, GError **error)
{
    const char *old_leaf = NULL;
    const char *new_leaf = NULL;
    auto_fd source = open_parent(spool, from, TREE_EXISTING, &old_leaf, error);
    auto_fd target = source < 0 ? -1 : open_parent(spool, to, TREE_EXISTING, &new_leaf, error);

    return target >= 0 && (renameat(source, old_leaf, target, new_leaf) == 0 || errno == ENOENT ||
                           fail_errno(error, _("could not rename %s in the spool"), from));
}

static const char *next_name(DIR *folder)
{
    const struct dirent *entry;

    do {
        errno = 0;
        entry = readdir(folder);
    } while (entry && (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, "..")));
    return entry ? entry->d_name : NULL;
}

struct removal {
    int top;
    bool moved; /* the top has gained entries */
};

/* A folder that lies too deep is moved to the top, so that any depth needs few descriptors. */
static bool remove_entry(int parent, const char *name, int depth, struct removal *removal)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR && errno != EPERM)
        return false;
    if (faccessat(parent, name, R_OK | W_OK | X_OK, AT_EACCESS) != 0)
        fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
    if (depth == REMOVE_MAX_DEPTH) {
        g_autofree char *fresh = text_random_hex(16);
        removal->moved = true;
        return renameat(parent, name, removal->top, fresh) == 0;
    }

    int fd = openat(parent, name, FOLDER_FLAGS);
    g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        fd_close(&fd);
        return false;
    }
    if (depth == 0)
        removal->top = fd;
    do {
        if (depth == 0)
            removal->moved = false;
        rewinddir(folder);
        for (const char *child; (child = next_name(folder));)
            if (!remove_entry(fd, child, depth + 1, removal))
                return false;
    } while (depth == 0 && removal->moved);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool own_remove(const struct spool_root *spool, const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const char *leaf;
    auto_fd parent = open_parent(spool, path, TREE_EXISTING, &leaf, &cause);

    if (parent < 0 && errno == ENOENT)
        return true;
    if (parent < 0) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return remove_entry(parent, leaf, 0, &(struct removal){0}) ||
           fail_errno(error, _("could not remove %s from the spool"), path);
}

static void clear_entry(void *entry)
{
    g_free(((struct folder_entry *)entry)->name);
}

GArray *folder_entry_array_new(void)
{
    return owning_array_new(sizeof(struct folder_entry), clear_entry);
}

static bool read_entries(DIR *folder, const char *path, size_t limit, GArray *entries,
                         GError **error)
{
    for (const char *name; (name = next_name(folder));) {
        struct folder_entry entry;
        if (entries->len == limit)
            return fail(error, ERR_TOO_LARGE, _("there are too many files in %s"), path);
        if (fstatat(dirfd(folder), name, &entry.info, AT_SYMLINK_NOFOLLOW) != 0) {
            if (errno == ENOENT)
                continue;
            return fail_errno(error, _("could not examine %s/%s"), path, name);
        }
        entry.name = g_strdup(name);
        g_array_append_val(entries, entry);
    }
    return errno == 0 || fail_errno(error, _("could not list %s"), path);
}

GArray *own_list(const struct spool_root *spool, const char *path, size_t limit, GError **error)
{
    int fd = *path ? open_folder(spool, path, error) : open_spool(spool, error);

    if (fd < 0)
        return NULL;
    g_autoptr(DIR) folder = fdopendir(fd);
    if (!folder) {
        error_set_errno(error, _("could not list %s"), path);
        close(fd);
        return NULL;
    }
    g_autoptr(GArray) entries = folder_entry_array_new();
    return read_entries(folder, path, limit, entries, error) ? g_steal_pointer(&entries) : NULL;
}

bool own_measure(const struct spool_root *spool, struct disk_room *room, GError **error)
{
    auto_fd root = open_spool(spool, error);
    struct statvfs disk;

    if (root < 0)
        return false;
    if (fstatvfs(root, &disk) != 0)
        return fail_errno(error, _("could not open the spool %s"), spool->path);
    *room = (struct disk_room){INT64_MAX, INT64_MAX};
    if (disk.f_blocks > 0)
        *room = (struct disk_room){(int64_t)(disk.f_blocks * disk.f_frsize),
                                   (int64_t)(disk.f_bavail * disk.f_frsize)};
    return true;
}
