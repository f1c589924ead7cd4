/* A file for each chunk. When they pass the limit, those that were used longest ago go. */
#include "gateway/cache.h"

#include "common/tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK_BYTES = 4096, UNMEASURED = -1, SPARE_BYTES = 64 << 20 };
enum { MANIFEST_SLOTS = 256, MANIFEST_MAX_TEXT = 64 << 10 };

/* A set has one slot, by its id's hash, and takes it from any other. */
struct manifest_slot {
    char *file_set;
    GBytes *text;
};

struct cache {
    char *dir;
    int64_t limit;
    GMutex lock; /* guards the rest */
    int64_t size;
    struct manifest_slot manifests[MANIFEST_SLOTS];
};

struct stored {
    char *path;
    int64_t size;
    int64_t used;
};

struct cache *cache_new(const char *dir, int64_t limit_bytes)
{
    struct cache *cache = g_new0(struct cache, 1);

    cache->dir = g_strdup(dir);
    cache->limit = limit_bytes;
    cache->size = UNMEASURED;
    g_mutex_init(&cache->lock);
    return cache;
}

static void slot_clear(struct manifest_slot *slot)
{
    g_free(slot->file_set);
    g_bytes_unref(slot->text);
}

void cache_free(struct cache *cache)
{
    for (size_t i = 0; i < MANIFEST_SLOTS; i++)
        slot_clear(&cache->manifests[i]);
    g_mutex_clear(&cache->lock);
    g_free(cache->dir);
    g_free(cache);
}

static char *chunk_path(const struct cache *cache, struct chunk_ref chunk)
{
    return g_build_filename(cache->dir, chunk.file->chunks[chunk.index], NULL);
}

/* The kernel's own "now" moves in ticks, in which several files can be used. */
static void mark_used(int fd)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};

    clock_gettime(CLOCK_REALTIME, &times[1]);
    futimens(fd, times);
}

GBytes *cache_get(struct cache *cache, struct chunk_ref chunk)
{
    g_autofree char *path = chunk_path(cache, chunk);
    auto_fd fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    size_t size = chunk_size(chunk);

    if (fd < 0)
        return NULL;
    char *contents = g_malloc(size);
    g_autoptr(GBytes) data = g_bytes_new_take(contents, size);
    g_autofree char *hash =
        fd_read_at(fd, contents, size, 0) == (ssize_t)size ? chunk_hash(data) : NULL;
    if (g_strcmp0(hash, chunk.file->chunks[chunk.index]) != 0)
        return NULL;
    mark_used(fd);
    return g_steal_pointer(&data);
}

static int64_t room_for(int64_t size)
{
    return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static int by_last_use(const void *a, const void *b)
{
    int64_t first = ((const struct stored *)a)->used;
    int64_t second = ((const struct stored *)b)->used;

    return (first > second) - (first < second);
}

static void trim(struct cache *cache, int64_t to_bytes)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct stored));
    g_autoptr(GDir) dir = g_dir_open(cache->dir, 0, NULL);

    cache->size = 0;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        struct stored stored = {g_build_filename(cache->dir, name, NULL)};
        struct stat info;
        if (lstat(stored.path, &info) == 0) {
            stored.size = room_for(info.st_size);
            stored.used = info.st_mtim.tv_sec * G_USEC_PER_SEC + info.st_mtim.tv_nsec / 1000;
        }
        cache->size += stored.size;
        g_array_append_val(all, stored);
    }
    g_array_sort(all, by_last_use);
    for (unsigned i = 0; i < all->len; i++) {
        const struct stored *stored = &g_array_index(all, struct stored, i);
        if (cache->size > to_bytes && unlink(stored->path) == 0)
            cache->size -= stored->size;
        g_free(stored->path);
    }
}

void cache_put(struct cache *cache, struct chunk_ref chunk, GBytes *data)
{
    g_autofree char *path = chunk_path(cache, chunk);
    gssize size = (gssize)g_bytes_get_size(data);

    if (size > cache->limit || g_mkdir_with_parents(cache->dir, 0700) != 0)
        return;

    /* A reader that comes in the middle sees the wrong hash, which is a miss. */
    if (!g_file_set_contents_full(path, g_bytes_get_data(data, NULL), size,
                                  G_FILE_SET_CONTENTS_NONE, 0600, NULL))
        unlink(path);
    HOLD_LOCK(&cache->lock);
    if (cache->size == UNMEASURED || (cache->size += room_for(size)) > cache->limit)
        trim(cache, cache->limit / 4 * 3); /* well below, so that the folder is seldom read */
}

static struct manifest_slot *slot_of(struct cache *cache, const char *file_set)
{
    return &cache->manifests[g_str_hash(file_set) % MANIFEST_SLOTS];
}

static GBytes *find_manifest(struct cache *cache, const char *file_set)
{
    const struct manifest_slot *slot = slot_of(cache, file_set);
    HOLD_LOCK(&cache->lock);

    return g_strcmp0(slot->file_set, file_set) == 0 ? g_bytes_ref(slot->text) : NULL;
}

struct manifest *cache_get_manifest(struct cache *cache, const char *file_set)
{
    g_autoptr(GBytes) text = find_manifest(cache, file_set);
    g_autoptr(json_t) files =
        text ? json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), NULL) : NULL;

    return files ? manifest_from_json(files, NULL) : NULL;
}

void cache_put_manifest(struct cache *cache, const char *file_set, const struct manifest *manifest)
{
    g_autoptr(json_t) files = manifest_to_json(manifest);
    g_autoptr(GBytes) text = json_to_bytes(files);
    struct manifest_slot *slot = slot_of(cache, file_set);

    if (g_bytes_get_size(text) > MANIFEST_MAX_TEXT)
        return;
    HOLD_LOCK(&cache->lock);

    slot_clear(slot);
    *slot = (struct manifest_slot){g_strdup(file_set), g_steal_pointer(&text)};
}

int cache_open(struct cache *cache, const char *name)
{
    g_autofree char *path = g_build_filename(cache->dir, name, NULL);
    const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (fd >= 0)
        mark_used(fd);
    return fd;
}

/* The journal is on the same disk, and jobs' copies may be. */
static bool disk_can_spare(const struct cache *cache, int64_t size)
{
    struct statvfs disk;

    return statvfs(cache->dir, &disk) == 0 &&
           (int64_t)(disk.f_bavail * disk.f_frsize) / 2 > size + SPARE_BYTES;
}

int cache_create(struct cache *cache, const char *name, int64_t size)
{
    g_autofree char *path = g_build_filename(cache->dir, name, NULL);
    HOLD_LOCK(&cache->lock);

    if (room_for(size) > cache->limit || g_mkdir_with_parents(cache->dir, 0700) != 0)
        return -1;
    unlink(path);
    if (cache->size == UNMEASURED || cache->size + room_for(size) > cache->limit)
        trim(cache, cache->limit - room_for(size));
    if (!disk_can_spare(cache, size))
        return -1;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && ftruncate(fd, size) != 0)
        fd_close(&fd);
    cache->size += room_for(size);
    return fd;
}

void cache_remove(struct cache *cache, const char *name)
{
    g_autofree char *path = g_build_filename(cache->dir, name, NULL);

    unlink(path);
}
