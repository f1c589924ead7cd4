/* The cache holds the id and a hash of it with the files and the settings' path. So a file that
 * is torn or cut short matches nothing, and writing it needs neither a lock nor a sync. */
#include "cli/files/last_set.h"

#include "cli/client.h"
#include "common/text.h"

enum { RECORD_BYTES = 2 * HASH_LENGTH };

static char *cache_path(void)
{
    return g_build_filename(g_get_user_cache_dir(), "gridspan", "last-set", NULL);
}

static char *record_of(const struct manifest *manifest, const char *id)
{
    g_autofree char *settings = client_settings_path();
    g_autoptr(json_t) facts = json_pack("[o, o, o]", json_from_text(id), json_from_text(settings),
                                        manifest_to_json(manifest));
    g_autoptr(GBytes) text = json_to_bytes(facts);
    g_autofree char *hash = chunk_hash(text);

    return g_strconcat(id, hash, NULL);
}

char *last_set_recall(const struct manifest *manifest)
{
    g_autofree char *path = cache_path();
    g_autoptr(GString) record = text_read_file(path, RECORD_BYTES, NULL);

    if (!record)
        return NULL;
    g_autofree char *id = g_strndup(record->str, HASH_LENGTH);
    g_autofree char *expected = record_of(manifest, id);

    return g_str_equal(record->str, expected) ? g_steal_pointer(&id) : NULL;
}

void last_set_remember(const struct manifest *manifest, const char *id)
{
    g_autofree char *path = cache_path();
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *record = record_of(manifest, id);

    if (g_mkdir_with_parents(folder, 0700) == 0)
        g_file_set_contents_full(path, record, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}
