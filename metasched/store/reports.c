/* A report is one transaction, so its counters and what they include are always seen together. */
#include "metasched/store/reports.h"

#include "common/counters.h"
#include "common/log.h"
#include "metasched/store/allowance.h"
#include "metasched/store/busy.h"
#include "metasched/store/files.h"
#include "metasched/store/fleet.h"
#include "metasched/store/lifecycle.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/orders.h"
#include "metasched/store/parts.h"
#include "metasched/store/records.h"
#include "metasched/store/sql.h"
#include "metasched/store/victims.h"
#include "metasched/store/wake.h"

GArray *status_array_new(void)
{
    GArray *statuses = g_array_new(FALSE, TRUE, sizeof(struct attempt_status));

    g_array_set_clear_func(statuses, (GDestroyNotify)attempt_status_clear);
    return statuses;
}

static json_t *store_outputs(struct store *store, const struct member *site, json_t *outputs,
                             GError **error)
{
    if (json_is_string(outputs))
        return file_set_check_owner(store, site, json_string_value(outputs), error)
                   ? json_incref(outputs)
                   : NULL;
    g_autoptr(json_t) made =
        file_set_make(store, site, json_object_get(outputs, "files"), SET_REPORTED, error);

    if (json_get_text(made, "id"))
        return json_incref(json_object_get(made, "id"));
    if (made)
        error_set(error, ERR_INVALID_INPUT, _("the result came without some of its contents"));
    return NULL;
}

/* A fault of the site's concerns only one job, and does not fail the whole report. */
static bool note_fault(char **note, const GError *failure, GError **error)
{
    if (error_http_status(failure) >= 500) {
        g_propagate_error(error, g_error_copy(failure));
        return false;
    }
    g_free(*note);
    *note = error_summary(failure);
    return true;
}

/* Leaves a set's id in `outputs`. */
static bool resolve_outputs(struct store *store, const struct member *site,
                            struct attempt_status *status, GError **error)
{
    g_autoptr(json_t) given = g_steal_pointer(&status->outputs);
    g_autoptr(GError) failure = NULL;

    if (!given || status->phase != PHASE_ENDED)
        return true;
    status->outputs = store_outputs(store, site, given, &failure);
    return status->outputs || note_fault(&status->output_error, failure, error);
}

/* One that the site does not have at the centre is left out, so that the earlier one stands. */
static bool check_checkpoint(struct store *store, const struct member *site,
                             const struct record *record, struct attempt_status *status,
                             GError **error)
{
    const char *files = status->checkpoint.files;
    g_autoptr(GError) failure = NULL;

    if (!status->checkpoint.number || g_str_equal(files, record->checkpoint.files) ||
        file_set_check_owner(store, site, files, &failure))
        return true;
    status->checkpoint.number = 0;
    return note_fault(&status->checkpoint_error, failure, error);
}

/* All in one statement, since two sites often report the same contents. What is faulty is left
 * out, and so fails the job that needs it. */
static bool store_inline_chunks(struct store *store, const struct member *site,
                                const GArray *statuses, GError **error)
{
    g_autoptr(GPtrArray) chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    for (size_t i = 0; i < statuses->len; i++) {
        struct reader in =
            reader_begin(g_array_index(statuses, struct attempt_status, i).outputs, NULL);

        read_inline_chunks(&in, chunks);
    }
    return chunks_put(store, site, chunks, error);
}

/* What a preemption, by the centre or the site, has cost of the work since the stored checkpoint.
 * NULL if it was none. `record` is as it was before this status. */
static const char *find_loss(const struct attempt_status *status, const struct record *record)
{
    const int known =
        record->checkpoint_attempt == record->attempts ? record->checkpoint.number : 0;

    if (status->phase != PHASE_ENDED ||
        !(status->outcome == OUTCOME_EVICTED ||
          (status->outcome == OUTCOME_CANCELLED && record->wish == WISH_PREEMPT)))
        return NULL;
    return record->makes_checkpoints && status->checkpoint.number > known ? "nothing" : "all";
}

static json_t *attempt_row(const struct attempt_status *status, const struct record *record,
                           const char *loss)
{
    json_t *row = attempt_status_to_json(status);

    if (loss)
        json_object_set_new(row, "loss", json_string(loss));
    json_object_set_new(row, "phase", json_string(phase_names[record->phase]));
    return row;
}

