#include "metasched/backup_file.h"

#include "common/tree.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>
#include <zlib.h>

/* PostgreSQL's own limit for a row. */
enum { FRAME_MAX_BYTES = 1 << 30, BUFFER_BYTES = 1 << 18 };

static const char first_line[] = "Gridspan backup\n";

struct backup_file {
    char *path;
    char *draft; /* where it is written meanwhile; or NULL */
    int fd;
    gzFile stream;
};

void backup_file_free(struct backup_file *file)
{
    if (file->stream)
        gzclose(file->stream);
    fd_close(&file->fd);
    if (file->draft)
        g_unlink(file->draft);
    g_free(file->draft);
    g_free(file->path);
    g_free(file);
}

static struct backup_file *file_new(const char *path, int fd, const char *mode)
{
    struct backup_file *file = g_new0(struct backup_file, 1);

    *file = (struct backup_file){g_strdup(path), NULL, fd, gzdopen(dup(fd), mode)};
    gzbuffer(file->stream, BUFFER_BYTES);
    return file;
}

static bool fail_to_write(const char *path, GError **error)
{
    return fail_errno(error, _("could not write the backup \"%s\""), path);
}

struct backup_file *backup_file_create(const char *path, GError **error)
{
    g_autofree char *draft = g_str_equal(path, "-") ? NULL : g_strconcat(path, ".XXXXXX", NULL);

    /* The rename would put a file in the place of a device or a pipe. */
    if (draft && g_file_test(path, G_FILE_TEST_EXISTS) &&
        !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        error_set(error, ERR_FILE, _("\"%s\" is not a file"), path);
        return NULL;
    }
    if (!draft && isatty(STDOUT_FILENO)) {
        error_set(error, ERR_USAGE, _("cannot write a backup to a terminal"));
        error_hint(error, _("Name a file, or pipe it into another program."));
        return NULL;
    }
    const int fd = draft ? g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600) : dup(STDOUT_FILENO);

    if (fd < 0) {
        fail_to_write(path, error);
        return NULL;
    }
    struct backup_file *file = file_new(path, fd, "wb1");

    file->draft = g_steal_pointer(&draft);
    gzputs(file->stream, first_line);
    return file;
}

static bool write_frame(void *context, const void *data, size_t size, GError **error)
{
    const struct backup_file *file = context;
    const uint32_t prefix = GUINT32_TO_BE((uint32_t)size);

    return (gzwrite(file->stream, &prefix, sizeof prefix) == sizeof prefix &&
            gzfwrite(data, 1, size, file->stream) == size) ||
           fail_to_write(file->path, error);
}

struct frame_sink backup_file_sink(struct backup_file *file)
{
    return (struct frame_sink){write_frame, file};
}

bool backup_file_keep(struct backup_file *file, GError **error)
{
    if (gzclose(g_steal_pointer(&file->stream)) != Z_OK)
        return fail_to_write(file->path, error);
    if (!file->draft)
        return true;
    g_autofree char *folder = g_path_get_dirname(file->path);
    auto_fd parent = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (parent < 0 || fsync(file->fd) != 0 || g_rename(file->draft, file->path) != 0)
        return fail_to_write(file->path, error);
    g_clear_pointer(&file->draft, g_free);
    return fsync(parent) == 0 || fail_to_write(file->path, error);
}

struct backup_file *backup_file_open(const char *path, GError **error)
{
    const int fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    char line[sizeof first_line];

    if (fd < 0) {
        error_set_errno(error, _("could not read the backup \"%s\""), path);
        return NULL;
    }
    owned(backup_file) file = file_new(path, fd, "rb");

    if (gzgets(file->stream, line, sizeof line) && g_str_equal(line, first_line))
        return g_steal_pointer(&file);
    if (gzdirect(file->stream) || backup_file_verify(file, error))
        error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not a backup of Gridspan"), path);
    return NULL;
}

static bool refuse_damage(const struct backup_file *file, GError **error)
{
    return fail(error, ERR_INVALID_INPUT, _("the backup \"%s\" is damaged or cut short"),
                file->path);
}

static GBytes *read_frame(void *context, GError **error)
{
    const struct backup_file *file = context;
    uint32_t prefix = 0;
    const bool sized = gzread(file->stream, &prefix, sizeof prefix) == sizeof prefix;
    const size_t size = GUINT32_FROM_BE(prefix);

    if (sized && size <= FRAME_MAX_BYTES) {
        g_autofree void *data = g_malloc(size);

        if (gzfread(data, 1, size, file->stream) == size)
            return g_bytes_new_take(g_steal_pointer(&data), size);
    }
    refuse_damage(file, error);
    return NULL;
}

bool backup_file_verify(struct backup_file *file, GError **error)
{
    char rest[BUFSIZ];
    int status;

    while (gzread(file->stream, rest, sizeof rest) > 0)
        continue;
    gzerror(file->stream, &status);
    return status == Z_OK || refuse_damage(file, error);
}

static bool finish_reading(void *context, GError **error)
{
    return backup_file_verify(context, error);
}

struct frame_source backup_file_source(struct backup_file *file)
{
    return (struct frame_source){read_frame, finish_reading, file};
}
