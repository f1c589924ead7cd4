/* Uploads and downloads of file sets. Every chunk is checked against its hash on both ways. */
#include "common/transfer.h"

#include "common/bundle.h"
#include "common/text.h"
#include "common/tree.h"

/* A chunk that the centre had at first may be removed while the others travel. */
enum { UPLOAD_MAX_ROUNDS = 3 };

/* Gives `sink` each chunk whose hash is in `wanted`, once, and takes it out of that set. */
static bool read_chunks(const struct manifest *manifest, const struct transfer_source *source,
                        GHashTable *wanted, chunk_sink sink, void *context, GError **error)
{
    for (size_t f = 0; f < manifest_count(manifest); f++) {
        const struct manifest_file *file = manifest_at(manifest, f);
        auto_fd fd = -1;

        for (struct chunk_ref chunk = {file, 0}; file->chunks[chunk.index]; chunk.index++) {
            if (!g_hash_table_remove(wanted, file->chunks[chunk.index]))
                continue;
            if (fd < 0)
                fd = source->open(file, source->context, error);
            g_autoptr(GBytes) data = fd < 0 ? NULL : chunk_read(chunk, fd, error);

            if (!data)
                return false;
            g_autofree char *hash = chunk_hash(data);

            if (!g_str_equal(hash, file->chunks[chunk.index]))
                return fail(error, ERR_FILE, _("\"%s\" changed while it was being sent"),
                            manifest_file_label(file));
            if (!sink(chunk, data, context, error))
                return false;
        }
    }
    return true;
}

/* Maps each distinct hash, borrowed from the manifest, to its chunk's size. */
static GHashTable *sizes_by_hash(const struct manifest *manifest)
{
    GHashTable *sizes = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t f = 0; f < manifest_count(manifest); f++) {
        const struct manifest_file *file = manifest_at(manifest, f);

        for (struct chunk_ref chunk = {file, 0}; file->chunks[chunk.index]; chunk.index++)
            g_hash_table_insert(sizes, file->chunks[chunk.index],
                                GSIZE_TO_POINTER(chunk_size(chunk)));
    }
    return sizes;
}

bool transfer_is_small(const struct manifest *manifest)
{
    return manifest_count(manifest) <= TRANSFER_INLINE_FILES &&
           manifest_bytes(manifest) <= TRANSFER_INLINE_BYTES;
}

static bool append_inline(struct chunk_ref chunk, GBytes *data, void *context,
                          G_GNUC_UNUSED GError **error)
{
    json_array_append_new(context, json_from_data(g_bytes_get_data(data, NULL), chunk_size(chunk)));
    return true;
}

json_t *transfer_inline(const struct manifest *manifest, const struct transfer_source *source,
                        GError **error)
{
    g_autoptr(GHashTable) wanted = sizes_by_hash(manifest);
    g_autoptr(json_t) chunks = json_array();

    if (!read_chunks(manifest, source, wanted, append_inline, chunks, error))
        return NULL;
    return json_pack("{s:o, s:O}", "files", manifest_to_json(manifest), "chunks", chunks);
}

struct upload {
    struct http *http;
    const struct transfer_source *source;
    GByteArray *bundle;
    size_t count;
    int64_t done;
    int64_t total;
};

static bool flush_bundle(struct upload *upload, GError **error)
{
    g_autoptr(GBytes) body = g_bytes_new_static(upload->bundle->data, upload->bundle->len);
    g_autoptr(GBytes) reply = http_post_bytes(upload->http, "/v1/chunks", BUNDLE_TYPE, body, error);

    g_byte_array_set_size(upload->bundle, 0);
    upload->count = 0;
    if (reply && upload->source->progress)
        upload->source->progress(upload->done, upload->total, upload->source->context);
    return reply != NULL;
}

static bool append_to_bundle(struct chunk_ref chunk, GBytes *data, void *context, GError **error)
{
    struct upload *upload = context;

    if (!bundle_has_room(upload->bundle->len, upload->count, chunk_size(chunk)) &&
        !flush_bundle(upload, error))
        return false;
    bundle_append(upload->bundle, g_bytes_get_data(data, NULL), chunk_size(chunk));
    upload->count++;
    upload->done += (int64_t)chunk_size(chunk);
    return true;
}

