/* A job expires under its lock. So a requeue, or the submit of a child that is to have its files,
 * either comes first and is seen, or comes later and is refused. The requeue of such a child does
 * not lock its parents, and is kept out as reviews are. */
#include "metasched/store/expiry.h"

#include "common/units.h"
#include "metasched/store/allowance.h"
#include "metasched/store/jobs.h"
#include "metasched/store/records.h"
#include "metasched/store/reviews.h"
#include "metasched/store/sql.h"

#define JOBS_AT_ONCE "250"
#define ELEMENTS_AT_ONCE "500"
#define EVENTS_AT_ONCE "5000"

/* The children `c` of the job `e` that are given its files. */
#define HEIRS                                                                                      \
    " FROM dependencies d, element_at(d.job_id, -1) c WHERE parent_job = e.job_id AND hands_files"

bool check_not_expired(const json_t *row, GError **error)
{
    if (!json_get_text(row, "removed_at"))
        return true;
    const char *at = json_get_text(row, "removed_at");

    error_set(error, ERR_EXPIRED, _("the files of job %ld were removed on %.10s at %.8s UTC"),
              (long)json_get_int(row, "source"), at, at + strlen("2026-03-01T"));
    error_detail(error, _("A finished job's results, inputs and script are kept for the time that "
                          "retention.results says, or until \"grid discard\"."));
    return false;
}

/* With their locks. `actor` may be NULL. */
static bool expire(struct store *store, const json_t *numbers, const char *actor, GError **error)
{
    return sql_run(
        store, error,
        "WITH old AS MATERIALIZED (SELECT id, user_id, inputs, submitted_at, script_bytes FROM jobs"
        "  WHERE id = " ANY_NUMBER "),"
        " job AS (UPDATE jobs SET expired_at = now(), inputs = NULL, script_bytes = 0,"
        "  spec = spec - '{script,script_base64,env,credentials,inputs}'::text[]"
        "  WHERE id = " ANY_NUMBER "),"
        " staged AS (UPDATE remains SET stage = 'releasing' WHERE job_id = " ANY_NUMBER "),"
        " loose AS (INSERT INTO loose_sets (file_set, used_at) SELECT inputs, max(submitted_at)"
        "  FROM old WHERE inputs IS NOT NULL GROUP BY inputs),"
        " event AS (INSERT INTO events (job_id, element, event, state, actor)"
        "  SELECT job_id, element, CASE WHEN $2::text IS NULL THEN 'expired' ELSE 'discarded' END,"
        "  state, $2 FROM elements WHERE job_id = " ANY_NUMBER " AND element = -1)" //
        ADD_TO_TOTALS("SELECT user_id, 0, -script_bytes FROM old"),
        "js", numbers, actor);
}

/* A child that has finished keeps its parents' files for as long as its own would last, since it
 * can be requeued until then. Jobs that are needed are looked at again within the hour. */
static json_t *postpone_needed(struct store *store, const json_t *numbers, int64_t kept_s,
                               GError **error)
{
    return sql_row(
        store, error,
        "WITH due AS MATERIALIZED (SELECT job_id, EXISTS (SELECT" HEIRS
        "   AND (c.finished_at IS NULL OR (SELECT stage = 'whole'"
        "    AND since > now() - $2 * interval '1s' FROM remains WHERE job_id = c.job_id)))"
        "  AS needed FROM (SELECT * FROM remains WHERE job_id = " ANY_NUMBER " OFFSET 0) e"
        "  WHERE stage = 'whole' AND since <= now() - $2 * interval '1s'),"
        " later AS (UPDATE remains SET since = now() - greatest($2 - 3600, 0) * interval '1s'"
        "  WHERE job_id = ANY (ARRAY(SELECT job_id FROM due WHERE needed)))"
        " SELECT coalesce(json_agg(job_id), '[]') AS numbers FROM due WHERE NOT needed",
        "ji", numbers, kept_s);
}

