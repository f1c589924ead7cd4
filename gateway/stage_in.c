/* Fills the work folder with copies: from the cache where it can, else from the centre. */
#include "gateway/staging.h"

#include "common/tree.h"
#include "common/units.h"
#include "gateway/runner/layout.h"

#include <unistd.h>

/* Every write sets the time anew, since chunks come in any order and `make` depends on it. */
static bool write_part(const struct staging *staging, const struct manifest_file *file,
                       int64_t offset, GBytes *data, GError **error)
{
    g_autofree char *path = g_build_filename(staging->token, SPOOL_WORK, file->path, NULL);
    int fd = account_open(staging->account, path,
                          file->executable ? ACCESS_WRITE_PROGRAM : ACCESS_WRITE, error);

    if (fd < 0)
        return false;
    bool written =
        !data || (lseek(fd, offset, SEEK_SET) == offset &&
                  fd_write_all(fd, g_bytes_get_data(data, NULL), g_bytes_get_size(data)));
    if (close(fd) != 0 || !written)
        return fail_errno(error, _("could not write the input \"%s\""), file->path);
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
    if (!file->path)
        return true;
    if (file->kind == FILE_FOLDER) {
        g_autofree char *path = g_build_filename(staging->token, SPOOL_WORK, file->path, NULL);
        return account_make_folder(staging->account, path, error);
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

static bool check_size(const struct staging *staging, const struct manifest *inputs, GError **error)
{
    struct disk_room room;

    if (!account_measure(staging->account, &room, error))
        return false;
    if (staging->spool_bytes)
        room.total = MIN(room.total, staging->spool_bytes);
    g_autofree char *needed = format_bytes(manifest_bytes(inputs));
    g_autofree char *total = format_bytes(room.total);
    if (manifest_bytes(inputs) >= room.total)
        return fail(error, ERR_TOO_LARGE, _("its inputs take %s, and the site's spool holds %s"),
                    needed, total);
    return quota_reserve(staging->quota, staging->token, manifest_bytes(inputs),
                         staging->spool_bytes) ||
           fail(error, ERR_UNPLACEABLE,
                _("its inputs take %s, and other jobs leave less of the spool's %s"), needed,
                total);
}

bool stage_in(const struct staging *staging, GError **error)
{
    const char *file_set = staging->spec->inputs;
    owned(manifest) inputs = transfer_get_manifest(staging->http, file_set, error);
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(struct chunk_ref));

    if (!inputs || !check_size(staging, inputs, error))
        return false;
    for (size_t i = 0; i < manifest_count(inputs); i++)
        if (!copy_cached(staging, manifest_at(inputs, i), missing, error))
            return false;
    return missing->len == 0 || transfer_download(staging->http, file_set, missing, receive_chunk,
                                                  (void *)staging, error);
}
