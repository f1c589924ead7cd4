/* The statements behind `jobs`, `show` and `wait`. In each, $2 is the viewer's limit. */
#include "metasched/store/jobs.h"

#include "metasched/store/sql.h"
#include "metasched/store/tally.h"

/* given.element differs from e.element for one that has no row. */
#define JOB_COLUMNS                                                                                \
    "job_id_text(e.job_id, given.element) AS id, j.name, u.name AS user, c.name AS account,"       \
    " q.name AS queue, e.state, e.reason, s.name AS site, a.exit_code, a.signal,"                  \
    " CASE WHEN j.expired_at IS NULL THEN a.outputs END AS outputs,"                               \
    " " REQUEST " AS request, " PRIORITY " AS priority, j.submitted_at, e.finished_at,"            \
    " j.expired_at,"                                                                               \
    " CASE WHEN " IS_WHOLE " THEN r.started_at ELSE a.started_at END AS started_at,"               \
    " CASE WHEN " IS_WHOLE " THEN json_build_object('indices', j.spec->'array', 'limit', most,"    \
    "  'size', size, 'counts', counts) END AS array,"                                              \
    " CASE WHEN e.state = 'pending' THEN e.refused_by || CASE WHEN q.sites = '[]'"                 \
    "  OR j.reservation_id IS NOT NULL THEN '[]'"                                                  \
    "  ELSE barred_sites(q.sites) END END AS refused_by, e.course,"                                \
    " CASE WHEN most IS NOT NULL AND (e.state = 'pending' OR " IS_WHOLE " AND counts ? 'pending')" \
    "  THEN json_build_object('limit', most, 'counts', counts) END AS throttle,"                   \
    " CASE WHEN has_parents AND e.state = 'pending' AND (e.gate = 'parents' OR " IS_WHOLE          \
    "  AND NOT EXISTS (SELECT FROM elements WHERE job_id = j.id"                                   \
    "   AND pending_gate IN ('open', 'turn')))"                                                    \
    "  THEN (SELECT to_json(o) FROM obstacle(j.id, given.element) o) END AS obstacle"

#define IS_WHOLE "(is_array AND e.element = -1)"
#define REQUEST "coalesce(sent_request, element_request(j.request, own_request))"
#define PRIORITY "coalesce(own_priority, j.priority)"

#define CHECKPOINT                                                                                 \
    " CASE WHEN checkpoint IS NOT NULL THEN json_build_object('attempt', checkpoint_attempt,"      \
    "  'number', checkpoint_number) END AS checkpoint, CASE WHEN checkpoint IS NOT NULL"           \
    "  THEN checkpoint_at END AS checkpointed_at"

#define DEPENDENCIES(index)                                                                        \
    "CASE WHEN has_parents THEN (SELECT json_agg(json_build_object('type', type, 'job',"           \
    " job_id_text(parent_job, parent_element), 'standing', standing, 'files', hands_files)"        \
    " ORDER BY number) FROM parents_of(j.id, " index ")) ELSE '[]' END"

#define VISIBLE_GIVEN                                                                              \
    " FROM element_at(given.job_id, given.element) e"                                              \
    " JOIN jobs j ON j.id = e.job_id JOIN members u ON u.id = j.user_id"                           \
    " JOIN queues q ON q.id = j.queue_id LEFT JOIN accounts c ON c.id = j.account_id"              \
    " LEFT JOIN attempts a ON a.token = e.token LEFT JOIN members s ON s.id = a.site_id"           \
    " LEFT JOIN LATERAL (SELECT * FROM arrays WHERE is_array AND job_id = j.id OFFSET 0) r"        \
    " ON true WHERE ($2::bigint = 0 OR j.user_id = $2)"

/* clang-format off */
#define GIVEN_JOB                                                                                  \
    "SELECT " JOB_COLUMNS ","                                                                      \
    " CASE WHEN given.element < 0 THEN " DEPENDENCIES("-1") " END AS dependencies" VISIBLE_GIVEN

