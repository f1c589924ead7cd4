/* The gateway's private folder. */
#include "gateway/folder.h"

#include "common/settings.h"
#include "common/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define FOLDER_LOCK "lock"
#define FOLDER_STATUS "status.json"

/* A gateway that was just killed may take a moment to let go. */
enum { LOCK_TRIES = 25, LOCK_WAIT_US = 20000 };

char *folder_resolve(const char *option)
{
    const char *dir = option ? option : g_getenv("GRID_GATEWAY_DIR");

    return dir && *dir ? g_canonicalize_filename(dir, NULL)
                       : g_build_filename(g_get_user_data_dir(), "gridspan", "gateway", NULL);
}

bool folder_check_joined(const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_SETTINGS, NULL);

    if (access(path, R_OK) == 0)
        return true;
    if (errno != ENOENT)
        return fail_errno(error, _("cannot read %s"), path);
    error_set(error, ERR_NOT_FOUND, _("no site has joined in %s"), dir);
    error_hint(error, _("Run \"grid-gateway join INVITATION\", or name the folder with --dir."));
    return false;
}

/* A POSIX lock works over NFS, and no child inherits it. */
int folder_lock(const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_LOCK, NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    for (int tries = 0; fd >= 0 && tries < LOCK_TRIES; tries++) {
        if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
            return fd;
        if (errno != EAGAIN && errno != EACCES)
            fd_close(&fd);
        else
            g_usleep(LOCK_WAIT_US);
    }
    if (fd < 0) {
        error_set_errno(error, _("cannot lock %s"), path);
        return -1;
    }
    close(fd);
    error_set(error, ERR_ALREADY_EXISTS, _("a gateway is already running in %s"), dir);
    return -1;
}

bool folder_is_locked(const char *dir, pid_t *pid)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_LOCK, NULL);
    auto_fd fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK};
    bool locked = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

    *pid = locked ? lock.l_pid : 0;
    return locked;
}

bool folder_has_mark(const char *dir, const char *mark)
{
    g_autofree char *path = g_build_filename(dir, mark, NULL);

    return access(path, F_OK) == 0;
}

bool folder_set_mark(const char *dir, const char *mark, bool present, GError **error)
{
    g_autofree char *path = g_build_filename(dir, mark, NULL);

    if (present)
        return settings_write(path, "", error);
    return unlink(path) == 0 || errno == ENOENT || fail_errno(error, _("cannot remove %s"), path);
}

void folder_write_status(const char *dir, const json_t *status)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_STATUS, NULL);
    g_autofree char *draft = g_strconcat(path, ".new", NULL);

    if (json_dump_file(status, draft, 0) != 0 || rename(draft, path) != 0)
        unlink(path);
}

json_t *folder_read_status(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, FOLDER_STATUS, NULL);
    json_t *status = json_load_file(path, 0, NULL);

    return status ? status : json_object();
}
