/* Whoever changes what an attempt should do only clears its order's number. Numbers are given
 * here, under the site's lock, so they rise in the order of their commits. */
#include "metasched/store/orders.h"

#include "common/log.h"
#include "metasched/store/inbox.h"
#include "metasched/store/parts.h"
#include "metasched/store/recovery.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

enum { ORDERS_MAX = 200, ORDERS_MAX_BYTES = 16 << 20 };

static json_t *lock_site(struct store *store, int64_t site, GError **error)
{
    return sql_row(
        store, error,
        "SELECT journal, session, report_number, orders_sent, orders_acknowledged, paused,"
        " stopping, silent, (status->'memory_mib_per_cpu')::bigint AS memory_mib_per_cpu,"
        " adopted, parts_order, resumes, (SELECT epoch FROM federation), comparison"
        " FROM sites WHERE id = $1 FOR NO KEY UPDATE",
        "i", site);
}

json_t *session_lock(struct store *store, int64_t site, int64_t session, GError **error)
{
    g_autoptr(json_t) row = lock_site(store, site, error);

    if (!row || (json_get_int(row, "session") == session && json_get_text(row, "journal")))
        return g_steal_pointer(&row);
    error_set(error, ERR_STALE_SESSION, _("the gateway's session has ended"));
    return NULL;
}

/* What was sent after `acknowledged` may never have arrived. */
static bool resend(struct store *store, int64_t site, int64_t acknowledged, bool all,
                   GError **error)
{
    return sql_run(store, error,
                   "UPDATE attempts SET order_number = NULL,"
                   " first_order = CASE WHEN first_order <= $2 THEN first_order END"
                   " WHERE token = ANY (ARRAY(SELECT token FROM attempts"
                   "  WHERE site_id = $1 AND outcome IS NULL"
                   "  AND ($3 OR order_number > $2 OR first_order > $2)"
                   "  ORDER BY token FOR NO KEY UPDATE))",
                   "iib", site, acknowledged, all);
}

/* If not, it is taken as it is. That holds for a repeat too, in case the reply was lost. */
static bool knows_journal(const json_t *row, const struct hello *hello)
{
    const char *journal = json_get_text(row, "journal");

    return journal && !(json_get_bool(row, "adopted") && g_str_equal(journal, hello->journal));
}

/* A hello that was held up, as in a frozen API, looks like one from an older journal. So that pause
 * is judged anew at each hello, and the gateway's next one ends it. */
static const char *judge_journal(const json_t *row, const struct hello *hello)
{
    const char *const older = _("its gateway came back with an older journal");
    const char *paused = json_get_text(row, "paused");
    const bool unused = hello->epoch == 0 && hello->after == 0;

    if (json_get_text(row, "comparison"))
        return json_get_text(row, "journal") &&
                       !g_str_equal(json_get_text(row, "journal"), hello->journal)
                   ? _("its gateway came back with another journal")
                   : recovery_pause_reason();
    if (!knows_journal(row, hello))
        return NULL;
    if (paused && !g_str_equal(paused, older))
        return paused;
    if (!g_str_equal(json_get_text(row, "journal"), hello->journal))
        return _("its gateway came back with another journal");
    if (hello->after < json_get_int(row, "orders_acknowledged"))
        return older;
    if ((!unused && hello->epoch != json_get_int(row, "epoch")) ||
        hello->after > json_get_int(row, "orders_sent"))
        return _("its gateway has had orders that the centre does not know");
    return NULL;
}

/* No site takes work during a recovery, not even one that has just joined. */
static bool join_comparison(struct store *store, int64_t site, GError **error)
{
    return sql_run(
        store, error,
        "UPDATE sites SET comparison = 'awaited' WHERE id = $1"
        " AND comparison IS DISTINCT FROM 'told' AND (journal IS NULL OR comparison IS NULL)"
        " AND EXISTS (SELECT FROM recoveries WHERE compared_at IS NULL)",
        "i", site);
}

