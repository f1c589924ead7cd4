/* Nothing is judged until every site has told all, since a job may have run at several. Then, in
 * steps of one transaction each: attempts that the database wrongly holds live are ended, each job
 * is judged by its latest run, and the sites are let go on. */
#include "metasched/store/comparison.h"

#include "metasched/store/arrays.h"
#include "metasched/store/inbox.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/members.h"
#include "metasched/store/orders.h"
#include "metasched/store/records.h"
#include "metasched/store/recovery.h"
#include "metasched/store/reports.h"
#include "metasched/store/sql.h"
#include "metasched/store/submit.h"
#include "metasched/store/wake.h"

/* The database does not know of a site that joined since, so those get time to call. */
enum { STEP_ROWS = 2000, SETTLE_S = 5 };

static json_t *run_row(const struct past_run *run)
{
    json_t *row = past_run_to_json(run);

    json_object_update_new(row, json_pack("{s:I, s:i}", "job_id", (json_int_t)run->job.number,
                                          "element", run->job.element));
    return row;
}

static bool save_runs(struct store *store, int64_t site, const GArray *runs, GError **error)
{
    g_autoptr(json_t) rows = json_array();

    for (size_t i = 0; i < runs->len; i++)
        json_array_append_new(rows, run_row(&g_array_index(runs, struct past_run, i)));
    return sql_run(
        store, error,
        "INSERT INTO recovered_runs SELECT DISTINCT ON (token) token, $1, job_id, element, attempt,"
        "  \"user\", started, outcome, at, cancelled, name, request"
        " FROM jsonb_to_recordset($2) AS new(token text, job_id bigint, element int, attempt int,"
        "  \"user\" text, started boolean, outcome text, at timestamptz, cancelled boolean,"
        "  name text, request jsonb)"
        " WHERE NOT EXISTS (SELECT FROM attempts a WHERE a.token = new.token"
        "  AND (a.outcome IS NOT NULL OR site_id <> $1))"
        " ON CONFLICT (token) DO UPDATE SET (started, outcome, ended_at, cancelled, name, request)"
        "  = (excluded.started, excluded.outcome, excluded.ended_at, excluded.cancelled,"
        "   excluded.name, excluded.request)"
        "  WHERE recovered_runs.site_id = $1",
        "ij", site, rows);
}

static bool owes_history(const json_t *site)
{
    const char *comparison = json_get_text(site, "comparison");

    return comparison && !g_str_equal(comparison, "told") &&
           g_strcmp0(json_get_text(site, "paused"), recovery_pause_reason()) == 0;
}

bool comparison_hear(struct store *store, const struct member *site, int64_t session,
                     const GArray *runs, bool last, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) row = transaction ? session_lock(store, site->id, session, error) : NULL;

    if (!owes_history(row))
        return row != NULL;
    return save_runs(store, site->id, runs, error) &&
           sql_run(store, error,
                   "UPDATE sites SET heard_at = now(),"
                   " comparison = CASE WHEN $2 THEN 'told' ELSE comparison END WHERE id = $1",
                   "ib", site->id, last) &&
           transaction_commit(transaction, error);
}

#define FROM_TOLD "site_id IN (SELECT id FROM sites WHERE comparison = 'told')"
#define FIRST_NEW_JOB "(SELECT first_job FROM recoveries ORDER BY epoch DESC LIMIT 1)"

static struct attempt_status ending_of(const json_t *row)
{
    const bool started = json_get_bool(row, "started");
    struct attempt_status status = {
        .phase = PHASE_ENDED,
        .outcome = started ? OUTCOME_LOST : OUTCOME_WITHDRAWN,
        .exit_code = -1,
        .finished_at = row_time(row, "ended_at"),
        .message = g_strdup(started ? _("its result is not in the restored database")
                                    : _("the restored database was behind its site"))};

    g_strlcpy(status.token, json_get_text(row, "token"), sizeof status.token);
    return status;
}

/* Those that their site has ended, or does not have while another site has run the job. */
static bool end_outdated(struct store *store, bool *any, GError **error)
{
    g_autoptr(GArray) statuses = status_array_new();
    g_autoptr(json_t) rows =
        sql_rows(store, error,
                 "SELECT " MEMBER_COLUMNS ", a.token, own.started, own.ended_at FROM attempts a"
                 " JOIN members m ON m.id = a.site_id LEFT JOIN recovered_runs own USING (token)"
                 " WHERE a.outcome IS NULL AND a." FROM_TOLD " AND (own.outcome IS NOT NULL"
                 "  OR (own.token IS NULL AND EXISTS (SELECT FROM recovered_runs r"
                 "   WHERE (r.job_id, r.element) = (a.job_id, a.element) AND verdict IS NULL)))"
                 " ORDER BY m.id LIMIT $1",
                 "n", STEP_ROWS);

    *any = json_array_size(rows) > 0;
    if (!*any)
        return rows != NULL;
    const struct member site = member_from_row(json_array_get(rows, 0));

    for (size_t i = 0; json_get_int(json_array_get(rows, i), "id") == site.id; i++) {
        const struct attempt_status status = ending_of(json_array_get(rows, i));

        g_array_append_val(statuses, status);
    }
    return attempts_outdate(store, &site, statuses, error);
}