static bool send_missing(struct http *http, const struct manifest *manifest,
                         const struct transfer_source *source, const json_t *missing,
                         GError **error)
{
    g_autoptr(GHashTable) sizes = sizes_by_hash(manifest);
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GByteArray) bundle = g_byte_array_new();
    struct upload upload = {http, source, bundle};

    for (size_t i = 0; i < json_array_size(missing); i++) {
        const char *hash = json_string_value(json_array_get(missing, i));

        if (hash && g_hash_table_add(wanted, (char *)hash))
            upload.total += (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, hash));
    }
    return read_chunks(manifest, source, wanted, append_to_bundle, &upload, error) &&
           flush_bundle(&upload, error);
}

char *transfer_upload(struct http *http, const struct manifest *manifest,
                      const struct transfer_source *source, GError **error)
{
    g_autoptr(json_t) body = transfer_is_small(manifest)
                                 ? transfer_inline(manifest, source, error)
                                 : json_pack("{s:o}", "files", manifest_to_json(manifest));

    for (int round = 0; body; round++) {
        g_autoptr(json_t) reply = http_json(http, "POST", "/v1/filesets", body, REPEAT_SAFE, error);

        if (!reply || json_get_text(reply, "id"))
            return g_strdup(json_get_text(reply, "id"));
        if (round == UPLOAD_MAX_ROUNDS) {
            error_set(error, ERR_UNAVAILABLE, _("the centre lacks chunks that were sent to it"));
            return NULL;
        }
        if (!send_missing(http, manifest, source, json_object_get(reply, "missing"), error))
            return NULL;
    }
    return NULL;
}

static char *file_set_path(const char *file_set, const char *suffix)
{
    g_autofree char *escaped = g_uri_escape_string(file_set, NULL, FALSE);

    return g_strconcat("/v1/filesets/", escaped, suffix, NULL);
}

struct manifest *transfer_get_manifest(struct http *http, const char *file_set, GError **error)
{
    g_autofree char *path = file_set_path(file_set, "");
    g_autoptr(json_t) reply = http_json(http, "GET", path, NULL, REPEAT_SAFE, error);

    return reply ? manifest_from_json(json_object_get(reply, "files"), error) : NULL;
}

/* Asks for as many of the chunks from `first` on as one bundle holds. */
static GPtrArray *download_bundle(struct http *http, const struct chunk_source *source,
                                  const GArray *chunks, size_t first, GError **error)
{
    json_t *hashes = json_array();
    json_t *sets = source->sets ? json_array() : NULL;
    g_autoptr(json_t) request = json_pack("{s:o, s:o*}", "hashes", hashes, "sets", sets);

    for (size_t i = first, bytes = 0; i < chunks->len; i++) {
        const struct chunk_ref chunk = g_array_index(chunks, struct chunk_ref, i);

        if (!bundle_has_room(bytes, i - first, chunk_size(chunk)))
            break;
        bytes += bundle_cost(chunk_size(chunk));
        json_array_append_new(hashes, json_string(chunk.file->chunks[chunk.index]));
        if (sets)
            json_array_append_new(sets, json_string(source->sets->pdata[i]));
    }
    g_autoptr(GBytes) body = json_to_bytes(request);
    g_autoptr(GBytes) reply = http_post_bytes(http, source->path, "application/json", body, error);
    g_autoptr(GPtrArray) received = reply ? bundle_split(reply, error) : NULL;

    if (received && (received->len == 0 || received->len > json_array_size(hashes))) {
        error_set(error, ERR_INTERNAL, _("the centre sent other chunks than were asked for"));
        return NULL;
    }
    return g_steal_pointer(&received);
}

bool transfer_download_from(struct http *http, const struct chunk_source *source,
                            const GArray *chunks, chunk_sink sink, void *context, GError **error)
{
    for (size_t next = 0; next < chunks->len;) {
        g_autoptr(GPtrArray) received = download_bundle(http, source, chunks, next, error);

        if (!received)
            return false;
        for (size_t i = 0; i < received->len; i++) {
            const struct chunk_ref chunk = g_array_index(chunks, struct chunk_ref, next++);
            g_autofree char *hash = chunk_hash(received->pdata[i]);

            if (!g_str_equal(hash, chunk.file->chunks[chunk.index]) ||
                g_bytes_get_size(received->pdata[i]) != chunk_size(chunk))
                return fail(error, ERR_FILE, _("\"%s\" arrived damaged"),
                            manifest_file_label(chunk.file));
            if (!sink(chunk, received->pdata[i], context, error))
                return false;
        }
    }
    return true;
}

bool transfer_download(struct http *http, const char *file_set, const GArray *chunks,
                       chunk_sink sink, void *context, GError **error)
{
    g_autofree char *path = file_set_path(file_set, "/chunks");
    const struct chunk_source source = {path};

    return transfer_download_from(http, &source, chunks, sink, context, error);
}
