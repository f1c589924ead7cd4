/* One statement stores a slice of jobs with their first events and their inbox rows. */
#include "metasched/store/submit.h"

#include "metasched/store/late_commit.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

#define COUNT_JOBS ADD_TO_TOTALS("SELECT $1, 1, script_bytes FROM job")

/* Bounds the memory that a large batch takes, here and in the server. */
enum { SLICE_JOBS = 2000 };

static json_t *insert_slice(struct store *store, const struct member *user, const json_t *specs,
                            GError **error)
{
    return sql_rows(
        store, error,
        "WITH given AS MATERIALIZED (SELECT n, spec, known,"
        "   coalesce(known, (spec->'id')::bigint, nextval('job_ids')) AS id,"
        "   CASE WHEN (spec->'hold')::boolean THEN 'held' ELSE 'pending' END AS state"
        "  FROM (SELECT n, spec, (SELECT id FROM jobs WHERE user_id = $1"
        "    AND key = item.spec->>'key') AS known"
        "   FROM jsonb_array_elements($3) WITH ORDINALITY AS item(spec, n)"
        "   ORDER BY n OFFSET 0) item),"
        " job AS (INSERT INTO jobs (id, user_id, key, name, priority, request, may_requeue,"
        "   inputs, spec, queue_id, account_id)"
        "  SELECT id, $1, spec->>'key', spec->>'name', (spec->'priority')::int, spec->'request',"
        "   (spec->'requeue')::boolean, spec->>'inputs',"
        "   spec - '{id,name,priority,request,queue,account}'::text[],"
        "   (SELECT q.id FROM queues q WHERE q.name = spec->>'queue'"
        "    ORDER BY removed_at DESC LIMIT 1),"
        "   (SELECT a.id FROM accounts a WHERE a.name = spec->>'account'"
        "    ORDER BY removed_at DESC LIMIT 1)"
        "  FROM given WHERE known IS NULL ON CONFLICT (user_id, key) DO NOTHING"
        "  RETURNING id, is_array, has_parents, script_bytes),"
        " counted AS (" COUNT_JOBS "),"
        " added AS (SELECT id, state, is_array, has_parents, spec->>'array' AS indices,"
        "   nullif((spec->'array_limit')::int, 0) AS most FROM job JOIN given USING (id)),"
        " span AS (INSERT INTO array_ranges SELECT id, part[1]::int,"
        "   coalesce(part[2], part[1])::int, coalesce(part[3]::int, 1) FROM added,"
        "   string_to_table(indices, ',') item, string_to_array(replace(item, ':', '-'), '-') part"
        "  RETURNING job_id, (last - first) / step + 1 AS size),"
        " whole AS (INSERT INTO arrays (job_id, size, rowless, most, counts)"
        "  SELECT id, size, size, most, jsonb_build_object(state, size) FROM added"
        "  JOIN (SELECT job_id AS id, sum(size) AS size FROM span GROUP BY 1) sized USING (id)),"
        " element AS (INSERT INTO elements (job_id, element, state, gate)"
        "  SELECT id, n, state, CASE WHEN is_array AND (n = -1 OR NOT has_parents) THEN 'turn'"
        "   WHEN has_parents THEN 'parents' ELSE 'open' END"
        "  FROM added, (VALUES (-1), (-2)) own(n) WHERE n = -1 OR is_array"
        "  RETURNING job_id, element, state),"
        " event AS (INSERT INTO events (job_id, element, event, state, actor)"
        "  SELECT job_id, element, 'submitted', state, $2 FROM element),"
        " note AS (INSERT INTO reviews (kind, job_id)"
        "  SELECT CASE WHEN NOT has_parents THEN 'supply' WHEN is_array THEN 'whole'"
        "   ELSE 'child' END, id FROM added WHERE is_array OR has_parents),"
        " news AS (INSERT INTO inbox (kind, id) SELECT 'job', id FROM added"
        "  WHERE state = 'pending' AND NOT (is_array OR has_parents))"
        " SELECT coalesce(job.id, known)::text AS id, job.id IS NULL AS repeated"
        " FROM given LEFT JOIN job USING (id) ORDER BY n",
        "isj", user->id, user->name, specs);
}

bool job_insert_as(struct store *store, const struct member *user, int64_t id, json_t *spec,
                   GError **error)
{
    g_autoptr(json_t) slice = json_pack("[O]", spec);

    json_object_set_new(spec, "id", json_integer(id));
    g_autoptr(json_t) rows = insert_slice(store, user, slice, error);

    return rows != NULL;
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
                " WHERE user_id = $1 AND key = ANY (ARRAY(SELECT jsonb_array_elements_text($2)))",
                "ij", user->id, keys);

    return json_incref(json_object_get(row, "ids"));
}

/* A job has no id yet if a request with the same key was being stored at the same moment. */
static bool name_overtaken(struct store *store, const struct member *user, const GPtrArray *specs,
                           json_t *entries, GError **error)
{
    g_autoptr(json_t) known = NULL;

    for (size_t i = 0; i < specs->len; i++) {
        json_t *entry = json_array_get(entries, i);

        if (json_get_text(entry, "id"))
            continue;
        if (!known)
            known = jobs_known_keys(store, user, specs, error);
        if (!known)
            return false;
        json_object_set(entry, "id", json_object_get(known, ((struct spec *)specs->pdata[i])->key));
    }
    return true;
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

json_t *jobs_submit(struct store *store, const struct allowance *allowance, const GPtrArray *specs,
                    const struct parentage *parentage, GError **error)
{
    const struct member *user = &allowance->user;
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) entries = json_array();

    for (size_t first = 0; transaction && first < specs->len; first += SLICE_JOBS) {
        g_autoptr(json_t) slice = json_array();

        for (size_t i = first; i < MIN(first + SLICE_JOBS, specs->len); i++)
            json_array_append_new(slice, spec_to_json(specs->pdata[i]));
        g_autoptr(json_t) rows = insert_slice(store, user, slice, error);

        if (!rows)
            return NULL;
        json_array_extend(entries, rows);
    }
    wake_note(store, TOPIC_SCHEDULER, 0);
    if (!transaction || !name_overtaken(store, user, specs, entries, error) ||
        (parentage && !parentage_save(store, parentage, entries, error)) ||
        !await_replica(store, entries, error) ||
        !allowance_confirm_jobs(store, allowance, count_new(entries), error) ||
        !(late_commit(store) || transaction_commit(transaction, error)))
        return NULL;
    return g_steal_pointer(&entries);
}
