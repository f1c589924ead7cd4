/* The storage of files: content-addressed chunks, and the sets that are made of them. */
#pragma once

#include "common/manifest.h"
#include "common/member.h"
#include "metasched/store/store.h"

/* `chunks` is an array of GBytes, which `holder` may build sets from afterwards. */
bool chunks_put(struct store *store, const struct member *holder, const GPtrArray *chunks,
                GError **error);

/* Adds to `chunks` those that ride in a NewFileSet of the API. */
void read_inline_chunks(struct reader *in, GPtrArray *chunks);

enum set_origin {
    SET_UPLOADED, /* it is kept for a while, for a later request to name */
    SET_REPORTED, /* the same transaction refers to it, as with the next */
    SET_DERIVED,
};

/* Makes a set from a manifest in JSON, if the owner holds its chunks. Returns {"id", "missing",
 * "missing_bytes"}. */
json_t *file_set_make(struct store *store, const struct member *owner, const json_t *files,
                      enum set_origin origin, GError **error);

/* The same as SET_UPLOADED, after putting `chunks`, with one commit for both. */
json_t *file_set_upload(struct store *store, const struct member *owner, const json_t *files,
                        const GPtrArray *chunks, GError **error);

/* For the store's own use: the same from files of stored sets that the owner may read. */
json_t *file_set_derive(struct store *store, int64_t owner, const struct manifest *manifest,
                        GError **error);

/* In a transaction, the set then stays until its end. */
bool file_set_check_owner(struct store *store, const struct member *owner, const char *id,
                          GError **error);

/* Its owner and operators may read a set; a user the outputs of their jobs; and a site the inputs
 * and checkpoints of its live attempts. For anyone else it does not exist. */
bool file_set_check_reader(struct store *store, const struct member *reader, const char *id,
                           GError **error);

json_t *file_set_files(struct store *store, const char *id, GError **error);

/* As many of the set's chunks, named by a JSON array, as one bundle holds. An array of GBytes. */
GPtrArray *file_set_chunks(struct store *store, const char *id, const json_t *hashes,
                           GError **error);

/* Of `file`, an entry of the set's manifest: from `offset` to the end of its chunk. */
GBytes *file_read_piece(struct store *store, const char *set, const json_t *file, int64_t offset,
                        GError **error);
