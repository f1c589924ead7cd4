/* Fills the work folder with copies: from the cache where it can, else from the centre. */
#include "gateway/staging.h"

#include "common/tree.h"
#include "common/units.h"
#include "gateway/runner/layout.h"

#include <errno.h>
#include <unistd.h>

/* In the spool it stands behind "TOKEN/work/". */
enum { INPUT_MAX_PATH = MANIFEST_MAX_PATH - TOKEN_LENGTH - sizeof SPOOL_WORK - 1 };

/* Marks a failure that comes of the input's own name or size, and so would recur. Returns false. */
static bool judge_failure(const struct manifest_file *file, GError **error)
{
    /* The last three are of names that only this file system takes for the same. */
    static const int causes[] = {ENAMETOOLONG, EINVAL, EILSEQ, EFBIG,
                                 EMLINK,       EEXIST, EISDIR, ENOTDIR};
    const int cause = errno;

    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        if (cause != causes[i])
            continue;
        g_clear_error(error);
        return fail(error, ERR_INVALID_INPUT, _("the site cannot store the input \"%.200s\": %s"),
                    file->path,
                    g_strerror(strlen(file->path) > INPUT_MAX_PATH ? ENAMETOOLONG : cause));
    }
    return false;
}

/* Every write sets the time anew, since chunks come in any order and `make` depends on it. */
static bool write_part(const struct staging *staging, const struct manifest_file *file,
                       int64_t offset, GBytes *data, GError **error)
{
    g_autofree char *path = g_build_filename(staging->token, SPOOL_WORK, file->path, NULL);
    int fd = account_open(staging->account, path,
                          file->executable ? ACCESS_WRITE_PROGRAM : ACCESS_WRITE, error);

    if (fd < 0)
        return judge_failure(file, error);
    bool written =
        !data || (lseek(fd, offset, SEEK_SET) == offset &&
                  fd_write_all(fd, g_bytes_get_data(data, NULL), g_bytes_get_size(data)));
    if (close(fd) != 0 || !written) {
        error_set_errno(error, _("could not write the input \"%s\""), file->path);
        return judge_failure(file, error);
    }
    if (file->modified)
        account_set_modified(staging->account, path, file->modified, NULL);
    return true;
}

static bool write_chunk(const struct staging *staging, struct chunk_ref chunk, GBytes *data,
                        GError **error)
{
    return write_part(staging, chunk.file, (int64_t)chunk.index * CHUNK_SIZE, data, error);
}

static bool receive_chunk(struct chunk_ref chunk, GBytes *data, void *context, GError **error)
{
    const struct staging *staging = context;

    cache_put(staging->cache, chunk, data);
    return write_chunk(staging, chunk, data, error);
}

static bool copy_cached(const struct staging *staging, const struct manifest_file *file,
                        GArray *missing, GError **error)
{
    if (file->kind == FILE_FOLDER) {
        g_autofree char *path = g_build_filename(staging->token, SPOOL_WORK, file->path, NULL);
        return account_make_folder(staging->account, path, error) || judge_failure(file, error);
    }
    if (file->size == 0)
        return write_part(staging, file, 0, NULL, error);
    for (struct chunk_ref chunk = {file, 0}; file->chunks[chunk.index]; chunk.index++) {
        g_autoptr(GBytes) data = cache_get(staging->cache, chunk);
        if (!data)
            g_array_append_val(missing, chunk);
        else if (!write_chunk(staging, chunk, data, error))
            return false;
    }
    return true;
}

static bool check_size(const struct staging *staging, int64_t bytes, GError **error)
{
    struct disk_room room;

    if (!account_measure(staging->account, &room, error))
        return false;
    if (staging->spool_bytes)
        room.total = MIN(room.total, staging->spool_bytes);
    g_autofree char *needed = format_bytes(bytes);
    g_autofree char *total = format_bytes(room.total);
    if (bytes >= room.total)
        return fail(error, ERR_TOO_LARGE, _("its inputs take %s, and the site's spool holds %s"),
                    needed, total);
    if (bytes > room.free) {
        g_autofree char *left = format_bytes(room.free);
        return fail(error, ERR_UNPLACEABLE, _("its inputs take %s, and the spool has %s free"),
                    needed, left);
    }
    return quota_reserve(staging->quota, staging->token, bytes, staging->spool_bytes) ||
           fail(error, ERR_UNPLACEABLE,
                _("its inputs take %s, and other jobs leave less of the spool's %s"), needed,
                total);
}

/* Passes over the files that `replaced` takes. */
static bool copy_set(const struct staging *staging, const char *file_set,
                     const struct manifest *files, const struct checkpointing *replaced,
                     GError **error)
{
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(struct chunk_ref));

    for (size_t i = 0; i < manifest_count(files); i++) {
        const struct manifest_file *file = manifest_at(files, i);

        if (file->path && !checkpointing_takes(replaced, file->path) &&
            !copy_cached(staging, file, missing, error))
            return false;
    }
    return missing->len == 0 || transfer_download(staging->http, file_set, missing, receive_chunk,
                                                  (void *)staging, error);
}

struct manifest *staging_get_manifest(const struct staging *staging, const char *file_set,
                                      GError **error)
{
    struct manifest *manifest = cache_get_manifest(staging->cache, file_set);

    if (!manifest && (manifest = transfer_get_manifest(staging->http, file_set, error)))
        cache_put_manifest(staging->cache, file_set, manifest);
    return manifest;
}

static struct manifest *get_set(const struct staging *staging, const char *file_set, GError **error)
{
    return file_set ? staging_get_manifest(staging, file_set, error) : manifest_new();
}

bool stage_in(const struct staging *staging, GError **error)
{
    static const struct checkpointing nothing;
    const struct spec *spec = staging->spec;
    owned(manifest) inputs = get_set(staging, spec->inputs, error);
    owned(manifest) checkpoint = inputs ? get_set(staging, staging->checkpoint, error) : NULL;

    if (!checkpoint ||
        !check_size(staging, manifest_bytes(inputs) + manifest_bytes(checkpoint), error))
        return false;
    if (spec->inputs)
        holdings_note(staging->holdings, HELD_FILE_SET, input_key_of_file_set(spec->inputs),
                      manifest_bytes(inputs));
    return copy_set(staging, spec->inputs, inputs,
                    staging->checkpoint ? &spec->checkpoint : &nothing, error) &&
           copy_set(staging, staging->checkpoint, checkpoint, &nothing, error);
}
