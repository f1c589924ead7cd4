/* Every path is reached through common/tree.h, so no symlink is followed. Modes come from the
 * umask or the replaced file, never from the site, which can only ask for the execute bits. */
#include "cli/files/target.h"

#include "common/text.h"
#include "common/tree.h"
#include "common/units.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BITS = 0444, READ_WRITE_BITS = 0666, ALL_BITS = 0777 };

struct draft {
    const struct target *target;
    const char *leaf;
    int parent;
    int fd;
    char *name; /* NULL unless a file of this name exists */
};

static int64_t parts_size(const struct manifest_file *const *parts, size_t count)
{
    int64_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i]->size;
    return size;
}

int64_t target_size(const struct target *target)
{
    return parts_size(target->parts, target->part_count);
}

static bool holds(int fd, const struct manifest_file *const *parts, size_t count)
{
    struct stat status;
    off_t offset = 0;

    if (fstat(fd, &status) != 0 || status.st_size != parts_size(parts, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        for (struct chunk_ref chunk = {parts[i]}; parts[i]->chunks[chunk.index]; chunk.index++) {
            size_t size = chunk_size(chunk);
            g_autofree char *data = g_malloc(size);

            if (fd_read_at(fd, data, size, offset) != (ssize_t)size)
                return false;

            g_autofree char *hash = text_sha256(data, size);
            if (!g_str_equal(hash, parts[i]->chunks[chunk.index]))
                return false;
            offset += (off_t)size;
        }
    }
    return true;
}

enum verdict target_judge(const struct target *target, int root, const struct manifest_file *sent)
{
    const char *leaf;
    struct stat status;
    auto_fd parent = tree_open_parent(root, target->path, TREE_EXISTING, &leaf, NULL);

    if (parent < 0 || fstatat(parent, leaf, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? VERDICT_WRITE : VERDICT_OBSTRUCTED;
    if (target->is_folder || S_ISDIR(status.st_mode))
        return target->is_folder && S_ISDIR(status.st_mode) ? VERDICT_PRESENT : VERDICT_OBSTRUCTED;

    auto_fd fd = S_ISREG(status.st_mode) ? tree_open_file(parent, leaf, NULL) : -1;
    if (fd >= 0 && holds(fd, target->parts, target->part_count))
        return VERDICT_PRESENT;
    if (fd < 0 || !sent || sent->kind != FILE_REGULAR)
        return VERDICT_NOT_SENT;
    return holds(fd, &sent, 1) ? VERDICT_WRITE : VERDICT_CHANGED;
}

static bool cannot_write(const struct draft *draft, GError **error)
{
    return fail_errno(error, _("could not write %s"), draft->target->path);
}

struct draft *draft_begin(const struct target *target, int root, GError **error)
{
    owned(draft) draft = g_new0(struct draft, 1);
    bool executable = target->part_count > 0 && target->parts[0]->kind == FILE_REGULAR &&
                      target->parts[0]->executable;

    draft->target = target;
    draft->fd = -1;
    draft->parent = tree_open_parent(root, target->path, TREE_CREATE, &draft->leaf, error);
    if (draft->parent < 0)
        return NULL;

    /* A private file stays private. */
    struct stat old;
    mode_t mode = executable ? ALL_BITS : READ_WRITE_BITS;
    bool replaces =
        fstatat(draft->parent, draft->leaf, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode);
    if (replaces)
        mode &= (old.st_mode & READ_WRITE_BITS) | (old.st_mode & READ_BITS) >> 2;

    g_autofree char *random = text_random_hex(8);
    g_autofree char *name = g_strconcat(".grid-fetch-", random, NULL);
    draft->fd = openat(draft->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (draft->fd < 0) {
        cannot_write(draft, error);
        return NULL;
    }
    draft->name = g_steal_pointer(&name);
    return g_steal_pointer(&draft);
}

bool draft_append(struct draft *draft, GBytes *data, GError **error)
{
    return fd_write_all(draft->fd, g_bytes_get_data(data, NULL), g_bytes_get_size(data)) ||
           cannot_write(draft, error);
}

bool draft_commit(struct draft *draft, GError **error)
{
    const struct target *target = draft->target;
    int64_t modified = target->part_count == 1 ? target->parts[0]->modified : 0;
    int fd = draft->fd;

    /* A time in the future would confuse make. */
    if (modified > 0 && modified < time_now() / 1000) {
        const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = modified}};
        futimens(fd, times);
    }
    draft->fd = -1;
    if (close(fd) != 0 || renameat(draft->parent, draft->name, draft->parent, draft->leaf) != 0)
        return cannot_write(draft, error);
    g_clear_pointer(&draft->name, g_free);
    return true;
}

void draft_free(struct draft *draft)
{
    if (draft->name)
        unlinkat(draft->parent, draft->name, 0);
    fd_close(&draft->fd);
    fd_close(&draft->parent);
    g_free(draft->name);
    g_free(draft);
}