bool expire_due_jobs(struct store *store, const struct tunables *settings, GError **error)
{
    g_autoptr(json_t) due =
        sql_row(store, error,
                "SELECT coalesce(json_agg(job_id), '[]') AS numbers, bool_or((SELECT true" HEIRS
                "  LIMIT 1)) AS has_heirs"
                " FROM (SELECT job_id" REMAINS_DUE("whole", "$1") //
                " ORDER BY since LIMIT " JOBS_AT_ONCE ") e",
                "i", settings->retention.results_s);
    const json_t *numbers = json_object_get(due, "numbers");

    if (!due || (json_get_bool(due, "has_heirs") && !reviews_exclude(store, error)) ||
        !jobs_lock(store, numbers, error))
        return false;
    g_autoptr(json_t) unneeded =
        postpone_needed(store, numbers, settings->retention.results_s, error);

    return unneeded && expire(store, json_object_get(unneeded, "numbers"), NULL, error);
}

/* `row` is NULL for a job that cannot be seen. */
static bool check_discardable(struct job_id id, const json_t *row, GError **error)
{
    const struct job_id_text text = job_id_format(id);

    if (!row) {
        job_not_found(id, error);
    } else if (id.element != NO_ELEMENT) {
        error_set(error, ERR_INVALID_INPUT, _("cannot discard job %s: it is an element"),
                  text.text);
        error_hint(error, _("Name its whole array, %ld."), (long)id.number);
    } else if (!json_get_bool(row, "finished")) {
        error_set(error, ERR_WRONG_STATE, _("cannot discard job %s: it is %s"), text.text,
                  json_get_text(row, "state"));
        error_hint(error, _("Wait for its end, or cancel it."));
    } else if (json_get_int(row, "heir")) {
        error_set(error, ERR_WRONG_STATE, _("cannot discard job %s: job %ld needs its files"),
                  text.text, (long)json_get_int(row, "heir"));
        error_hint(error, _("Wait for the end of that one, or cancel it."));
    } else {
        return true;
    }
    return false;
}

/* By id, those that the actor can see. */
static json_t *lock_for_discard(struct store *store, const struct member *actor, const GArray *ids,
                                GError **error)
{
    g_autoptr(json_t) given = sql_job_ids(ids);

    if (!reviews_exclude(store, error) || !jobs_lock_rows(store, given, error))
        return NULL;
    return sql_row(store, error,
                   "SELECT json_object_agg(job_id_text(job_id, element), job) AS by_id"
                   " FROM (" FOR_EACH_GIVEN "SELECT given.*, state, expired_at IS NULL AS whole,"
                   "  finished_at IS NOT NULL AS finished,"
                   "  (SELECT c.job_id" HEIRS " AND c.finished_at IS NULL LIMIT 1) AS heir"
                   "  FROM element_at(given.job_id, given.element) e JOIN jobs j ON j.id = e.job_id"
                   "  WHERE $2::bigint IN (0, user_id)" END_EACH ") job",
                   "ji", given, viewer_limit(actor));
}

json_t *jobs_discard(struct store *store, const struct member *actor, GArray *ids, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) found = transaction ? lock_for_discard(store, actor, ids, error) : NULL;
    g_autoptr(json_t) numbers = json_array();
    g_autoptr(json_t) refused = json_array();
    guint kept = 0;

    if (!found)
        return NULL;
    for (guint i = 0; i < ids->len; i++) {
        const struct job_id id = g_array_index(ids, struct job_id, i);
        json_t *row = json_object_get(json_object_get(found, "by_id"), job_id_format(id).text);
        g_autoptr(GError) refusal = NULL;

        if (!check_discardable(id, row, &refusal)) {
            json_array_append_new(refused, job_refusal_to_json(id, refusal));
            continue;
        }
        if (json_get_bool(row, "whole"))
            json_array_append_new(numbers, json_integer(id.number));
        json_object_del(row, "whole");
        g_array_index(ids, struct job_id, kept++) = id;
    }
    g_array_set_size(ids, kept);
    if (!expire(store, numbers, actor->name, error) || !transaction_commit(transaction, error))
        return NULL;
    return json_pack("{s:O, s:I}", "refused", refused, "changed",
                     (json_int_t)json_array_size(numbers));
}

