/* Manifests and bundles: a manifest that is accepted can be laid out below a folder, and both are
 * written back as they were read. */
#include "common/bundle.h"
#include "common/manifest.h"
#include "common/text.h"
#include "tests/fuzz/fuzz.h"

#define ROOT "/job/"

static void check_path(const struct manifest *manifest, const struct manifest_file *file)
{
    g_autofree char *joined = g_strconcat(ROOT, file->path, NULL);
    g_autofree char *resolved = g_canonicalize_filename(file->path, ROOT);
    g_autofree char *parent = g_strdup(file->path);

    g_assert_cmpstr(resolved, ==, joined);
    g_assert_cmpuint(strlen(file->path), <=, MANIFEST_MAX_PATH);
    g_assert_true(manifest_find(manifest, file->path) == file);
    for (char *slash; (slash = strrchr(parent, '/'));) {
        *slash = '\0';
        const struct manifest_file *above = manifest_find(manifest, parent);

        g_assert_true(!above || above->kind == FILE_FOLDER);
    }
}

static void check_chunks(const struct manifest_file *file)
{
    int64_t size = 0;

    for (size_t i = 0; file->chunks[i]; i++) {
        const size_t part = chunk_size((struct chunk_ref){file, i});

        g_assert_true(part > 0 && part <= CHUNK_SIZE && text_is_hex(file->chunks[i], HASH_LENGTH));
        size += (int64_t)part;
    }
    g_assert_cmpint(size, ==, file->size);
}

static void read_manifest(const json_t *json)
{
    GError *error = NULL;
    owned(manifest) manifest = manifest_from_json(json, &error);
    int64_t bytes = 0;

    if (!fuzz_outcome(manifest, &error))
        return;
    for (size_t i = 0; i < manifest_count(manifest); i++) {
        const struct manifest_file *file = manifest_at(manifest, i);

        if (file->kind == FILE_REGULAR || file->kind == FILE_FOLDER)
            check_path(manifest, file);
        check_chunks(file);
        bytes += file->size;
    }
    g_assert_cmpint(manifest_bytes(manifest), ==, bytes);

    json_t *sent = manifest_to_json(manifest);
    owned(manifest) again = manifest_from_json(sent, &error);

    g_assert_no_error(error);
    g_assert_cmpuint(manifest_count(again), ==, json_array_size(json));
    fuzz_same_json(sent, manifest_to_json(again));
}

static void read_bundle(const GString *input)
{
    GError *error = NULL;
    g_autoptr(GBytes) bundle = g_bytes_new(input->str, input->len);
    g_autoptr(GPtrArray) chunks = bundle_split(bundle, &error);
    g_autoptr(GByteArray) again = g_byte_array_new();

    if (!fuzz_outcome(chunks, &error))
        return;
    for (guint i = 0; i < chunks->len; i++)
        bundle_append(again, g_bytes_get_data(chunks->pdata[i], NULL),
                      g_bytes_get_size(chunks->pdata[i]));
    g_assert_cmpmem(again->data, again->len, input->str, input->len);
}

/* A path on each line, after + for a folder. That finds clashes sooner than JSON does. */
static void read_paths(char *rest)
{
    g_autoptr(json_t) files = json_array();

    while (rest) {
        const char *line = strsep(&rest, "\n");
        const bool is_folder = *line == '+';

        json_array_append_new(files, json_pack("{s:s, s:o}", "kind", is_folder ? "folder" : "file",
                                               "path", json_from_text(line + is_folder)));
    }
    read_manifest(files);
}

void fuzz_target(GString *input)
{
    g_autoptr(json_t) json = fuzz_json(input->str, input->len);

    read_bundle(input);
    if (json)
        read_manifest(json);
    else
        read_paths(input->str);
}
