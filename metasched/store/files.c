/* Files in PostgreSQL, so that one backup covers everything. Each write is atomic, and
 * can be repeated. Rows go in by hash, so that two writers cannot deadlock. What a write builds on
 * is locked for key share, which keeps garbage.c from it. */
#include "metasched/store/files.h"

#include "common/bundle.h"
#include "common/transfer.h"
#include "metasched/store/allowance.h"
#include "metasched/store/sql.h"

bool chunks_put(struct store *store, const struct member *holder, const GPtrArray *chunks,
                GError **error)
{
    if (chunks->len == 0)
        return true;
    GByteArray *joined = g_byte_array_new();
    g_autoptr(json_t) places = json_array();

    for (size_t i = 0; i < chunks->len; i++) {
        g_autofree char *hash = chunk_hash(chunks->pdata[i]);
        const guint size = (guint)g_bytes_get_size(chunks->pdata[i]);

        json_array_append_new(places, json_pack("{s:s, s:i, s:i}", "hash", hash, "start",
                                                (int)joined->len + 1, "size", (int)size));
        g_byte_array_append(joined, g_bytes_get_data(chunks->pdata[i], NULL), size);
    }
    g_autoptr(GBytes) data = g_byte_array_free_to_bytes(joined);

    return sql_run(
        store, error,
        "WITH given AS (SELECT * FROM jsonb_to_recordset($2)"
        "  AS place(hash text, start int, size int) ORDER BY hash),"
        " chunk AS (INSERT INTO chunks SELECT hash, substr($3::bytea, start, size) FROM given"
        "  WHERE (SELECT true FROM chunks WHERE hash = given.hash FOR KEY SHARE) IS NULL"
        "  ON CONFLICT DO NOTHING RETURNING 1),"
        " held AS (INSERT INTO chunk_holders SELECT $1, hash FROM given"
        "  WHERE (SELECT count(*) FROM chunk) >= 0 ON CONFLICT DO NOTHING RETURNING *),"
        " loose AS (INSERT INTO loose_chunks (member_id, hash, since) SELECT *, now() FROM held)" //
        ADD_TO_TOTALS("SELECT $1, 0, size FROM (SELECT DISTINCT hash, size FROM given) sized"
                      " WHERE $4 AND hash IN (SELECT hash FROM held)"),
        "ijxb", holder->id, places, data, holder->kind == MEMBER_USER);
}

void read_inline_chunks(struct reader *in, GPtrArray *chunks)
{
    const json_t *list = reader_array(in, "chunks", TRANSFER_INLINE_FILES);

    for (size_t i = 0; i < json_array_size(list); i++) {
        g_autoptr(GBytes) chunk = json_get_bytes(json_array_get(list, i));

        if (chunk && g_bytes_get_size(chunk) > 0 && g_bytes_get_size(chunk) <= CHUNK_SIZE)
            g_ptr_array_add(chunks, g_steal_pointer(&chunk));
        else
            reader_reject(in, "chunks", _("must be base64, of 1 byte to 1 MiB each"));
    }
}

static json_t *list_chunks(const struct manifest *manifest)
{
    json_t *list = json_array();

    for (size_t i = 0; i < manifest_count(manifest); i++) {
        const struct manifest_file *file = manifest_at(manifest, i);

        for (struct chunk_ref chunk = {file, 0}; file->chunks[chunk.index]; chunk.index++)
            json_array_append_new(list, json_pack("{s:s, s:i}", "hash", file->chunks[chunk.index],
                                                  "size", (int)chunk_size(chunk)));
    }
    return list;
}

static json_t *pick_streams(const json_t *files)
{
    json_t *streams = json_object();

    for (size_t i = 0; i < json_array_size(files); i++) {
        json_t *file = json_array_get(files, i);

        if (!json_get_text(file, "path"))
            json_object_set(streams, json_get_text(file, "kind"), file);
    }
    return streams;
}

#define COUNT_MANIFEST ADD_TO_TOTALS("SELECT $1, 0, manifest_bytes FROM made WHERE " IS_USER("$1"))

static json_t *insert_set(struct store *store, int64_t owner, const struct manifest *manifest,
                          enum set_origin origin, GError **error)
{
    g_autoptr(json_t) files = manifest_to_json(manifest);
    g_autoptr(json_t) streams = pick_streams(files);
    g_autoptr(json_t) chunks = list_chunks(manifest);
    g_autoptr(json_t) identity = json_pack("[I, O]", (json_int_t)owner, files);
    g_autoptr(GBytes) text = json_to_bytes(identity);
    g_autofree char *id = chunk_hash(text);

    return sql_row(
        store, error,
        "WITH needed AS MATERIALIZED (SELECT DISTINCT hash, size,"
        "  CASE WHEN $6 THEN size ELSE (SELECT length(data)"
        "   FROM chunk_holders h JOIN chunks USING (hash)"
        "   WHERE member_id = $1 AND h.hash = given.hash FOR KEY SHARE) END AS held"
        "  FROM jsonb_to_recordset($5) AS given(hash text, size int)),"
        " verdict AS (SELECT coalesce(bool_and(held IS NOT DISTINCT FROM size), true) AS whole,"
        "  min(hash) FILTER (WHERE held <> size) AS misfit,"
        "  sum(size) FILTER (WHERE held IS NULL) AS missing_bytes,"
        "  coalesce(json_agg(hash) FILTER (WHERE held IS NULL), '[]') AS missing FROM needed),"
        " made AS (INSERT INTO file_sets (id, member_id, manifest, streams, bytes)"
        "  SELECT $2, $1, $3, $4, $8 FROM verdict WHERE whole"
        "  AND (SELECT true FROM file_sets WHERE id = $2 FOR KEY SHARE) IS NULL"
        "  ON CONFLICT DO NOTHING RETURNING id, manifest_bytes),"
        " link AS (INSERT INTO file_set_chunks SELECT id, hash, $1 FROM made, needed),"
        " loose AS (INSERT INTO loose_sets (file_set, uploaded_at, since)"
        "  SELECT $2, now(), now() FROM verdict WHERE whole AND $7),"
        " counted AS (" COUNT_MANIFEST ")"
        " SELECT CASE WHEN whole THEN $2 END AS id, missing, missing_bytes, misfit FROM verdict",
        "isjjjbbi", owner, id, files, streams, chunks, origin == SET_DERIVED,
        origin == SET_UPLOADED, manifest_bytes(manifest));
}

