/* One statement stores a slice of jobs with their first events and their inbox rows. For most
 * requests that is the whole transaction. Each part of a statement has a cost even if it gets no
 * row, so what only arrays and children need is in a second one. */
#include "metasched/store/submit.h"

#include "metasched/store/late_commit.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

#define COUNT_JOBS ADD_TO_TOTALS("SELECT $1, 1, script_bytes FROM job")

/* Bounds the memory that a large batch takes, here and in the server. */
enum { SLICE_JOBS = 2000 };

static bool is_plain(const struct spec *spec)
{
    return !spec->array && !spec_has_parents(spec);
}

bool submissions_alike(const struct submission *a, const struct submission *b)
{
    return a->queue_id == b->queue_id && a->account_id == b->account_id &&
           request_equal(&a->spec->request, &b->spec->request);
}

/* Neighbours share their queue, account and request, which is most of what there is to parse. */
static void describe_slice(const struct submission *jobs, size_t count, json_t *items,
                           json_t *shapes)
{
    for (const struct submission *job = jobs; job < jobs + count; job++) {
        const struct spec *spec = job->spec;

        if (job == jobs || !submissions_alike(job, job - 1))
            json_array_append_new(shapes, json_pack("[I, I, o]", (json_int_t)job->queue_id,
                                                    (json_int_t)job->account_id,
                                                    request_to_json(&spec->request)));
        json_array_append_new(items, json_pack("[o, s, i, i]", spec_fixed_to_json(spec), spec->name,
                                               spec->priority, (int)json_array_size(shapes) - 1));
    }
}

/* `id` is 0, unless there is one job and it is to have that id. */
static json_t *insert_jobs(struct store *store, const struct member *user, int64_t id,
                           const json_t *items, const json_t *shapes, GError **error)
{
    return sql_rows(
        store, error,
        "WITH given AS MATERIALIZED (SELECT *,"
        "   coalesce(known, nullif($5::bigint, 0), nextval('job_ids')) AS id"
        "  FROM (SELECT n, item->0 AS spec, item->>1 AS name, (item->2)::int AS priority,"
        "    (item->3)::int AS shape,"
        "    (SELECT id FROM jobs WHERE user_id + 0 = $1::bigint AND key = item->0->>'key')"
        "     AS known"
        "   FROM jsonb_array_elements($3) WITH ORDINALITY AS items(item, n)"
        "   ORDER BY n OFFSET 0) item),"
        " job AS (INSERT INTO jobs (id, user_id, key, name, priority, queue_id, account_id,"
        "   request, may_requeue, inputs, spec, downloads, spec_bytes, script_bytes, retries,"
        "   is_array, has_parents, takes_files, abandon_after_s, checkpoint_grace_s, notify)"
        "  SELECT id, $1, spec->>'key', name, priority, ($4::jsonb->shape->0)::bigint,"
        "   nullif(($4->shape->1)::bigint, 0), $4->shape->2, (spec->'requeue')::boolean,"
        "   spec->>'inputs', spec, CASE WHEN spec ? 'urls' THEN nullif(jsonb_path_query_array(spec,"
        "    '$.urls[0 to 15] ? (@.direction == \"in\").url'), '[]') END, octet_length(spec::text),"
        "   coalesce(octet_length(spec->>'script'), octet_length(spec->>'script_base64'), 0)"
        "    + coalesce(octet_length(nullif(spec->'env', '{}')::text), 0),"
        "   (spec->'retries')::int, spec ? 'array', spec ?| '{dependencies,parent_inputs}',"
        "   spec ? 'parent_inputs', (spec->'abandon_after_s')::bigint,"
        "   (spec->'checkpoint'->>'grace_s')::bigint, spec->'notify'"
        "  FROM given WHERE known IS NULL"
        "  ON CONFLICT ((user_id + 0), key) WHERE key IS NOT NULL DO NOTHING"
        "  RETURNING id, script_bytes,"
        "   CASE WHEN (spec->'hold')::boolean THEN 'held' ELSE 'pending' END AS state,"
        "   CASE WHEN is_array THEN 'turn' WHEN has_parents THEN 'parents' ELSE 'open' END"
        "    AS gate),"
        " counted AS (" COUNT_JOBS "),"
        " element AS (INSERT INTO elements (job_id, element, state, gate)"
        "  SELECT id, -1, state, gate FROM job),"
        " event AS (INSERT INTO events (job_id, element, event, state, actor)"
        "  SELECT id, -1, 'submitted', state, $2 FROM job),"
        " news AS (INSERT INTO inbox (kind, id) SELECT 'job', id FROM job"
        "  WHERE state = 'pending' AND gate = 'open')"
        " SELECT coalesce(job.id, known)::text AS id, job.id IS NULL AS repeated"
        " FROM given LEFT JOIN job USING (id) ORDER BY n",
        "isjji", user->id, user->name, items, shapes, id);
}

