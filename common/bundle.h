/* Chunks in one body: each after its length as four bytes, big-endian. */
#pragma once

#include "common/error.h"

enum { BUNDLE_MAX_BYTES = 8 << 20, BUNDLE_MAX_CHUNKS = 10000 };

#define BUNDLE_TYPE "application/octet-stream"

/* Whether a chunk of `size` can join a bundle of `bytes` bytes and `count` chunks. */
bool bundle_has_room(size_t bytes, size_t count, size_t size);
size_t bundle_cost(size_t size);
void bundle_append(GByteArray *bundle, const void *data, size_t size);

/* An array of GBytes that share the bundle's memory. */
GPtrArray *bundle_split(GBytes *bundle, GError **error);