/* A job that is at a site, but not in the database, gets a row to which its result can come. Its
 * script is not taken from the site, so that a site cannot have work done in a user's name. */
static bool make_stand_in(struct store *store, const json_t *row, GError **error)
{
    const struct member user = member_from_row(row);
    owned(spec) spec = spec_new();

    spec->name = g_strdup(json_get_text(row, "job_name"));
    spec->requeue = false;
    g_strfreev(spec->command);
    spec->command = g_strdupv((char *[]){
        "sh", "-c", "echo 'This job is not in the restored database: submit it anew.' >&2; exit 1",
        NULL});
    request_clear(&spec->request);
    if (!request_from_json(json_object_get(row, "request"), UNKNOWN_IGNORED, &spec->request, error))
        return false;
    return job_insert_as(store, &user, json_get_int(row, "job_id"),
                         &(struct submission){spec, json_get_int(row, "queue_id")},
                         json_get_text(row, "indices"), error);
}

static bool make_stand_ins(struct store *store, bool *any, GError **error)
{
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        "SELECT " MEMBER_COLUMNS ", lost.*, (SELECT id FROM queues WHERE removed_at IS NULL"
        "  ORDER BY is_default DESC LIMIT 1) AS queue_id"
        " FROM (SELECT job_id, min(user_name) AS owner,"
        "  min(name) AS job_name, (array_agg(request - 'reservation'))[1] AS request,"
        "  array_to_string(array_agg(DISTINCT element) FILTER (WHERE element >= 0), ',') AS indices"
        "  FROM recovered_runs WHERE verdict IS NULL AND outcome IS NULL AND " FROM_TOLD
        "  AND job_id < " FIRST_NEW_JOB "  AND site_id IN (SELECT id FROM members"
        "   WHERE removed_at IS NULL)"
        "  AND NOT EXISTS (SELECT FROM jobs WHERE id = job_id) GROUP BY job_id) lost"
        " JOIN members m ON m.name = owner AND kind = 'user' AND removed_at IS NULL LIMIT $1",
        "n", STEP_ROWS);

    *any = json_array_size(rows) > 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!make_stand_in(store, json_array_get(rows, i), error))
            return false;
    return rows != NULL;
}

static void adopt(struct record *record, const json_t *run, json_t *attempts)
{
    g_strlcpy(record->token, json_get_text(run, "token"), sizeof record->token);
    json_array_append_new(
        attempts, json_pack("{s:s, s:I, s:i, s:i, s:O, s:I, s:I, s:I}", "token", record->token,
                            "job_id", (json_int_t)record->id.number, "element", record->id.element,
                            "number", record->attempts, "site_id", json_object_get(run, "site_id"),
                            "cpus", (json_int_t)request_cpus(&record->request), "memory_mib",
                            (json_int_t)request_memory_mib(&record->request), "gpus",
                            (json_int_t)request_gpus(&record->request)));
}

/* One that is live will be ended by its site, which is not told to keep it. */
static const char *forgo(struct record *record, const json_t *run)
{
    const char *outcome = json_get_text(run, "outcome");

    return lifecycle_ran_unseen(record, json_get_text(run, "site"),
                                (int)json_get_int(run, "number"),
                                outcome ? outcome : outcome_names[OUTCOME_CANCELLED])
               ? "held"
               : "superseded";
}

/* Returns the verdict on a job's latest run. */
static const char *judge(struct record *record, const json_t *run, json_t *attempts)
{
    if (!record || record->is_summary || json_get_bool(run, "is_new"))
        return "unknown_job";
    if (json_get_text(run, "outcome"))
        return json_get_bool(run, "started") ? forgo(record, run) : "superseded";
    if (json_get_bool(run, "abandoned"))
        return "superseded";
    if (!json_get_bool(run, "known") && !json_get_bool(run, "site_is_gone") &&
        lifecycle_found_at(record, json_get_text(run, "site"), (int)json_get_int(run, "number")))
        adopt(record, run, attempts);
    if (!g_str_equal(record->token, json_get_text(run, "token")))
        return forgo(record, run);
    if (json_get_bool(run, "cancelled") && record->want == WANT_RUN)
        lifecycle_act(record, ACTION_CANCEL, NULL);
    return "kept";
}

static bool save_verdicts(struct store *store, const json_t *runs, const json_t *attempts,
                          GError **error)
{
    return sql_run(
        store, error,
        "WITH adopted AS (INSERT INTO attempts (token, job_id, element, number, site_id, cpus,"
        "  memory_mib, gpus, sent, first_order, dispatched_at)"
        "  SELECT *, true, 0, (SELECT since FROM recoveries ORDER BY epoch DESC LIMIT 1)"
        "  FROM jsonb_to_recordset($2) AS new(token text, job_id bigint, element int, number int,"
        "   site_id bigint, cpus bigint, memory_mib bigint, gpus bigint))"
        " UPDATE recovered_runs r SET verdict = CASE WHEN r.token = latest.token"
        "  OR latest.verdict = 'unknown_job' THEN latest.verdict ELSE 'superseded' END"
        " FROM jsonb_to_recordset($1) AS latest(job_id bigint, element int, token text,"
        "  verdict text) WHERE (r.job_id, r.element) = (latest.job_id, latest.element)"
        " AND r.verdict IS NULL AND " FROM_TOLD,
        "jj", runs, attempts);
}

