/* Walks paths one part at a time with O_NOFOLLOW, so that no link can lead out of the root. */
#include "common/tree.h"

#include "common/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

bool fd_await(int fd, int wait_ms)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, wait_ms) > 0;
}

void fd_close(int *fd)
{
    const int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static int refuse_open(int folder, const char *name, const char *path, GError **error)
{
    const int cause = errno;
    struct stat status;

    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode)) {
        error_set(error, ERR_FILE, _("cannot open \"%s\": \"%s\" is a symbolic link"), path, name);
        errno = cause;
        return -1;
    }
    errno = cause;
    error_set_errno(error, _("cannot open \"%s\""), path);
    return -1;
}

static int open_child(int folder, const char *name, const char *path, enum tree_mode mode,
                      GError **error)
{
    if (mode == TREE_CREATE && mkdirat(folder, name, 0777) != 0 && errno != EEXIST) {
        error_set_errno(error, _("cannot make a folder for \"%s\""), path);
        return -1;
    }
    const int fd = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    return fd >= 0 ? fd : refuse_open(folder, name, path, error);
}

int tree_open_parent(int root, const char *path, enum tree_mode mode, const char **leaf,
                     GError **error)
{
    if (!manifest_check_path(path, error)) {
        errno = EINVAL;
        return -1;
    }
    int folder = open_child(root, ".", path, TREE_EXISTING, error);

    *leaf = path;
    for (const char *slash; folder >= 0 && (slash = strchr(*leaf, '/')); *leaf = slash + 1) {
        g_autofree char *name = g_strndup(*leaf, (size_t)(slash - *leaf));
        auto_fd above = folder;

        folder = open_child(above, name, path, mode, error);
    }
    return folder;
}

int tree_open_folder(int root, const char *path, enum tree_mode mode, GError **error)
{
    const char *leaf;
    auto_fd parent = tree_open_parent(root, path, mode, &leaf, error);

    return parent < 0 ? -1 : open_child(parent, leaf, path, mode, error);
}

int tree_open_file(int root, const char *path, GError **error)
{
    const char *leaf;
    auto_fd parent = tree_open_parent(root, path, TREE_EXISTING, &leaf, error);
    struct stat status;

    if (parent < 0)
        return -1;
    int fd = openat(parent, leaf, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        return refuse_open(parent, leaf, path, error);
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        error_set(error, ERR_FILE, _("\"%s\" is not a regular file"), path);
        fd_close(&fd);
        errno = EINVAL;
    }
    return fd;
}

bool fd_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}

ssize_t fd_read_at(int fd, void *data, size_t size, off_t offset)
{
    size_t done = 0;

    while (done < size) {
        const ssize_t got =
            TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, offset + (off_t)done));

        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

char *path_below(const char *folder, const char *path)
{
    g_autofree char *root = g_canonicalize_filename(folder, "/");
    g_autofree char *full = g_canonicalize_filename(path, root);
    size_t length = g_str_equal(root, "/") ? 0 : strlen(root);

    if (strncmp(full, root, length) != 0 || (full[length] && full[length] != '/'))
        return NULL;
    return g_strdup(full + length + strspn(full + length, "/"));
}