json_t *session_begin(struct store *store, const struct member *site, const struct hello *hello,
                      GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) row = transaction && join_comparison(store, site->id, error)
                                ? lock_site(store, site->id, error)
                                : NULL;

    if (!row)
        return NULL;
    const char *paused = judge_journal(row, hello);
    /* A journal that is taken as it is knows nothing of this site's numbers. */
    const bool known = knows_journal(row, hello);
    const int64_t after = known ? hello->after : json_get_int(row, "orders_sent");

    if (!paused && !resend(store, site->id, after, true, error))
        return NULL;
    g_autoptr(json_t) reply = sql_row(
        store, error,
        "UPDATE sites SET adapter = $2, version = $3, paused = $5, session = session + 1,"
        " journal = CASE WHEN $5::text IS NULL OR $5 = $9 THEN $4 ELSE journal END,"
        " orders_acknowledged = CASE WHEN $5 IS NULL AND $7 THEN $6 WHEN $5 IS NULL THEN 0"
        "  ELSE orders_acknowledged END,"
        " adopted = NOT $7, parts_order = CASE WHEN EXISTS (SELECT FROM parts WHERE site_id = $1)"
        "  OR EXISTS (SELECT FROM recoveries) THEN NULL ELSE 0 END,"
        " report_number = 0, stopping = false, silent = false, heard_at = now() WHERE id = $1"
        " RETURNING $8::text AS site, session, (SELECT epoch FROM federation), $6::bigint AS after,"
        " resumes, paused IS NOT NULL AS paused, (SELECT since FROM recoveries WHERE paused = $9"
        "  AND comparison <> 'told' ORDER BY epoch DESC LIMIT 1) AS history_since,"
        " (SELECT coalesce(json_agg(token), '[]') FROM attempts"
        "  WHERE site_id = $1 AND outcome IS NULL) AS attempts",
        "issssibss", site->id, hello->adapter, hello->version, hello->journal, paused, after, known,
        site->name, recovery_pause_reason());

    wake_note(store, TOPIC_SITE, site->id);
    if (!reply || !inbox_add_site(store, site->id, error) ||
        !transaction_commit(transaction, error))
        return NULL;
    if (paused)
        log_warning(NULL, site->name, "paused: %s", paused);
    else
        log_info(NULL, site->name, "the gateway has connected");
    return g_steal_pointer(&reply);
}

/* Waiting for a locked attempt could deadlock. Whoever holds it wakes this poll again. */
static json_t *number_orders(struct store *store, int64_t site, int64_t number,
                             int64_t acknowledged, GError **error)
{
    return sql_rows(
        store, error,
        "WITH due AS (SELECT token, job_id FROM attempts"
        "  WHERE site_id = $1 AND outcome IS NULL AND order_number IS NULL"
        "  ORDER BY dispatched_at, job_id, element LIMIT $4 FOR NO KEY UPDATE SKIP LOCKED),"
        " sized AS (SELECT token, sum((SELECT spec_bytes FROM jobs WHERE id = job_id)) OVER ("
        "  ORDER BY job_id, token ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before"
        "  FROM due),"
        " numbered AS (UPDATE attempts SET order_number = $2, sent = true,"
        "  first_order = coalesce(first_order, $2) WHERE token = ANY (ARRAY("
        "   SELECT token FROM sized WHERE coalesce(before, 0) < $5)) RETURNING *)"
        " SELECT token, job_id_text(job_id, element) AS job, number AS attempt,"
        " (SELECT name FROM members WHERE id = user_id) AS user,"
        " (SELECT name FROM accounts WHERE id = account_id) AS account,"
        " (SELECT name FROM queues WHERE id = queue_id) AS queue,"
        " part, want, first_order <= $3 AS accepted,"
        " CASE WHEN want = 'cancel' THEN grace_s END AS grace_s, suspend,"
        " CASE WHEN checkpoint_grace_s IS NOT NULL THEN (SELECT checkpoint FROM elements e"
        "  WHERE (e.job_id, e.element) = (numbered.job_id, numbered.element)) END AS checkpoint,"
        " signals, follow, spec FROM numbered,"
        " LATERAL (SELECT user_id, account_id, queue_id, checkpoint_grace_s,"
        "  spec - '{dependencies,parent_inputs,notify}'::text[] || jsonb_strip_nulls("
        "   jsonb_build_object('name', name, 'priority', priority, 'inputs', handed))"
        "   || jsonb_build_object('request', coalesce(sent_request, request)) AS spec"
        "  FROM jobs WHERE id = job_id OFFSET 0) job ORDER BY dispatched_at, job_id, element",
        "iiinn", site, number, acknowledged, ORDERS_MAX, ORDERS_MAX_BYTES);
}

