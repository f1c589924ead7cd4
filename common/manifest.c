/* Manifests. Every way in passes through admit(), so a manifest can always be laid out on disk. */
#include "common/manifest.h"

#include "common/text.h"
#include "common/tree.h"

#include <limits.h>
#include <sys/stat.h>

static const char *const kind_names[] = {"file", "folder", "stdout", "stderr", NULL};

struct manifest {
    GPtrArray *files;    /* of struct manifest_file */
    GHashTable *by_path; /* borrows from `files` */
    GHashTable *parents; /* every folder that a path implies */
    unsigned streams;    /* a bit for each enum file_kind */
    int64_t bytes;
};

static void manifest_file_free(struct manifest_file *file)
{
    g_free(file->path);
    g_strfreev(file->chunks);
    g_free(file);
}
DEFINE_OWNED(manifest_file, manifest_file_free)

struct manifest *manifest_new(void)
{
    struct manifest *manifest = g_new0(struct manifest, 1);

    manifest->files = g_ptr_array_new_with_free_func((GDestroyNotify)manifest_file_free);
    manifest->by_path = g_hash_table_new(g_str_hash, g_str_equal);
    manifest->parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return manifest;
}

void manifest_free(struct manifest *manifest)
{
    if (!manifest)
        return;
    g_hash_table_unref(manifest->by_path);
    g_hash_table_unref(manifest->parents);
    g_ptr_array_unref(manifest->files);
    g_free(manifest);
}

static const char *path_fault(const char *path)
{
    if (path[0] == '/')
        return _("It is absolute, and must lie in the job's folder.");
    if (strlen(path) > MANIFEST_MAX_PATH)
        return _("It is longer than 4000 bytes.");
    if (!g_utf8_validate(path, -1, NULL))
        return _("It is not UTF-8.");
    for (const char *part = path;; part += strcspn(part, "/") + 1) {
        const size_t length = strcspn(part, "/");

        if (length == 2 && strncmp(part, "..", 2) == 0)
            return _("It climbs out of its folder with \"..\".");
        if (length == 0 || (length == 1 && part[0] == '.'))
            return _("It has an empty or \".\" part.");
        if (length > NAME_MAX)
            return _("It has a part longer than 255 bytes.");
        if (part[length] == '\0')
            return NULL;
    }
}

bool manifest_check_path(const char *path, GError **error)
{
    const char *fault = path_fault(path);

    if (fault) {
        error_set(error, ERR_INVALID_INPUT, _("cannot use the path \"%.200s\""), path);
        error_detail(error, "%s", fault);
    }
    return !fault;
}

static bool admit_path(struct manifest *manifest, const struct manifest_file *file, GError **error)
{
    if (!manifest_check_path(file->path, error))
        return false;
    if (manifest_find(manifest, file->path) ||
        (file->kind == FILE_REGULAR && g_hash_table_contains(manifest->parents, file->path)))
        return fail(error, ERR_INVALID_INPUT, _("the path \"%s\" is there twice"), file->path);

    g_autofree char *parent = g_strdup(file->path);

    for (char *slash; (slash = strrchr(parent, '/'));) {
        *slash = '\0';
        const struct manifest_file *above = manifest_find(manifest, parent);

        if (above && above->kind != FILE_FOLDER)
            return fail(error, ERR_INVALID_INPUT, _("\"%s\" lies below the file \"%s\""),
                        file->path, parent);
        if (!g_hash_table_add(manifest->parents, g_strdup(parent)))
            break;
    }
    return true;
}

static bool is_stream(enum file_kind kind)
{
    return kind == FILE_STDOUT || kind == FILE_STDERR;
}

bool manifest_check_size(size_t files, int64_t bytes, GError **error)
{
    if (files > MANIFEST_MAX_FILES)
        return fail(error, ERR_TOO_LARGE, _("there are more than %d files"), MANIFEST_MAX_FILES);
    if (bytes > MANIFEST_MAX_BYTES)
        return fail(error, ERR_TOO_LARGE, _("the files are larger than %ld GiB in all"),
                    (long)MANIFEST_MAX_BYTES >> 30);
    return true;
}

static bool admit(struct manifest *manifest, const struct manifest_file *file, GError **error)
{
    if (!manifest_check_size(manifest->files->len + 1,
                             manifest->bytes + MIN(file->size, MANIFEST_MAX_BYTES + 1), error))
        return false;
    if (is_stream(file->kind) == (file->path != NULL))
        return fail(error, ERR_INVALID_INPUT, _("files and folders have a path, and streams none"));
    if (manifest->streams & 1U << file->kind)
        return fail(error, ERR_INVALID_INPUT, _("%s is there twice"), kind_names[file->kind]);
    return !file->path || admit_path(manifest, file, error);
}

/* Takes `file`, which admit() has passed. */
static void keep(struct manifest *manifest, struct manifest_file *file)
{
    g_ptr_array_add(manifest->files, file);
    manifest->bytes += file->size;
    if (file->path)
        g_hash_table_insert(manifest->by_path, file->path, file);
    else
        manifest->streams |= 1U << file->kind;
}

static size_t count_chunks(int64_t size)
{
    return (size_t)((size + CHUNK_SIZE - 1) / CHUNK_SIZE);
}

size_t chunk_size(struct chunk_ref chunk)
{
    return (size_t)MIN(chunk.file->size - (int64_t)chunk.index * CHUNK_SIZE, CHUNK_SIZE);
}

const char *manifest_file_label(const struct manifest_file *file)
{
    return file->path ? file->path : kind_names[file->kind];
}