/* For new jobs that are arrays or have parents. */
static bool insert_structure(struct store *store, const struct member *user, const json_t *numbers,
                             GError **error)
{
    return sql_run(
        store, error,
        "WITH added AS (SELECT id, is_array, has_parents, spec->>'array' AS indices,"
        "   CASE WHEN (spec->'hold')::boolean THEN 'held' ELSE 'pending' END AS state,"
        "   nullif((spec->'array_limit')::int, 0) AS most FROM jobs WHERE id = " ANY_NUMBER
        "  ORDER BY id),"
        " span AS (INSERT INTO array_ranges SELECT id, part[1]::int,"
        "   coalesce(part[2], part[1])::int, coalesce(part[3]::int, 1) FROM added,"
        "   string_to_table(indices, ',') item, string_to_array(replace(item, ':', '-'), '-') part"
        "  RETURNING job_id, (last - first) / step + 1 AS size),"
        " whole AS (INSERT INTO arrays (job_id, size, rowless, most, counts)"
        "  SELECT id, size, size, most, jsonb_build_object(state, size) FROM added"
        "  JOIN (SELECT job_id AS id, sum(size) AS size FROM span GROUP BY 1) sized USING (id)),"
        " rest AS (INSERT INTO elements (job_id, element, state, gate)"
        "  SELECT id, -2, state, CASE WHEN has_parents THEN 'parents' ELSE 'turn' END"
        "  FROM added WHERE is_array),"
        " event AS (INSERT INTO events (job_id, element, event, state, actor)"
        "  SELECT id, -2, 'submitted', state, $2 FROM added WHERE is_array)"
        " INSERT INTO reviews (kind, job_id) SELECT CASE WHEN NOT has_parents THEN 'supply'"
        "  WHEN is_array THEN 'whole' ELSE 'child' END, id FROM added",
        "js", numbers, user->name);
}

static json_t *insert_slice(struct store *store, const struct member *user,
                            const struct submission *jobs, size_t count, GError **error)
{
    g_autoptr(json_t) items = json_array();
    g_autoptr(json_t) shapes = json_array();
    g_autoptr(json_t) numbers = json_array();

    describe_slice(jobs, count, items, shapes);
    g_autoptr(json_t) rows = insert_jobs(store, user, 0, items, shapes, error);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (!is_plain(jobs[i].spec) && !json_get_bool(row, "repeated"))
            json_array_append_new(
                numbers, json_integer(g_ascii_strtoll(json_get_text(row, "id"), NULL, 10)));
    }
    return json_array_size(numbers) == 0 || insert_structure(store, user, numbers, error)
               ? g_steal_pointer(&rows)
               : NULL;
}

bool job_insert_as(struct store *store, const struct member *user, int64_t id,
                   const struct submission *job, const char *indices, GError **error)
{
    g_autoptr(json_t) items = json_array();
    g_autoptr(json_t) shapes = json_array();
    g_autoptr(json_t) numbers = json_pack("[I]", (json_int_t)id);

    describe_slice(job, 1, items, shapes);
    if (indices)
        json_object_set_new(json_array_get(json_array_get(items, 0), 0), "array",
                            json_string(indices));
    g_autoptr(json_t) rows = insert_jobs(store, user, id, items, shapes, error);

    return rows && (!indices || insert_structure(store, user, numbers, error));
}

