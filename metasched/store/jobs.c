/* The statements behind `jobs`, `show` and `wait`. In each, $2 is the viewer's limit. */
#include "metasched/store/jobs.h"

#include "metasched/store/sql.h"

#define JOB_COLUMNS                                                                                \
    "job_id_text(e.job_id, e.element) AS id, j.name, u.name AS user, c.name AS account,"           \
    " q.name AS queue, e.state, e.reason, s.name AS site, a.exit_code, a.signal, j.request,"       \
    " j.priority, j.submitted_at, a.started_at, e.finished_at,"                                    \
    " CASE WHEN e.state = 'pending' THEN e.refused_by || CASE WHEN q.sites = '[]'"                 \
    "  OR j.reservation_id IS NOT NULL THEN '[]'"                                                  \
    "  ELSE barred_sites(q.sites) END END AS refused_by"

#define VISIBLE_JOBS                                                                               \
    " FROM elements e JOIN jobs j ON j.id = e.job_id JOIN members u ON u.id = j.user_id"           \
    " JOIN queues q ON q.id = j.queue_id LEFT JOIN accounts c ON c.id = j.account_id"              \
    " LEFT JOIN attempts a ON a.token = e.token LEFT JOIN members s ON s.id = a.site_id"           \
    " WHERE ($2::bigint = 0 OR j.user_id = $2)"

#define BY_ID " ORDER BY e.job_id, e.element"

#define FILTERED                                                                                   \
    " AND $1::jsonb ? e.state AND ($3::text IS NULL OR u.name = $3)"                               \
    " AND ($4::text IS NULL OR j.name = $4) AND ($5::text IS NULL OR s.name = $5)"                 \
    " AND ($9::text IS NULL OR q.name = $9) AND ($10::text IS NULL OR c.name = $10)"               \
    " AND (e.job_id, e.element) > ($6, $7) AND j.id >= $6" BY_ID " LIMIT $8"

int64_t viewer_limit(const struct member *viewer)
{
    return viewer->is_operator ? 0 : viewer->id;
}

void job_not_found(struct job_id id, GError **error)
{
    error_set(error, ERR_NOT_FOUND, _("there is no job %s"), job_id_format(id).text);
    error_hint(error, _("\"grid jobs --all\" lists yours."));
}

json_t *jobs_list(struct store *store, const struct member *viewer, const struct job_filter *filter,
                  GError **error)
{
    g_autoptr(json_t) states = json_array();
    bool finished = false;

    for (enum job_state state = 0; job_state_names[state]; state++)
        if (filter->states & 1U << state) {
            json_array_append_new(states, json_string(job_state_names[state]));
            finished |= job_state_is_final(state);
        }
    return sql_rows(
        store, error,
        finished ? "SELECT " JOB_COLUMNS VISIBLE_JOBS FILTERED
                 : "SELECT " JOB_COLUMNS VISIBLE_JOBS " AND e.finished_at IS NULL" FILTERED,
        "jisssinnss", states, viewer_limit(viewer), filter->user, filter->name, filter->site,
        filter->after.number, filter->after.element, filter->limit, filter->queue, filter->account);
}

json_t *jobs_get(struct store *store, const struct member *viewer, const GArray *ids,
                 GError **error)
{
    g_autoptr(json_t) given = sql_job_ids(ids);

    return sql_rows(store, error,
                    FOR_EACH_GIVEN "SELECT " JOB_COLUMNS VISIBLE_JOBS " AND " IS_GIVEN END_EACH,
                    "ji", given, viewer_limit(viewer));
}

json_t *job_terms(struct store *store, const struct member *viewer, struct job_id id,
                  GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error,
                                    "SELECT j.user_id, q.name AS queue, j.request" VISIBLE_JOBS
                                    " AND e.job_id = $1 AND e.element = $3",
                                    "iin", id.number, viewer_limit(viewer), id.element);

    if (!json_is_null(row))
        return g_steal_pointer(&row);
    job_not_found(id, error);
    return NULL;
}

static bool add_list(json_t *job, const char *field, json_t *rows)
{
    return json_object_set_new(job, field, rows) == 0;
}

json_t *job_details(struct store *store, const struct member *viewer, struct job_id id,
                    GError **error)
{
    owned(transaction) transaction = transaction_begin_snapshot(store, error);

    if (!transaction)
        return NULL;
    g_autoptr(json_t) job =
        sql_row(store, error,
                "SELECT " JOB_COLUMNS ", whole_spec(j) AS spec, a.outputs" VISIBLE_JOBS
                " AND e.job_id = $1 AND e.element = $3",
                "iin", id.number, viewer_limit(viewer), id.element);

    if (json_is_null(job))
        job_not_found(id, error);
    if (!json_is_object(job) ||
        !add_list(
            job, "attempts",
            sql_rows(store, error,
                     "SELECT number, token, name AS site, local_id, nodes, outcome, exit_code,"
                     " signal, message, output_error, peak_memory_kib, cpu_ms, dispatched_at,"
                     " started_at, finished_at FROM attempts JOIN members ON id = site_id"
                     " WHERE job_id = $1 AND element = $2 ORDER BY number",
                     "in", id.number, id.element)) ||
        !add_list(job, "history",
                  sql_rows(store, error,
                           "SELECT at, event, state, actor, detail FROM events"
                           " WHERE job_id = $1 AND element = $2 ORDER BY id",
                           "in", id.number, id.element)))
        return NULL;
    return g_steal_pointer(&job);
}

bool jobs_last_unfinished(struct store *store, const struct member *viewer, const GArray *ids,
                          int64_t *number, GError **error)
{
    g_autoptr(json_t) given = sql_job_ids(ids);
    g_autoptr(json_t) row = sql_row(
        store, error,
        "SELECT given.*, finished IS NULL AS unknown FROM (SELECT * FROM " GIVEN_IDS ") given"
        " LEFT JOIN LATERAL (SELECT e.finished_at IS NOT NULL AS finished" VISIBLE_JOBS
        "  AND " IS_GIVEN " OFFSET 0) found ON true"
        " WHERE finished IS NOT TRUE ORDER BY unknown DESC, job_id DESC LIMIT 1",
        "ji", given, viewer_limit(viewer));

    if (json_get_bool(row, "unknown")) {
        job_not_found(row_job_id(row), error);
        return false;
    }
    *number = json_get_int(row, "job_id");
    return row != NULL;
}
