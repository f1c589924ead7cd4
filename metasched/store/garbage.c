/* Only what was noted as loose is looked at, so the work follows what is removed and not what is
 * stored. What seems unneeded is locked and then judged again, in a statement of its own. Whoever
 * is about to need a set or a chunk holds a key-share lock on it, and so is either waited for and
 * seen, or finds it gone. The foreign keys stand behind that. */
#include "metasched/store/garbage.h"

#include "metasched/store/allowance.h"
#include "metasched/store/sql.h"

#define AT_ONCE "250"
#define MANIFEST_BYTES_AT_ONCE "1000000" /* a batch ends with the set that passes it */

#define ANY_TEXT "ANY (ARRAY(SELECT jsonb_array_elements_text($1)))"

/* Of the set `f`. Every column that refers to sets must be here. */
#define SET_IS_UNUSED                                                                              \
    " coalesce((SELECT true FROM attempts WHERE outputs = f.id LIMIT 1),"                          \
    " (SELECT true FROM jobs WHERE inputs = f.id LIMIT 1),"                                        \
    " (SELECT true FROM elements WHERE checkpoint = f.id LIMIT 1),"                                \
    " (SELECT true FROM elements WHERE handed = f.id LIMIT 1),"                                    \
    " (SELECT true FROM attempts WHERE handed = f.id LIMIT 1)) IS NULL"

/* Of a member and a hash, `given`. */
#define IN_NO_SET_OF_MEMBER                                                                        \
    " (SELECT true FROM file_set_chunks s"                                                         \
    " WHERE (s.hash, s.member_id) = (given.hash, given.member_id) LIMIT 1) IS NULL"

#define GIVEN_CHUNKS "jsonb_to_recordset($1) AS given(member_id bigint, hash text)"

/* A site names an upload in a later report, however long it is cut off in between. So the upload
 * stands while an attempt that was there at the time is live. */
static json_t *take_loose_sets(struct store *store, int64_t uploads_s, GError **error)
{
    return sql_row(
        store, error,
        "WITH due AS MATERIALIZED (SELECT * FROM (SELECT *, sum(weight) OVER (ORDER BY since, id)"
        "   - weight AS earlier FROM (SELECT *, (SELECT manifest_bytes FROM file_sets"
        "    WHERE id = file_set) AS weight" LOOSE_DUE("loose_sets", "$1") //
        "   ORDER BY since LIMIT " AT_ONCE ") first) sized"
        "  WHERE coalesce(earlier, 0) < " MANIFEST_BYTES_AT_ONCE "),"
        " served AS MATERIALIZED (SELECT upload.id FROM (SELECT file_set, max(used_at) AS used_at"
        "   FROM due GROUP BY 1) used, LATERAL (SELECT id FROM loose_sets"
        "   WHERE file_set = used.file_set AND uploaded_at <= used.used_at OFFSET 0) upload),"
        " taken AS (DELETE FROM loose_sets"
        "  WHERE id = ANY (ARRAY(SELECT id FROM due UNION ALL SELECT id FROM served))),"
        " unused AS MATERIALIZED (SELECT f.*, uploaded_at FROM due, LATERAL (SELECT id, member_id"
        "  FROM file_sets WHERE id = file_set OFFSET 0) f WHERE" SET_IS_UNUSED "),"
        " awaited AS (INSERT INTO loose_sets (file_set, uploaded_at, since)"
        "  SELECT id, uploaded_at, now() FROM unused WHERE uploaded_at IS NOT NULL"
        "  AND (SELECT true FROM attempts WHERE site_id = member_id AND outcome IS NULL"
        "   AND dispatched_at <= uploaded_at LIMIT 1))"
        " SELECT coalesce(json_agg(DISTINCT id), '[]') AS ids FROM unused",
        "i", uploads_s);
}

bool remove_loose_sets(struct store *store, const struct tunables *settings, GError **error)
{
    g_autoptr(json_t) taken = take_loose_sets(store, settings->retention.uploads_s, error);
    const json_t *ids = json_object_get(taken, "ids");

    return taken &&
           sql_run(store, error, "SELECT FROM file_sets WHERE id = " ANY_TEXT " FOR UPDATE", "j",
                   ids) &&
           sql_run(store, error,
                   "WITH gone AS (DELETE FROM file_sets f WHERE id = " ANY_TEXT " AND" SET_IS_UNUSED
                   "  AND (SELECT true FROM loose_sets WHERE file_set = f.id"
                   "   AND uploaded_at IS NOT NULL LIMIT 1) IS NULL"
                   "  RETURNING id, member_id, manifest_bytes),"
                   " link AS (DELETE FROM file_set_chunks"
                   "  WHERE file_set = ANY (ARRAY(SELECT id FROM gone)) RETURNING member_id, hash),"
                   " loose AS (INSERT INTO loose_chunks (member_id, hash)"
                   "  SELECT DISTINCT * FROM link)" //
                   ADD_TO_TOTALS("SELECT member_id, 0, -manifest_bytes FROM gone"
                                 " WHERE " IS_USER("member_id")),
                   "j", ids);
}

static bool remove_holders(struct store *store, const json_t *given, GError **error)
{
    return sql_run(store, error,
                   "WITH gone AS (DELETE FROM chunk_holders WHERE ctid = ANY (ARRAY(SELECT"
                   "   (SELECT ctid FROM chunk_holders h"
                   "    WHERE (h.member_id, h.hash) = (given.member_id, given.hash))"
                   "   FROM " GIVEN_CHUNKS " WHERE" IN_NO_SET_OF_MEMBER ")) RETURNING *)" //
                   ADD_TO_TOTALS("SELECT member_id, 0, (SELECT -length(data) FROM chunks"
                                 " WHERE hash = gone.hash) FROM gone WHERE " IS_USER("member_id")),
                   "j", given);
}

bool remove_loose_chunks(struct store *store, const struct tunables *settings, GError **error)
{
    g_autoptr(json_t) given =
        sql_rows(store, error,
                 "WITH given AS (DELETE FROM loose_chunks WHERE id = ANY (ARRAY("
                 "  SELECT id" LOOSE_DUE("loose_chunks", "$1") //
                 "  ORDER BY since LIMIT " AT_ONCE ")) RETURNING member_id, hash)"
                 " SELECT DISTINCT * FROM given WHERE" IN_NO_SET_OF_MEMBER,
                 "i", settings->retention.uploads_s);

    return given &&
           sql_run(store, error,
                   "SELECT FROM chunks WHERE hash = ANY (ARRAY(SELECT hash FROM " GIVEN_CHUNKS "))"
                   " FOR UPDATE",
                   "j", given) &&
           remove_holders(store, given, error) &&
           sql_run(store, error,
                   "DELETE FROM chunks c WHERE hash = ANY (ARRAY(SELECT hash FROM " GIVEN_CHUNKS
                   "))"
                   " AND coalesce((SELECT true FROM chunk_holders WHERE hash = c.hash LIMIT 1),"
                   "  (SELECT true FROM file_set_chunks WHERE hash = c.hash LIMIT 1)) IS NULL",
                   "j", given);
}