#define COUNT_RESULTS                                                                              \
    ADD_TO_TOTALS("SELECT (SELECT user_id FROM attempts a JOIN jobs ON id = job_id"                \
                  " WHERE a.token = new.token), 0, (SELECT bytes + manifest_bytes"                 \
                  " FROM file_sets WHERE id = new.outputs) FROM new WHERE outputs IS NOT NULL")

#define OWN_ELEMENT " FROM elements e WHERE (e.job_id, e.element) = (a.job_id, a.element)"

/* Its submit or release, its parents' end, or the end of the attempt that last ran. */
#define WAITING_SINCE                                                                              \
    "(SELECT greatest(e.queued_at,"                                                                \
    " CASE WHEN ready_at IS NOT NULL THEN CASE WHEN (SELECT has_parents FROM jobs"                 \
    "  WHERE id = a.job_id) THEN ready_at END END,"                                                \
    " CASE WHEN a.number > 1 THEN (SELECT max(p.finished_at) FROM attempts p WHERE"                \
    "  (p.job_id, p.element) = (a.job_id, a.element) AND p.started_at IS NOT NULL) "               \
    "END)" OWN_ELEMENT ")"

#define LAST_SAVED                                                                                 \
    "coalesce((SELECT checkpoint_at" OWN_ELEMENT " AND checkpoint_attempt = a.number),"            \
    " '-infinity')"

/* Times are kept between the dispatch and now, whatever the site's clock says. */
static bool save_attempts(struct store *store, const json_t *rows, GError **error)
{
    return sql_run(
        store, error,
        "WITH new AS (SELECT * FROM jsonb_to_recordset($1) AS new(token text, phase text,"
        "  suspended boolean, counted boolean, local_id text, nodes text, started_at timestamptz,"
        "  outcome text, exit_code int, signal int, message text, finished_at timestamptz,"
        "  peak_memory_kib bigint, cpu_ms bigint, outputs text, output_error text,"
        "  checkpoint_error text, loss text)),"
        " replaced AS (DELETE FROM live_output l USING new JOIN file_sets f ON f.id = new.outputs"
        "  WHERE l.token = new.token AND f.streams ? l.stream),"
        " counted AS (" COUNT_RESULTS "),"
        " news AS (INSERT INTO inbox (kind, keys) SELECT 'ended', array_agg(token) FROM new"
        "  WHERE outcome IS NOT NULL HAVING count(*) > 0),"
        " to_post AS (INSERT INTO unposted SELECT token FROM new WHERE outcome IS NOT NULL)"
        " UPDATE attempts a SET phase = new.phase, counted = new.counted,"
        " patient_until = CASE WHEN new.phase = 'queued'"
        "  THEN coalesce(patient_until, now() + patience_s * interval '1s') END,"
        " queued_at = CASE WHEN new.phase = 'queued' AND NOT (new.counted OR parked)"
        "  AND patience_s IS NULL AND part IS NULL THEN coalesce(queued_at, now()) END,"
        " suspended_at = CASE WHEN new.suspended AND new.phase = 'running'"
        "  THEN coalesce(suspended_at, now()) END,"
        " suspended_for = suspended_for + CASE WHEN new.suspended AND new.phase = 'running' THEN "
        "'0'"
        "  ELSE coalesce(now() - suspended_at, '0') END,"
        " suspensions = CASE WHEN suspended_at IS NULL OR (new.suspended AND new.phase = 'running')"
        "  THEN suspensions ELSE suspensions + int8multirange(int8range(to_ms(suspended_at),"
        "   to_ms(greatest(now(), suspended_at)))) END,"
        " waiting_since = coalesce(waiting_since,"
        "  CASE WHEN new.started_at IS NOT NULL THEN " WAITING_SINCE " END),"
        " lost_from = CASE new.loss WHEN 'nothing' THEN clock_timestamp()"
        "  WHEN 'all' THEN " LAST_SAVED " END,"
        " local_id = coalesce(new.local_id, a.local_id), nodes = coalesce(new.nodes, a.nodes),"
        " started_at = CASE WHEN new.started_at IS NULL THEN a.started_at"
        "  ELSE greatest(least(new.started_at, clock_timestamp()), dispatched_at) END,"
        " finished_at = CASE WHEN new.outcome IS NOT NULL THEN"
        "  greatest(least(greatest(coalesce(new.finished_at, now()), new.started_at, a.started_at),"
        "   clock_timestamp()), dispatched_at) END,"
        " outcome = new.outcome, exit_code = new.exit_code, signal = new.signal,"
        " message = new.message, peak_memory_kib = nullif(new.peak_memory_kib, 0),"
        " cpu_ms = new.cpu_ms, outputs = new.outputs, output_error = new.output_error,"
        " checkpoint_error = new.checkpoint_error"
        " FROM new WHERE a.token = new.token",
        "j", rows);
}