#define GIVEN_DETAILS                                                                              \
    "SELECT " JOB_COLUMNS ", " DEPENDENCIES("given.element") " AS dependencies,"                   \
    " whole_spec(j) || jsonb_strip_nulls(jsonb_build_object('inputs', e.handed))"                  \
    " || jsonb_build_object('request', " REQUEST ", 'priority', " PRIORITY ") AS spec,"            \
    CHECKPOINT VISIBLE_GIVEN
/* clang-format on */

#define THE_ONE(query)                                                                             \
    "SELECT found.* FROM (SELECT $1::bigint AS job_id, $3::int AS element) given, LATERAL (" query \
    " OFFSET 0) found"

#define NAMES_MATCH                                                                                \
    " AND ($3::text IS NULL OR u.name = $3) AND ($4::text IS NULL OR j.name = $4)"                 \
    " AND ($9::text IS NULL OR q.name = $9) AND ($10::text IS NULL OR c.name = $10)"               \
    " AND ($11::text IS NULL OR strpos(lower(j.name), lower($11)) > 0 OR j.id::text = $11)"

/* For a compact listing: all that the rest of a job's fields follow from, if it has no attempt,
 * elements or parents. */
#define LIKENESS                                                                                   \
    "CASE WHEN $7 AND token IS NULL AND finished_at IS NULL AND NOT (is_array OR has_parents)"     \
    " THEN ROW(user_id, queue_id, account_id, priority, own_priority, state, reason, course,"      \
    "  refused_by, own_request, request) END"

/* clang-format off */
#define NAMED(table, name) "ANY (ARRAY(SELECT id FROM " table " WHERE name = " name "))"

/* Which jobs are on a page. An array is in each state and at each site that one of its elements is.
 */
#define PAGE(condition, beyond, direction)                                                         \
    "SELECT id, coalesce(record_image_eq(likeness, lag(likeness) OVER page), false),"       \
    " nullif(name, lag(name) OVER page), nullif(submitted_at, lag(submitted_at) OVER page)"        \
    " FROM (SELECT job_id AS id, name, submitted_at, " LIKENESS " AS likeness"                     \
    "  FROM elements e JOIN jobs j ON j.id = job_id WHERE element = -1" condition                  \
    "  AND ($2::bigint = 0 OR user_id = $2) AND ($4::text IS NULL OR name = $4)"                   \
    "  AND ($3::text IS NULL OR user_id = " NAMED("members", "$3") ")"                             \
    "  AND ($9::text IS NULL OR queue_id = " NAMED("queues", "$9") ")"                             \
    "  AND ($10::text IS NULL OR account_id = " NAMED("accounts", "$10") ")"                       \
    "  AND ($11::text IS NULL OR strpos(lower(name), lower($11)) > 0 OR id::text = $11)"           \
    "  AND ($1::jsonb ? state OR is_array AND (SELECT counts FROM arrays WHERE job_id = j.id)"     \
    "   ?| ARRAY(SELECT jsonb_array_elements_text($1)))"                                           \
    "  AND ($5::text IS NULL"                                                                      \
    "   OR (SELECT site_id FROM attempts WHERE token = e.token) = " NAMED("members", "$5")         \
    "   OR is_array AND EXISTS (SELECT FROM attempts WHERE job_id = j.id"                          \
    "    AND site_id + 0 = " NAMED("members", "$5") " OFFSET 0))"                                  \
    "  AND job_id " beyond " $6 AND id " beyond " $6 ORDER BY job_id " direction " LIMIT $8) found" \
    " WINDOW page AS (ORDER BY id " direction ") ORDER BY id " direction
/* clang-format on */

#define OLDEST_FIRST(condition) PAGE(condition, ">", "ASC")
#define NEWEST_FIRST(condition) PAGE(condition, "<", "DESC")
#define UNFINISHED " AND finished_at IS NULL"

