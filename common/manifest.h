/* A set of files, as paths and content-addressed chunks. Holds no contents. */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

enum {
    CHUNK_SIZE = 1 << 20, /* every chunk of a file but its last */
    HASH_LENGTH = 64,
    MANIFEST_MAX_FILES = 100000,
    MANIFEST_MAX_PATH = 4000,
};
#define MANIFEST_MAX_BYTES (INT64_C(64) << 30)

enum file_kind { FILE_REGULAR, FILE_FOLDER, FILE_STDOUT, FILE_STDERR };

struct manifest_file {
    enum file_kind kind;
    char *path; /* relative; NULL for stdout and stderr */
    int64_t size;
    int64_t modified; /* seconds since the epoch */
    bool executable;
    GStrv chunks; /* SHA-256 in hex, never NULL */
};

/* One chunk of one file. */
struct chunk_ref {
    const struct manifest_file *file;
    size_t index;
};

struct manifest;

struct manifest *manifest_new(void);
void manifest_free(struct manifest *manifest);
DEFINE_OWNED(manifest, manifest_free)

/* Refuses a path that is absolute, has an empty, "." or ".." part, is too long or is not UTF-8. */
bool manifest_check_path(const char *path, GError **error);

bool manifest_check_size(size_t files, int64_t bytes, GError **error);

/* Hashes the regular file `fd`, up to its size at the call. Refuses a bad or repeated path, a
 * file below another file, and passed limits. */
bool manifest_add_file(struct manifest *manifest, enum file_kind kind, const char *path, int fd,
                       GError **error);

/* Needed only for empty folders: a path implies its parents. */
bool manifest_add_folder(struct manifest *manifest, const char *path, GError **error);

/* A file of another manifest, under `path`. A stream becomes a regular file. */
bool manifest_add_copy(struct manifest *manifest, const struct manifest_file *file,
                       const char *path, GError **error);

size_t manifest_count(const struct manifest *manifest);
int64_t manifest_bytes(const struct manifest *manifest);
const struct manifest_file *manifest_at(const struct manifest *manifest, size_t index);
const struct manifest_file *manifest_find(const struct manifest *manifest, const char *path);

bool manifest_same_contents(const struct manifest_file *a, const struct manifest_file *b);

/* For messages: its path, "stdout" or "stderr". */
const char *manifest_file_label(const struct manifest_file *file);

size_t chunk_size(struct chunk_ref chunk);
GBytes *chunk_read(struct chunk_ref chunk, int fd, GError **error);
char *chunk_hash(GBytes *data);

/* An array of files. Reading makes the checks of manifest_add_file(). */
json_t *manifest_to_json(const struct manifest *manifest);
struct manifest *manifest_from_json(const json_t *json, GError **error);