/* The manager is told the same memory that the ledger charged. */
static void fill_default_memory(json_t *orders, int64_t mib_per_cpu)
{
    for (size_t i = 0; mib_per_cpu && i < json_array_size(orders); i++) {
        json_t *request =
            json_object_get(json_object_get(json_array_get(orders, i), "spec"), "request");

        if (!json_get_int(request, "memory_mib"))
            json_object_update_new(request,
                                   json_pack("{s:I, s:s}", "memory_mib", (json_int_t)mib_per_cpu,
                                             "memory_per", "cpu"));
    }
}

static bool note_poll(struct store *store, int64_t site, const json_t *row, int64_t sent,
                      int64_t acknowledged, bool with_parts, bool arrived, GError **error)
{
    return sql_run(
               store, error,
               "UPDATE sites SET orders_sent = $2, orders_acknowledged = $3, adopted = false,"
               " parts_order = CASE WHEN $5 THEN $2 ELSE parts_order END,"
               " heard_at = CASE WHEN $4 THEN now() ELSE heard_at END, silent = silent AND NOT $4"
               " WHERE id = $1",
               "iiibb", site, sent, acknowledged, arrived, with_parts) &&
           (!arrived || !json_get_bool(row, "silent") || inbox_add_site(store, site, error));
}

/* The site is open, and has all that there is for it. */
#define IS_UP_TO_DATE                                                                              \
    " WHERE id = $1 AND session = $2 AND journal IS NOT NULL AND orders_sent = $3"                 \
    " AND parts_order <= $3 AND paused IS NULL AND NOT (stopping OR silent) AND NOT EXISTS ("      \
    "  SELECT FROM attempts WHERE site_id = $1 AND outcome IS NULL AND order_number IS NULL)"

#define NO_ORDERS " orders_sent AS number, '[]'::json AS orders, resumes"

/* Most looks find nothing, and need only this statement. JSON's null if it may not be so. */
static json_t *take_nothing(struct store *store, int64_t site, const struct order_poll *poll,
                            GError **error)
{
    return sql_row(store, error,
                   poll->arrived ? "UPDATE sites SET orders_acknowledged = $3, adopted = false,"
                                   " heard_at = now()" IS_UP_TO_DATE " RETURNING" NO_ORDERS
                                 : "SELECT" NO_ORDERS " FROM sites" IS_UP_TO_DATE,
                   "iii", site, poll->session, poll->after);
}

static json_t *take_due(struct store *store, const struct member *site,
                        const struct order_poll *poll, GError **error)
{
    owned(transaction) transaction = transaction_begin_routine(store, error);
    g_autoptr(json_t) row =
        transaction ? session_lock(store, site->id, poll->session, error) : NULL;

    if (!row)
        return NULL;
    const bool closed = json_get_text(row, "paused") || json_get_bool(row, "stopping");
    const int64_t sent = json_get_int(row, "orders_sent");
    const int64_t earlier = json_get_int(row, "orders_acknowledged");
    const int64_t acknowledged = closed ? earlier : MAX(poll->after, earlier);

    if (acknowledged > sent) {
        error_set(error, ERR_STALE_SESSION,
                  _("the gateway has had orders that the centre does not know"));
        return NULL;
    }
    if (!closed && acknowledged < sent && !resend(store, site->id, acknowledged, false, error))
        return NULL;
    g_autoptr(json_t) orders =
        closed ? json_array() : number_orders(store, site->id, sent + 1, acknowledged, error);
    const json_t *parts_order = json_object_get(row, "parts_order");
    const bool with_parts =
        !closed && (json_is_null(parts_order) || json_integer_value(parts_order) > acknowledged);
    g_autoptr(json_t) parts = orders && with_parts ? parts_orders(store, site->id, error) : NULL;
    const bool any = json_array_size(orders) > 0 || with_parts;

    if (!orders || (with_parts && !parts) ||
        ((any || poll->arrived) && !note_poll(store, site->id, row, sent + any, acknowledged,
                                              with_parts, poll->arrived, error)) ||
        !transaction_commit(transaction, error))
        return NULL;
    fill_default_memory(orders, json_get_int(row, "memory_mib_per_cpu"));
    return json_pack("{s:I, s:O, s:O*, s:O}", "number", (json_int_t)(any ? sent + 1 : poll->after),
                     "orders", orders, "parts", parts, "resumes", json_object_get(row, "resumes"));
}

json_t *orders_take(struct store *store, const struct member *site, const struct order_poll *poll,
                    GError **error)
{
    json_t *reply = take_nothing(store, site->id, poll, error);

    return json_is_null(reply) ? take_due(store, site, poll, error) : reply;
}