/* One that the database holds live comes first, then any that is live or has started. An operator
 * may have abandoned or removed the site since it told. */
static bool judge_jobs(struct store *store, bool *any, GError **error)
{
    g_autoptr(json_t) attempts = json_array();
    g_autoptr(json_t) runs = sql_rows(
        store, error,
        "SELECT given.*, latest.*, job_id >= " FIRST_NEW_JOB " AS is_new"
        " FROM (SELECT DISTINCT job_id, element FROM (SELECT job_id, element FROM recovered_runs"
        "  WHERE verdict IS NULL AND (SELECT comparison FROM sites WHERE id = site_id) = 'told'"
        "  ORDER BY job_id, element LIMIT $1) next) given,"
        " LATERAL (SELECT r.token, r.site_id, r.number, started, r.outcome, cancelled, known,"
        "  m.name AS site, removed_at IS NOT NULL AS site_is_gone,"
        "  a.outcome IS NOT NULL AS abandoned"
        "  FROM recovered_runs r JOIN members m ON m.id = site_id"
        "  LEFT JOIN LATERAL (SELECT true AS known, outcome FROM attempts WHERE token = r.token"
        "   OFFSET 0) a ON true"
        "  WHERE (r.job_id, r.element) = (given.job_id, given.element) AND verdict IS NULL"
        "  AND " FROM_TOLD " ORDER BY (known AND a.outcome IS NULL) IS TRUE DESC,"
        "  (started OR r.outcome IS NULL) DESC, r.number DESC, ended_at DESC LIMIT 1) latest",
        "n", STEP_ROWS);

    *any = json_array_size(runs) > 0;
    if (!*any)
        return runs != NULL;
    g_autoptr(GPtrArray) records =
        jobs_lock_rows(store, runs, error) && elements_provide(store, runs, error)
            ? records_read(store, runs, error)
            : NULL;

    for (size_t i = 0; records && i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);

        json_object_set_new(
            run, "verdict",
            json_string(judge(records_find(records, row_job_id(run)), run, attempts)));
    }
    return records && save_verdicts(store, runs, attempts, error) &&
           records_save(store, records, NULL, error);
}

/* A new session makes each gateway compare, and end what the centre does not hold live. */
static bool release_sites(struct store *store, GError **error)
{
    g_autoptr(json_t) sites = sql_rows(
        store, error,
        "WITH over AS (UPDATE recoveries SET compared_at = now() WHERE compared_at IS NULL)"
        " UPDATE sites s SET paused = NULL, comparison = NULL, adopted = true,"
        " session = session + 1, report_number = 0 WHERE comparison = 'told' AND NOT EXISTS"
        "  (SELECT FROM recovered_runs WHERE verdict IS NULL AND site_id = s.id) RETURNING id",
        "");

    for (size_t i = 0; i < json_array_size(sites); i++) {
        const int64_t site = json_get_int(json_array_get(sites, i), "id");

        wake_note(store, TOPIC_SITE, site);
        if (!inbox_add_site(store, site, error))
            return false;
    }
    return sites != NULL;
}

/* Sites are locked before jobs, and so none finishes telling in the middle of a step. */
static bool take_step(struct store *store, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    bool any = false;

    return transaction &&
           sql_run(store, error,
                   "SELECT FROM sites WHERE comparison IS NOT NULL ORDER BY id FOR NO KEY UPDATE",
                   "") &&
           end_outdated(store, &any, error) && (any || make_stand_ins(store, &any, error)) &&
           (any || judge_jobs(store, &any, error)) && (any || release_sites(store, error)) &&
           transaction_commit(transaction, error);
}

bool comparison_advance(struct store *store, enum comparison_state *state, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "SELECT EXISTS (SELECT FROM recoveries WHERE compared_at IS NULL) AS open,"
        " bool_or(comparison = 'told') AS told,"
        " bool_or(comparison = 'awaited' AND NOT revoked) OR now() < $1 * interval '1s' + greatest("
        "  (SELECT min(started_at) FROM services WHERE kind = 'api'"
        "   AND beat_at > now() - interval '5s'), (SELECT max(began_at) FROM recoveries)) AS early"
        " FROM sites JOIN members USING (id)",
        "n", SETTLE_S);

    *state = json_get_bool(row, "open") && json_get_bool(row, "early")  ? COMPARISON_WAITS
             : json_get_bool(row, "open") || json_get_bool(row, "told") ? COMPARISON_BUSY
                                                                        : COMPARISON_OVER;
    return row && (*state != COMPARISON_BUSY || take_step(store, error));
}
