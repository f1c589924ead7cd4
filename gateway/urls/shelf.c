/* Whole files in a cache, each behind a label in JSON. */
#include "gateway/urls/shelf.h"

#include "common/text.h"
#include "common/tree.h"
#include "gateway/cache.h"

#include <unistd.h>

#define YOUNG_CLAIM G_TIME_SPAN_SECOND

struct shelf {
    struct cache *cache;
    int64_t limit;
    GMutex lock; /* guards the claims */
    GCond released;
    GHashTable *claims; /* key to struct shelf_claim */
};

struct shelf_claim {
    int64_t since;
    char token[];
};

struct shelf *shelf_new(const char *dir, int64_t limit_bytes)
{
    struct shelf *shelf = g_new0(struct shelf, 1);

    shelf->cache = cache_new(dir, limit_bytes);
    shelf->limit = limit_bytes;
    g_mutex_init(&shelf->lock);
    g_cond_init(&shelf->released);
    shelf->claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return shelf;
}

void shelf_free(struct shelf *shelf)
{
    g_hash_table_unref(shelf->claims);
    g_cond_clear(&shelf->released);
    g_mutex_clear(&shelf->lock);
    cache_free(shelf->cache);
    g_free(shelf);
}

/* With a hash, it is the same file wherever this user got it. */
char *shelf_key(const char *user, const struct remote *remote)
{
    g_autoptr(json_t) parts =
        json_pack("[s?, s]", user, remote->sha256 ? remote->sha256 : remote->url);

    for (size_t i = 0; !remote->sha256 && i < REMOTE_DETAILS; i++)
        json_array_append_new(parts, json_from_text(remote->details[i]));
    g_autofree char *text = json_dumps(parts, JSON_COMPACT);
    return text_sha256(text, strlen(text));
}

bool shelf_could_hold(const struct shelf *shelf, int64_t size)
{
    return size <= shelf->limit - SHELF_LABEL_BYTES;
}

json_t *shelf_open(struct shelf *shelf, const char *key, int *fd)
{
    char text[SHELF_LABEL_BYTES];

    *fd = cache_open(shelf->cache, key);
    if (*fd < 0 || fd_read_at(*fd, text, sizeof text, 0) != sizeof text)
        return NULL;
    return json_loadb(text, strnlen(text, sizeof text), 0, NULL);
}

int shelf_create(struct shelf *shelf, const char *key, int64_t size)
{
    int fd = cache_create(shelf->cache, key, SHELF_LABEL_BYTES + size);

    if (fd >= 0 && lseek(fd, SHELF_LABEL_BYTES, SEEK_SET) < 0)
        fd_close(&fd);
    return fd;
}

void shelf_label(int fd, const json_t *label)
{
    g_autofree char *text = json_dumps(label, JSON_COMPACT);

    if (strlen(text) <= SHELF_LABEL_BYTES && lseek(fd, 0, SEEK_SET) == 0)
        fd_write_all(fd, text, strlen(text));
}

void shelf_remove(struct shelf *shelf, const char *key)
{
    cache_remove(shelf->cache, key);
}

static gboolean is_held_by(G_GNUC_UNUSED void *key, void *claim, void *token)
{
    return g_str_equal(((const struct shelf_claim *)claim)->token, token);
}

static void release(struct shelf *shelf, const char *token)
{
    if (g_hash_table_foreach_remove(shelf->claims, is_held_by, (void *)token))
        g_cond_broadcast(&shelf->released);
}

bool shelf_claim(struct shelf *shelf, const char *key, const char *token)
{
    HOLD_LOCK(&shelf->lock);
    const int64_t arrived = g_get_monotonic_time();
    struct shelf_claim *claim = g_hash_table_lookup(shelf->claims, key);

    if (claim && g_str_equal(claim->token, token))
        return true;
    release(shelf, token);
    while ((claim = g_hash_table_lookup(shelf->claims, key)))
        if (!g_cond_wait_until(&shelf->released, &shelf->lock,
                               MIN(claim->since, arrived) + YOUNG_CLAIM))
            return false;
    claim = g_malloc(sizeof *claim + strlen(token) + 1);
    claim->since = g_get_monotonic_time();
    g_strlcpy(claim->token, token, strlen(token) + 1);
    g_hash_table_insert(shelf->claims, g_strdup(key), claim);
    return true;
}

void shelf_release(struct shelf *shelf, const char *token)
{
    HOLD_LOCK(&shelf->lock);

    release(shelf, token);
}