#define ELEMENTS_LISTED                                                                            \
    "SELECT found.* FROM (SELECT $6::bigint AS job_id, element FROM ("                             \
    "  SELECT element FROM jsonb_array_elements_text($1) wanted, LATERAL (SELECT element"          \
    "   FROM elements e WHERE job_id = $6 AND element_state = wanted"                              \
    "   AND element >= 0 AND element > $7"                                                         \
    "   AND ($5::text IS NULL OR $5 = (SELECT name FROM attempts JOIN members ON id = site_id"     \
    "    WHERE token = e.token)) ORDER BY element LIMIT $8) in_state"                              \
    "  UNION ALL (SELECT element FROM arrays,"                                                     \
    "   rowless_indices(job_id, greatest($7::bigint + 1, next_index)) element"                     \
    "   WHERE job_id = $6 AND rowless > 0 AND $5 IS NULL"                                          \
    "   AND $1 ? (SELECT state FROM element_at($6, -2)) LIMIT $8)) page"                           \
    " ORDER BY element LIMIT $8) given, LATERAL (" GIVEN_JOB NAMES_MATCH END_EACH

int64_t viewer_limit(const struct member *viewer)
{
    return viewer->is_operator ? 0 : viewer->id;
}

void job_not_found(struct job_id id, GError **error)
{
    error_set(error, ERR_NOT_FOUND, _("there is no job %s"), job_id_format(id).text);
    error_hint(error, _("\"grid jobs --all\" lists yours."));
}

json_t *job_refusal_to_json(struct job_id id, const GError *refusal)
{
    json_t *entry = error_to_json(refusal);

    json_object_set_new(entry, "id", json_string(job_id_format(id).text));
    return entry;
}

static bool check_array(struct store *store, const struct member *viewer, int64_t number,
                        GError **error)
{
    const struct job_id id = {number, NO_ELEMENT};
    g_autoptr(json_t) job = job_terms(store, viewer, id, error);

    return job && (json_get_bool(job, "is_array") ||
                   fail(error, ERR_INVALID_INPUT, _("job %s is no array"), job_id_format(id).text));
}

static const char *page_statement(const struct job_filter *filter)
{
    const bool finished = filter->states >> JOB_COMPLETED;

    if (filter->newest_first)
        return finished ? NEWEST_FIRST("") : NEWEST_FIRST(UNFINISHED);
    return finished ? OLDEST_FIRST("") : OLDEST_FIRST(UNFINISHED);
}

struct page {
    json_t *entries; /* with null for each job that is to be read whole */
    GArray *unread;  /* the ids of those */
};

static bool add_entry(struct cells *cells, void *context, G_GNUC_UNUSED GError **error)
{
    static const char *const own_fields[] = {"name", "submitted_at"};
    const struct page *page = context;
    const char *number = cells_text(cells);

    if (!cells_bool(cells)) {
        const struct job_id id = {g_ascii_strtoll(number, NULL, 10), NO_ELEMENT};

        g_array_append_val(page->unread, id);
        return json_array_append_new(page->entries, json_null()) == 0;
    }
    json_t *entry = json_object();

    json_object_set_new_nocheck(entry, "id", json_string_nocheck(number));
    for (size_t i = 0; i < G_N_ELEMENTS(own_fields); i++) {
        json_t *value = cells_value(cells);

        if (!json_is_null(value))
            json_object_set_new_nocheck(entry, own_fields[i], value);
    }
    return json_array_append_new(page->entries, entry) == 0;
}

/* Finding the page needs a plan that suits the filter, and no hash join, which would read and sort
 * all later pages too. Reading its jobs has only one good plan, which takes long to make. */
#define PLAN_FOR_FINDING                                                                           \
    "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL enable_hashjoin = off"
#define PLAN_FOR_READING                                                                           \
    "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_hashjoin TO DEFAULT"

