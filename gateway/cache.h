/* The site's private cache of input chunks, named by their hashes. What it returns has been
 * checked, and a failure only ever means a miss. Safe from any thread. */
#pragma once

#include "common/manifest.h"

struct cache;

/* A limit of 0 keeps nothing. */
struct cache *cache_new(const char *dir, int64_t limit_bytes);
void cache_free(struct cache *cache);
DEFINE_OWNED(cache, cache_free)

GBytes *cache_get(struct cache *cache, struct chunk_ref chunk);
void cache_put(struct cache *cache, struct chunk_ref chunk, GBytes *data);

/* The manifests of a few small file sets, in memory. A set's id is a hash of its manifest, so none
 * can be out of date. */
struct manifest *cache_get_manifest(struct cache *cache, const char *file_set);
void cache_put_manifest(struct cache *cache, const char *file_set, const struct manifest *manifest);

/* For a cache of whole files, whose contents are the caller's to check. -1 is a miss. A new file
 * has its full size, and the room for it has been made. */
int cache_open(struct cache *cache, const char *name);
int cache_create(struct cache *cache, const char *name, int64_t size);
void cache_remove(struct cache *cache, const char *name);