/* The site's victims are locked too, for victims_advance(). */
static GPtrArray *lock_live(struct store *store, int64_t site, const GArray *statuses,
                            bool *has_victims, GError **error)
{
    g_autoptr(json_t) tokens = json_array();

    for (size_t i = 0; i < statuses->len; i++)
        json_array_append_new(tokens,
                              json_string(g_array_index(statuses, struct attempt_status, i).token));
    g_autoptr(json_t) row =
        sql_row(store, error,
                "WITH live AS (SELECT job_id, element, false AS yields"
                "  FROM jsonb_array_elements_text($2) AS given(token),"
                "  LATERAL (SELECT * FROM attempts a WHERE a.token = given.token OFFSET 0) a"
                "  WHERE site_id = (SELECT $1::bigint) AND outcome IS NULL UNION ALL SELECT "
                "job_id, element, true"
                "  FROM attempts WHERE yields_to IS NOT NULL AND site_id + 0 = (SELECT $1))"
                " SELECT coalesce(json_agg(live), '[]') AS ids, bool_or(yields) AS has_victims,"
                " (SELECT count(*) FROM (" LOCK_EACH_OF("job_id FROM live") ") each) FROM live",
                "ij", site, tokens);

    *has_victims = json_get_bool(row, "has_victims");
    return row ? records_read(store, json_object_get(row, "ids"), error) : NULL;
}

/* Loads only what the outcomes call for, which is nothing for jobs that simply end. */
static bool load_circumstances(struct store *store, const GArray *statuses,
                               struct circumstances *circumstances, GPtrArray **sites,
                               GError **error)
{
    struct tunables settings = {0};
    bool setback = false, refusal = false;

    for (size_t i = 0; i < statuses->len; i++) {
        const enum outcome outcome = g_array_index(statuses, struct attempt_status, i).outcome;

        setback |= outcome > OUTCOME_OUT_OF_MEMORY;
        refusal |= outcome == OUTCOME_REFUSED || outcome == OUTCOME_WITHDRAWN;
    }
    if (setback && !live_settings_load(store, &settings, error))
        return false;
    circumstances->max_restarts = settings.max_restarts;
    circumstances->sites = *sites =
        refusal ? fleet_load(store, NULL, FLEET_CAPACITY, 0, error) : NULL;
    return !refusal || *sites;
}

static bool observe(struct store *store, const struct member *site, GArray *statuses,
                    struct circumstances circumstances, const char *actor, GError **error)
{
    if (statuses->len == 0)
        return true;
    bool has_victims;
    g_autoptr(GPtrArray) records = lock_live(store, site->id, statuses, &has_victims, error);
    g_autoptr(GHashTable) by_token = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(json_t) rows = json_array();
    g_autoptr(json_t) deferred = json_array();
    g_autoptr(GPtrArray) sites = NULL;
    bool started = false;

    if (!records || !store_inline_chunks(store, site, statuses, error) ||
        !load_circumstances(store, statuses, &circumstances, &sites, error))
        return false;
    /* Of two statuses for one attempt, the later counts. */
    for (size_t i = 0; i < statuses->len; i++) {
        struct attempt_status *status = &g_array_index(statuses, struct attempt_status, i);

        g_hash_table_insert(by_token, status->token, status);
    }
    for (size_t i = 0; i < records->len; i++) {
        struct record *record = records->pdata[i];
        struct attempt_status *status = g_hash_table_lookup(by_token, record->token);

        if (!status || record->site != site->id || job_state_is_final(record->state))
            continue;
        started |= record->state == JOB_DISPATCHED && status_shows_start(status);
        if (status->phase == PHASE_ENDED && status->outcome == OUTCOME_DEFERRED)
            json_array_append_new(deferred, json_integer(record->user));
        if (!resolve_outputs(store, site, status, error) ||
            !check_checkpoint(store, site, record, status, error))
            return false;
        const char *loss = find_loss(status, record);

        if (!lifecycle_observe(record, status, &circumstances, error))
            return false;
        json_array_append_new(rows, attempt_row(status, record, loss));
        if (status->phase == PHASE_ENDED)
            log_info(job_id_format(record->id).text, site->name, "attempt %d ended: %s",
                     record->attempts, outcome_names[status->outcome]);
    }
    return save_attempts(store, rows, error) && records_save(store, records, actor, error) &&
           (!started || site_note_start(store, site->id, error)) &&
           (json_array_size(deferred) == 0 ||
            site_note_deferrals(store, site->id, deferred, error)) &&
           (!has_victims || victims_advance(store, site->id, error));
}