static json_t *list_page(struct store *store, const struct member *viewer,
                         const struct job_filter *filter, const json_t *states, GError **error)
{
    owned(transaction) transaction = transaction_begin_snapshot(store, error);
    g_autoptr(json_t) entries = json_array();
    g_autoptr(GArray) unread = g_array_new(FALSE, FALSE, sizeof(struct job_id));
    const int64_t after =
        filter->newest_first && !filter->after.number ? INT64_MAX : filter->after.number;

    if (!transaction || !sql_script(store, PLAN_FOR_FINDING, error) ||
        !sql_stream(store, error, add_entry, &(struct page){entries, unread},
                    page_statement(filter), "jisssibnsss", states, viewer_limit(viewer),
                    filter->user, filter->name, filter->site, after, filter->compact, filter->limit,
                    filter->queue, filter->account, filter->search) ||
        !sql_script(store, PLAN_FOR_READING, error))
        return NULL;
    g_autoptr(json_t) whole = jobs_get(store, viewer, unread, error);

    for (size_t i = 0, used = 0; whole && i < json_array_size(entries); i++) {
        if (!json_is_null(json_array_get(entries, i)))
            continue;
        json_array_set(entries, i,
                       json_array_get(whole, filter->newest_first ? unread->len - 1 - used : used));
        used++;
    }
    return whole ? g_steal_pointer(&entries) : NULL;
}

json_t *jobs_list(struct store *store, const struct member *viewer, const struct job_filter *filter,
                  GError **error)
{
    g_autoptr(json_t) states = states_to_json(filter->states);

    if (!filter->array)
        return list_page(store, viewer, filter, states, error);
    if (!check_array(store, viewer, filter->array, error))
        return NULL;
    return sql_rows(store, error, ELEMENTS_LISTED, "jisssinnsss", states, viewer_limit(viewer),
                    filter->user, filter->name, filter->site, filter->array, filter->after.element,
                    filter->limit, filter->queue, filter->account, filter->search);
}

json_t *jobs_get(struct store *store, const struct member *viewer, const GArray *ids,
                 GError **error)
{
    g_autoptr(json_t) given = sql_job_ids(ids);

    return sql_rows(store, error, FOR_EACH_GIVEN GIVEN_JOB END_EACH, "ji", given,
                    viewer_limit(viewer));
}

json_t *job_terms(struct store *store, const struct member *viewer, struct job_id id,
                  GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error,
                                    THE_ONE("SELECT j.user_id, q.name AS queue, " REQUEST
                                            " AS request, is_array" VISIBLE_GIVEN),
                                    "iin", id.number, viewer_limit(viewer), id.element);

    if (!json_is_null(row))
        return g_steal_pointer(&row);
    job_not_found(id, error);
    return NULL;
}

bool job_stand_in(struct store *store, struct job_id id, struct job_id *stand_in, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "SELECT job_id, element FROM elements WHERE job_id = $1 AND element >= 0"
        " AND pending_gate = 'open'"
        " AND (SELECT state = 'pending' AND gate = 'turn' OR element = -1 FROM element_at($1, $2))"
        " ORDER BY element LIMIT 1",
        "in", id.number, id.element);

    *stand_in = json_is_object(row) ? row_job_id(row) : id;
    return row != NULL;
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
    g_autoptr(json_t) job = sql_row(store, error, THE_ONE(GIVEN_DETAILS), "iin", id.number,
                                    viewer_limit(viewer), id.element);

    if (json_is_null(job))
        job_not_found(id, error);
    if (!json_is_object(job) ||
        !add_list(
            job, "attempts",
            sql_rows(store, error,
                     "SELECT number, token, name AS site, local_id, nodes, outcome, exit_code,"
                     " signal, message, output_error, checkpoint_error, peak_memory_kib, cpu_ms,"
                     " dispatched_at, started_at, finished_at"
                     " FROM attempts JOIN members ON id = site_id"
                     " WHERE job_id = $1 AND element = $2 ORDER BY number",
                     "in", id.number, id.element)) ||
        !add_list(
            job, "history",
            sql_rows(store, error,
                     "SELECT at, event, state, actor, detail FROM events"
                     " WHERE job_id = $1 AND element = (SELECT element FROM element_at($1, $2))"
                     " ORDER BY id",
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
        " LEFT JOIN LATERAL (SELECT e.finished_at IS NOT NULL AS finished" VISIBLE_GIVEN
        "  OFFSET 0) found ON true"
        " WHERE finished IS NOT TRUE ORDER BY unknown DESC, job_id DESC LIMIT 1",
        "ji", given, viewer_limit(viewer));

    if (json_get_bool(row, "unknown")) {
        job_not_found(row_job_id(row), error);
        return false;
    }
    *number = json_get_int(row, "job_id");
    return row != NULL;
}
