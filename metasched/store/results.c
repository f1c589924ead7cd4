/* Whoever can see a job can read its outputs. A request costs two statements, however many
 * elements it covers. */
#include "metasched/store/results.h"

#include "common/bundle.h"
#include "metasched/store/expiry.h"
#include "metasched/store/jobs.h"
#include "metasched/store/sql.h"
#include "metasched/store/tally.h"

/* Of manifests as they are stored, which is compressed. A page ends with the one that passes it. */
enum { PAGE_BYTES = 1 << 20 };

static bool check_visible(struct store *store, const struct member *viewer, struct job_id job,
                          GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error,
                                    "SELECT id AS source, expired_at AS removed_at FROM jobs"
                                    " WHERE id = $1 AND ($2::bigint = 0 OR user_id = $2)",
                                    "ii", job.number, viewer_limit(viewer));

    if (json_is_null(row))
        job_not_found(job, error);
    return json_is_object(row) && check_not_expired(row, error);
}

json_t *results_list(struct store *store, const struct member *viewer,
                     const struct result_filter *filter, GError **error)
{
    const int32_t element = filter->job.element;
    g_autoptr(json_t) states = states_to_json(filter->states & STATES_FINAL);

    g_autoptr(json_t) page = sql_rows(
        store, error,
        "SELECT job_id_text($1, element) AS id, state, site, nodes, message, outputs, files"
        " FROM (SELECT *, sum(bytes) OVER (ORDER BY element) - bytes AS earlier FROM"
        "  (SELECT e.element, e.state, found.* FROM elements e, LATERAL"
        "   (SELECT s.name AS site, a.nodes, a.message, a.outputs, f.manifest AS files,"
        "     pg_column_size(f.manifest) AS bytes FROM attempts a"
        "    JOIN members s ON s.id = a.site_id JOIN file_sets f ON f.id = a.outputs"
        "    WHERE a.token = e.token OFFSET 0) found"
        "   WHERE e.job_id = $1 AND e.element BETWEEN $3::bigint AND $4::bigint"
        "    AND $2::jsonb ? e.state ORDER BY e.element LIMIT $5) page) sized"
        " WHERE earlier < $6 ORDER BY element",
        "ijiinn", filter->job.number, states, MAX(filter->from, element),
        element == NO_ELEMENT ? filter->to : MIN(filter->to, element), RESULTS_PER_PAGE,
        PAGE_BYTES);

    /* Afterwards, so that a job that expires meanwhile does not seem to have fewer results. */
    return page && check_visible(store, viewer, filter->job, error) ? g_steal_pointer(&page) : NULL;
}

GPtrArray *results_chunks(struct store *store, const struct member *viewer, struct job_id job,
                          const json_t *sets, const json_t *hashes, GError **error)
{
    if (!check_visible(store, viewer, job, error))
        return NULL;

    /* A chunk that is not the job's comes back empty. */
    g_autoptr(GPtrArray) chunks = sql_blobs(
        store, error,
        "SELECT data FROM (SELECT n, data, sum(coalesce(length(data), 0) + $5) OVER (ORDER BY n)"
        "  AS cost FROM ROWS FROM (jsonb_array_elements_text($2), jsonb_array_elements_text($3))"
        "  WITH ORDINALITY AS given(file_set, hash, n) LEFT JOIN LATERAL"
        "  (SELECT data FROM file_set_chunks s JOIN chunks c USING (hash)"
        "   WHERE s.file_set = given.file_set AND s.hash = given.hash AND EXISTS (SELECT FROM"
        "    (SELECT job_id FROM attempts WHERE outputs = given.file_set OFFSET 0) made"
        "    WHERE job_id = $1) OFFSET 0) found ON true) chunk WHERE cost <= $4 ORDER BY n",
        "ijjnn", job.number, sets, hashes, BUNDLE_MAX_BYTES, (int)bundle_cost(0));

    for (size_t i = 0; chunks && i < chunks->len; i++)
        if (g_bytes_get_size(chunks->pdata[i]) == 0) {
            error_set(error, ERR_NOT_FOUND, _("the files of job %s have no chunk \"%.64s\""),
                      job_id_format(job).text, json_string_value(json_array_get(hashes, i)));
            return NULL;
        }
    return g_steal_pointer(&chunks);
}

static bool check_file(const json_t *row, struct job_id job, const char *name, GError **error)
{
    if (json_get_bool(row, "is_array") && job.element == NO_ELEMENT)
        return fail(error, ERR_INVALID_INPUT, _("job %s is an array: name one of its elements"),
                    job_id_format(job).text);
    if (!json_get_bool(row, "finished"))
        return fail(error, ERR_WRONG_STATE, _("job %s has not finished"), job_id_format(job).text);
    return json_is_object(json_object_get(row, "file")) ||
           fail(error, ERR_NOT_FOUND, _("job %s left no file \"%.200s\""), job_id_format(job).text,
                name);
}

json_t *results_find_file(struct store *store, const struct member *viewer, struct job_id job,
                          const char *path, const char *stream, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT is_array, e.finished_at IS NOT NULL AS finished, outputs,"
                " CASE WHEN $4::text IS NULL THEN (streams->$5::text)::json ELSE"
                "  (SELECT file FROM json_array_elements(manifest) file WHERE file->>'path' = $4"
                "   AND file->>'kind' IS DISTINCT FROM 'folder' LIMIT 1) END AS file,"
                " j.id AS source, expired_at AS removed_at"
                " FROM element_at($1, $2) e JOIN jobs j ON j.id = e.job_id"
                " LEFT JOIN attempts a ON a.token = e.token LEFT JOIN file_sets f ON f.id = outputs"
                " WHERE ($3::bigint = 0 OR user_id = $3)",
                "iniss", job.number, job.element, viewer_limit(viewer), path, stream);

    if (json_is_null(row))
        job_not_found(job, error);
    return json_is_object(row) && check_not_expired(row, error) &&
                   check_file(row, job, path ? path : stream, error)
               ? g_steal_pointer(&row)
               : NULL;
}