bool attempts_observe(struct store *store, const struct member *site, GArray *statuses,
                      const char *actor, GError **error)
{
    return observe(store, site, statuses, (struct circumstances){site->name}, actor, error);
}

bool attempts_outdate(struct store *store, const struct member *site, GArray *statuses,
                      GError **error)
{
    return observe(store, site, statuses, (struct circumstances){site->name, .outdated = true},
                   NULL, error);
}

static bool drop_other_nodes(struct store *store, int64_t site, const json_t *nodes, GError **error)
{
    return sql_run(store, error,
                   "DELETE FROM nodes WHERE site_id = $1 AND name = ANY (ARRAY("
                   " SELECT name FROM nodes WHERE site_id = $1"
                   " EXCEPT SELECT value->>'name' FROM jsonb_array_elements($2)))",
                   "ij", site, nodes);
}

static bool check_node_count(struct store *store, int64_t site, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error, "SELECT count(*) FROM nodes WHERE site_id = $1", "i", site);

    if (json_get_int(row, "count") > SITE_MAX_NODES)
        return fail(error, ERR_TOO_LARGE, _("a site can have at most %d nodes"), SITE_MAX_NODES);
    return row != NULL;
}

/* The only code that changes a site's nodes. A row that was inserted has no xmax. */
static bool save_nodes(struct store *store, int64_t site, const struct report *report,
                       GError **error)
{
    if (!report->all_nodes && json_array_size(report->nodes) == 0)
        return true;
    g_autoptr(json_t) row = sql_row(
        store, error,
        "WITH new AS (SELECT DISTINCT ON (name) $1::bigint, name, state, cpus, cpus_free,"
        "  memory_mib, memory_mib_free, gpus, gpus_free, uses, partitions"
        "  FROM jsonb_populate_recordset(NULL::nodes, $2)),"
        " saved AS (INSERT INTO nodes SELECT * FROM new ON CONFLICT (site_id, name) DO UPDATE"
        "  SET (state, cpus, cpus_free, memory_mib, memory_mib_free, gpus, gpus_free, uses,"
        "   partitions) = (excluded.state, excluded.cpus, excluded.cpus_free, excluded.memory_mib,"
        "   excluded.memory_mib_free, excluded.gpus, excluded.gpus_free, excluded.uses,"
        "   excluded.partitions) RETURNING xmax = 0 AS added),"
        " news AS (INSERT INTO inbox (kind, id, keys)"
        "  SELECT 'nodes', $1, array_agg(name) FILTER (WHERE NOT $3) FROM new)"
        " SELECT bool_or(added) AS grown FROM saved",
        "ijb", site, report->nodes, report->all_nodes);

    return row && (!report->all_nodes || drop_other_nodes(store, site, report->nodes, error)) &&
           (!json_get_bool(row, "grown") || check_node_count(store, site, error));
}

bool report_apply(struct store *store, const struct member *site, struct report *report,
                  GError **error)
{
    owned(transaction) transaction = transaction_begin_routine(store, error);
    g_autoptr(json_t) row =
        transaction ? session_lock(store, site->id, report->session, error) : NULL;

    /* The commit of a repeat waits until a replica has the first. */
    if (!row || report->number <= json_get_int(row, "report_number"))
        return row && transaction_commit(transaction, error);
    if (json_get_text(row, "paused") && report->attempts->len > 0)
        return fail(error, ERR_WRONG_STATE,
                    _("the site is paused, so its attempts stay as they are"));
    wake_note(store, TOPIC_SCHEDULER, 0);
    return sql_run(
               store, error,
               "WITH news AS (INSERT INTO inbox (kind, id) VALUES ('site', $1))"
               " UPDATE sites SET report_number = $2, status = coalesce($3, status), stopping = $4,"
               " silent = false, heard_at = now(), reported_at = now() WHERE id = $1",
               "iijb", site->id, report->number, report->status, report->stopping) &&
           save_nodes(store, site->id, report, error) &&
           parts_observe(store, site->id, report->parts, error) &&
           attempts_observe(store, site, report->attempts, site->name, error) &&
           transaction_commit(transaction, error);
}