GBytes *chunk_read(struct chunk_ref chunk, int fd, GError **error)
{
    const size_t size = chunk_size(chunk);
    g_autofree char *data = g_malloc(size);
    const ssize_t got = fd_read_at(fd, data, size, (off_t)chunk.index * CHUNK_SIZE);

    if (got == (ssize_t)size)
        return g_bytes_new_take(g_steal_pointer(&data), size);
    if (got < 0)
        error_set_errno(error, _("cannot read \"%s\""), manifest_file_label(chunk.file));
    else
        error_set(error, ERR_FILE, _("\"%s\" shrank while it was being read"),
                  manifest_file_label(chunk.file));
    return NULL;
}

char *chunk_hash(GBytes *data)
{
    return text_sha256(g_bytes_get_data(data, NULL), g_bytes_get_size(data));
}

bool manifest_add_file(struct manifest *manifest, enum file_kind kind, const char *path, int fd,
                       GError **error)
{
    owned(manifest_file) file = g_new0(struct manifest_file, 1);
    struct stat status;

    file->kind = kind;
    file->path = is_stream(kind) ? NULL : g_strdup(path);
    if (fstat(fd, &status) != 0)
        return fail_errno(error, _("cannot read \"%s\""), manifest_file_label(file));
    file->size = status.st_size;
    file->modified = MAX(status.st_mtime, 0);
    file->executable = status.st_mode & S_IXUSR;
    if (!admit(manifest, file, error))
        return false;
    file->chunks = g_new0(char *, count_chunks(file->size) + 1);
    for (size_t i = 0; i < count_chunks(file->size); i++) {
        g_autoptr(GBytes) data = chunk_read((struct chunk_ref){file, i}, fd, error);

        if (!data)
            return false;
        file->chunks[i] = chunk_hash(data);
    }
    keep(manifest, g_steal_pointer(&file));
    return true;
}

bool manifest_add_folder(struct manifest *manifest, const char *path, GError **error)
{
    owned(manifest_file) folder = g_new0(struct manifest_file, 1);

    *folder = (struct manifest_file){FILE_FOLDER, g_strdup(path), .chunks = g_new0(char *, 1)};
    if (!admit(manifest, folder, error))
        return false;
    keep(manifest, g_steal_pointer(&folder));
    return true;
}

bool manifest_add_copy(struct manifest *manifest, const struct manifest_file *file,
                       const char *path, GError **error)
{
    owned(manifest_file) copy = g_memdup2(file, sizeof *file);

    copy->kind = is_stream(file->kind) ? FILE_REGULAR : file->kind;
    copy->path = g_strdup(path);
    copy->chunks = g_strdupv(file->chunks);
    if (!admit(manifest, copy, error))
        return false;
    keep(manifest, g_steal_pointer(&copy));
    return true;
}

size_t manifest_count(const struct manifest *manifest)
{
    return manifest->files->len;
}

int64_t manifest_bytes(const struct manifest *manifest)
{
    return manifest->bytes;
}

const struct manifest_file *manifest_at(const struct manifest *manifest, size_t index)
{
    return manifest->files->pdata[index];
}

const struct manifest_file *manifest_find(const struct manifest *manifest, const char *path)
{
    return g_hash_table_lookup(manifest->by_path, path);
}

bool manifest_same_contents(const struct manifest_file *a, const struct manifest_file *b)
{
    return a->size == b->size &&
           g_strv_equal((const char *const *)a->chunks, (const char *const *)b->chunks);
}

json_t *manifest_to_json(const struct manifest *manifest)
{
    json_t *files = json_array();

    for (size_t i = 0; i < manifest_count(manifest); i++) {
        const struct manifest_file *file = manifest_at(manifest, i);

        json_array_append_new(
            files, json_pack("{s:s, s:s*, s:I, s:I, s:b, s:o}", "kind", kind_names[file->kind],
                             "path", file->path, "size", (json_int_t)file->size, "modified",
                             (json_int_t)file->modified, "executable", file->executable, "chunks",
                             json_from_strings(file->chunks)));
    }
    return files;
}

static struct manifest_file *file_from_json(const json_t *json, GError **error)
{
    owned(manifest_file) file = g_new0(struct manifest_file, 1);
    struct reader in = reader_begin(json, error);

    file->kind = reader_enum(&in, "kind", kind_names, FILE_REGULAR);
    file->path = g_strdup(reader_text(&in, "path", MANIFEST_MAX_PATH));
    file->size = reader_int(&in, "size", 0, file->kind == FILE_FOLDER ? 0 : MANIFEST_MAX_BYTES, 0);
    file->modified = reader_int(&in, "modified", 0, INT64_MAX, 0);
    file->executable = reader_bool(&in, "executable", false);
    file->chunks = reader_strings(&in, "chunks", count_chunks(MANIFEST_MAX_BYTES), HASH_LENGTH);
    if (g_strv_length(file->chunks) != count_chunks(file->size))
        reader_reject(&in, "chunks", _("must have one hash for each MiB of \"size\""));
    for (char **hash = file->chunks; *hash; hash++)
        if (!text_is_hex(*hash, HASH_LENGTH))
            reader_reject(&in, "chunks", _("must be SHA-256 hashes in lower-case hex"));
    return reader_end(&in, UNKNOWN_IGNORED) ? g_steal_pointer(&file) : NULL;
}

struct manifest *manifest_from_json(const json_t *json, GError **error)
{
    owned(manifest) manifest = manifest_new();

    if (!json_is_array(json)) {
        error_set(error, ERR_INVALID_INPUT, _("\"files\" must be a list"));
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(json); i++) {
        owned(manifest_file) file = file_from_json(json_array_get(json, i), error);

        if (!file || !admit(manifest, file, error))
            return NULL;
        keep(manifest, g_steal_pointer(&file));
    }
    return g_steal_pointer(&manifest);
}