/* The next elements that are to let go of their files. Their jobs' places move past them. */
static json_t *take_elements(struct store *store, GError **error)
{
    return sql_rows(
        store, error,
        "WITH taken AS MATERIALIZED (SELECT job_id, element, since FROM (SELECT * FROM remains"
        "   WHERE stage = 'releasing' ORDER BY since LIMIT " JOBS_AT_ONCE ") r,"
        "  LATERAL (SELECT element FROM elements WHERE job_id = r.job_id"
        "   AND element >= next_element ORDER BY element LIMIT " ELEMENTS_AT_ONCE ") e"
        "  LIMIT " ELEMENTS_AT_ONCE "),"
        " moved AS (UPDATE remains r SET next_element = last + 1, stage = CASE WHEN last <"
        "   (SELECT max(element) FROM elements WHERE job_id = r.job_id)"
        "   THEN stage ELSE 'history' END"
        "  FROM (SELECT job_id, max(element) AS last FROM taken GROUP BY job_id) reached"
        "  WHERE r.job_id = reached.job_id AND r.job_id = ANY (ARRAY(SELECT job_id FROM taken)))"
        " SELECT * FROM taken",
        "");
}

bool release_expired_files(struct store *store, G_GNUC_UNUSED const struct tunables *settings,
                           GError **error)
{
    g_autoptr(json_t) taken = take_elements(store, error);

    return taken &&
           sql_run(
               store, error,
               "WITH given AS MATERIALIZED (SELECT *, (SELECT user_id FROM jobs WHERE id = job_id)"
               "  FROM jsonb_to_recordset($1)"
               "  AS ids(job_id bigint, element int, since timestamptz)),"
               " old AS MATERIALIZED (SELECT user_id, since, e.* FROM given, LATERAL (SELECT token,"
               "  outputs, handed FROM attempts e WHERE " IS_GIVEN " OFFSET 0) e),"
               " attempt AS (UPDATE attempts SET outputs = NULL, handed = NULL WHERE token = ANY"
               "  (ARRAY(SELECT token FROM old WHERE coalesce(outputs, handed) IS NOT NULL))),"
               " live AS (DELETE FROM live_output WHERE token = ANY"
               "  (ARRAY(SELECT token FROM old))),"
               " element AS (UPDATE elements SET handed = NULL, checkpoint = NULL"
               "  WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM elements e WHERE " IS_GIVEN
               "  AND coalesce(handed, checkpoint) IS NOT NULL) FROM given))),"
               " loose AS (INSERT INTO loose_sets (file_set, used_at)"
               "  SELECT outputs, max(since) FROM old WHERE outputs IS NOT NULL GROUP BY outputs"
               "  UNION SELECT handed, NULL FROM old WHERE handed IS NOT NULL)" //
               ADD_TO_TOTALS("SELECT user_id, 0, (SELECT -bytes - manifest_bytes FROM file_sets"
                             " WHERE id = outputs) FROM old WHERE outputs IS NOT NULL"),
               "j", taken);
}

bool remove_old_history(struct store *store, const struct tunables *settings, GError **error)
{
    g_autoptr(json_t) due =
        sql_row(store, error,
                "WITH due AS MATERIALIZED (SELECT job_id" REMAINS_DUE("history", "$1") //
                "  ORDER BY since LIMIT " JOBS_AT_ONCE "),"
                " gone AS (DELETE FROM events WHERE ctid = ANY (ARRAY(SELECT e.ctid FROM due,"
                "  LATERAL (SELECT ctid FROM events WHERE job_id = due.job_id OFFSET 0) e"
                "  LIMIT " EVENTS_AT_ONCE ")))"
                " SELECT coalesce(json_agg(job_id), '[]') AS numbers FROM due",
                "i", settings->retention.history_s);

    return due && sql_run(store, error,
                          "DELETE FROM remains r WHERE job_id = " ANY_NUMBER
                          " AND (SELECT true FROM events WHERE job_id = r.job_id LIMIT 1) IS NULL",
                          "j", json_object_get(due, "numbers"));
}

bool remove_reservation_history(struct store *store, const struct tunables *settings,
                                GError **error)
{
    return sql_run(store, error,
                   "DELETE FROM reservation_events WHERE reservation_id = ANY (ARRAY("
                   " SELECT reservation_id FROM reservation_events e"
                   " WHERE at <= now() - $1 * interval '1s'"
                   " AND (SELECT is_over FROM reservations WHERE id = reservation_id)"
                   " AND id = (SELECT max(id) FROM reservation_events"
                   "  WHERE reservation_id = e.reservation_id) LIMIT " JOBS_AT_ONCE "))",
                   "i", settings->retention.history_s);
}
