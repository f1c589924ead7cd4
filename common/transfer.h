/* Moving file sets to and from the centre. Memory use is bounded by one bundle of chunks. */
#pragma once

#include "common/http.h"
#include "common/manifest.h"

enum { TRANSFER_INLINE_BYTES = 64 * 1024, TRANSFER_INLINE_FILES = 64 };

struct transfer_source {
    /* A new descriptor of the file's contents, or -1. */
    int (*open)(const struct manifest_file *file, void *context, GError **error);
    void (*progress)(int64_t done, int64_t total, void *context); /* may be NULL */
    void *context;
};

/* Sends what the centre lacks, and returns the file set's id. Safe to repeat, and resumes.
 * Fails with ERR_FILE if a file no longer matches the manifest. */
char *transfer_upload(struct http *http, const struct manifest *manifest,
                      const struct transfer_source *source, GError **error);

/* Whether the set is small enough to ride inside another message. */
bool transfer_is_small(const struct manifest *manifest);

/* A small set with its contents: {"files", "chunks"}. */
json_t *transfer_inline(const struct manifest *manifest, const struct transfer_source *source,
                        GError **error);

struct manifest *transfer_get_manifest(struct http *http, const char *file_set, GError **error);

/* Receives a chunk whose hash has been checked. */
typedef bool (*chunk_sink)(struct chunk_ref chunk, GBytes *data, void *context, GError **error);

/* Fetches `chunks`, an array of struct chunk_ref, and gives them to `sink` in that order. */
bool transfer_download(struct http *http, const char *file_set, const GArray *chunks,
                       chunk_sink sink, void *context, GError **error);

/* A route that serves the chunks of several file sets. */
struct chunk_source {
    const char *path;
    const GPtrArray *sets; /* the id of each chunk's set; NULL if the route implies it */
};

bool transfer_download_from(struct http *http, const struct chunk_source *source,
                            const GArray *chunks, chunk_sink sink, void *context, GError **error);