json_t *file_set_derive(struct store *store, int64_t owner, const struct manifest *manifest,
                        GError **error)
{
    return insert_set(store, owner, manifest, SET_DERIVED, error);
}

json_t *file_set_make(struct store *store, const struct member *owner, const json_t *files,
                      enum set_origin origin, GError **error)
{
    owned(manifest) manifest = manifest_from_json(files, error);
    g_autoptr(json_t) row = manifest ? insert_set(store, owner->id, manifest, origin, error) : NULL;

    if (json_get_text(row, "misfit")) {
        error_set(error, ERR_INVALID_INPUT,
                  _("the chunk %s does not have the size that its file says"),
                  json_get_text(row, "misfit"));
        return NULL;
    }
    json_object_del(row, "misfit");
    return g_steal_pointer(&row);
}

json_t *file_set_upload(struct store *store, const struct member *owner, const json_t *files,
                        const GPtrArray *chunks, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) made = transaction && chunks_put(store, owner, chunks, error)
                                 ? file_set_make(store, owner, files, SET_UPLOADED, error)
                                 : NULL;

    return made && transaction_commit(transaction, error) ? g_steal_pointer(&made) : NULL;
}

static bool check_found(json_t *found, const char *id, GError **error)
{
    g_autoptr(json_t) row = found;

    if (json_is_null(row))
        error_set(error, ERR_NOT_FOUND, _("there is no file set \"%.64s\""), id);
    return json_is_object(row);
}

bool file_set_check_owner(struct store *store, const struct member *owner, const char *id,
                          GError **error)
{
    return check_found(
        sql_row(store, error,
                "SELECT FROM file_sets WHERE id = $1 AND member_id = $2 FOR KEY SHARE", "si", id,
                owner->id),
        id, error);
}

bool file_set_check_reader(struct store *store, const struct member *reader, const char *id,
                           GError **error)
{
    return check_found(sql_row(store, error,
                               "SELECT FROM file_sets WHERE id = $1 AND ($3 OR member_id = $2"
                               " OR EXISTS (SELECT FROM attempts JOIN jobs j ON j.id = job_id"
                               "  WHERE outputs = $1 AND user_id = $2)"
                               " OR EXISTS (SELECT FROM attempts JOIN jobs j ON j.id = job_id"
                               "  WHERE site_id = $2 AND outcome IS NULL"
                               "  AND coalesce(handed, inputs) = $1)"
                               " OR EXISTS (SELECT FROM elements JOIN attempts USING (token)"
                               "  WHERE checkpoint = $1 AND site_id = $2 AND outcome IS NULL))",
                               "sib", id, reader->id, reader->is_operator),
                       id, error);
}

json_t *file_set_files(struct store *store, const char *id, GError **error)
{
    return sql_row(store, error, "SELECT manifest AS files FROM file_sets WHERE id = $1", "s", id);
}

GPtrArray *file_set_chunks(struct store *store, const char *id, const json_t *hashes,
                           GError **error)
{
    /* A chunk that the set lacks comes back empty. */
    g_autoptr(GPtrArray) chunks =
        sql_blobs(store, error,
                  "SELECT data FROM (SELECT n, data, sum(coalesce(length(data), 0) + $4)"
                  "  OVER (ORDER BY n) AS cost"
                  "  FROM jsonb_array_elements_text($2) WITH ORDINALITY AS given(hash, n)"
                  "  LEFT JOIN file_set_chunks s ON file_set = $1 AND s.hash = given.hash"
                  "  LEFT JOIN chunks c ON c.hash = s.hash) chunk WHERE cost <= $3 ORDER BY n",
                  "sjnn", id, hashes, BUNDLE_MAX_BYTES, (int)bundle_cost(0));

    for (size_t i = 0; chunks && i < chunks->len; i++)
        if (g_bytes_get_size(chunks->pdata[i]) == 0) {
            error_set(error, ERR_NOT_FOUND, _("the file set has no chunk \"%.64s\""),
                      json_string_value(json_array_get(hashes, i)));
            return NULL;
        }
    return g_steal_pointer(&chunks);
}

GBytes *file_read_piece(struct store *store, const char *set, const json_t *file, int64_t offset,
                        GError **error)
{
    g_autoptr(json_t) hashes = json_pack(
        "[O]", json_array_get(json_object_get(file, "chunks"), (size_t)(offset / CHUNK_SIZE)));
    g_autoptr(GPtrArray) chunks = file_set_chunks(store, set, hashes, error);
    const size_t start = (size_t)(offset % CHUNK_SIZE);

    return chunks ? g_bytes_new_from_bytes(chunks->pdata[0], start,
                                           g_bytes_get_size(chunks->pdata[0]) - start)
                  : NULL;
}