json_t *jobs_known_keys(struct store *store, const struct member *user, const GPtrArray *specs,
                        GError **error)
{
    g_autoptr(json_t) keys = json_array();

    for (size_t i = 0; i < specs->len; i++)
        json_array_append_new(keys, json_from_text(((struct spec *)specs->pdata[i])->key));
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT coalesce(json_object_agg(key, id::text), '{}') AS ids FROM jobs"
                " WHERE user_id + 0 = $1"
                " AND key = ANY (ARRAY(SELECT jsonb_array_elements_text($2)))",
                "ij", user->id, keys);

    return json_incref(json_object_get(row, "ids"));
}

/* A job has no id yet if a request with the same key was being stored at the same moment. */
static bool name_overtaken(struct store *store, const struct member *user, const GArray *jobs,
                           json_t *entries, GError **error)
{
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    g_autoptr(GPtrArray) unnamed = g_ptr_array_new();

    for (size_t i = 0; i < jobs->len; i++) {
        if (json_get_text(json_array_get(entries, i), "id"))
            continue;
        g_ptr_array_add(specs, (void *)g_array_index(jobs, struct submission, i).spec);
        g_ptr_array_add(unnamed, json_array_get(entries, i));
    }
    if (specs->len == 0)
        return true;
    g_autoptr(json_t) known = jobs_known_keys(store, user, specs, error);

    for (size_t i = 0; known && i < specs->len; i++)
        json_object_set(unnamed->pdata[i], "id",
                        json_object_get(known, ((struct spec *)specs->pdata[i])->key));
    return known != NULL;
}

/* A commit that was interrupted can be seen before a replica has it. One that writes waits for the
 * replica, and so for all before it. */
static bool await_replica(struct store *store, const json_t *entries, GError **error)
{
    return !json_get_bool(json_array_get(entries, 0), "repeated") ||
           sql_run(store, error, "SELECT pg_logical_emit_message(true, 'gridspan', '')", "");
}

static int64_t count_new(const json_t *entries)
{
    int64_t count = 0;

    for (size_t i = 0; i < json_array_size(entries); i++)
        count += !json_get_bool(json_array_get(entries, i), "repeated");
    return count;
}

static bool is_one_statement(const struct allowance *allowance, const GArray *jobs)
{
    for (size_t i = 0; i < jobs->len; i++)
        if (!is_plain(g_array_index(jobs, struct submission, i).spec))
            return false;
    return jobs->len <= SLICE_JOBS && allowance_is_ample(allowance, jobs->len) && !commits_late();
}

static void wake_scheduler(struct store *store, const GArray *jobs)
{
    for (size_t i = 0; i < jobs->len; i++) {
        const struct spec *spec = g_array_index(jobs, struct submission, i).spec;

        if (!spec->hold || !is_plain(spec)) {
            wake_note(store, TOPIC_SCHEDULER, 0);
            return;
        }
    }
}

static json_t *insert_all(struct store *store, const struct member *user, const GArray *jobs,
                          GError **error)
{
    g_autoptr(json_t) entries = json_array();

    for (size_t first = 0; first < jobs->len; first += SLICE_JOBS) {
        g_autoptr(json_t) rows =
            insert_slice(store, user, &g_array_index(jobs, struct submission, first),
                         MIN(SLICE_JOBS, jobs->len - first), error);

        if (!rows)
            return NULL;
        json_array_extend(entries, rows);
    }
    wake_scheduler(store, jobs);
    return name_overtaken(store, user, jobs, entries, error) && await_replica(store, entries, error)
               ? g_steal_pointer(&entries)
               : NULL;
}

json_t *jobs_submit(struct store *store, const struct allowance *allowance, const GArray *jobs,
                    const struct parentage *parentage, GError **error)
{
    if (is_one_statement(allowance, jobs))
        return insert_all(store, &allowance->user, jobs, error);
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) entries =
        transaction ? insert_all(store, &allowance->user, jobs, error) : NULL;

    if (!entries || (parentage && !parentage_save(store, parentage, entries, error)) ||
        !allowance_confirm_jobs(store, allowance, count_new(entries), error) ||
        !(late_commit(store) || transaction_commit(transaction, error)))
        return NULL;
    return g_steal_pointer(&entries);
}
