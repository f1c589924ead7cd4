/* An action's record does not wait for the disk or a replica. The write-ahead log is flushed in
 * order, so the action's own commit does that for it. */
#include "metasched/store/audit.h"

#include "metasched/store/locks.h"
#include "metasched/store/sql.h"

#define WITHOUT_WAITING "set_config('synchronous_commit', 'off', true)"

const char *const audit_kind_names[] = {"action", "refusal", NULL};
const char *const audit_outcome_names[] = {"unknown", "done", "failed", "refused", NULL};

bool audit_begin(struct store *store, const struct audit_action *action, int64_t *id,
                 GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "INSERT INTO audit (kind, outcome, actor, credential, address, action, request,"
                " owners) SELECT 'action', 'unknown', $3, $4, $5, $6, $7,"
                "  jsonb_agg(name ORDER BY name) FROM members WHERE name <> $3 AND id = ANY (ARRAY("
                "   SELECT user_id FROM jobs WHERE id = " ANY_NUMBER
                "   UNION SELECT user_id FROM reservations WHERE id = $2))"
                " RETURNING id, " WITHOUT_WAITING,
                "jissssj", action->jobs, action->reservation, action->actor, action->credential,
                action->address, action->action, action->request);

    *id = json_get_int(row, "id");
    return row != NULL;
}

bool audit_end(struct store *store, int64_t id, const GError *failure, bool withheld,
               GError **error)
{
    g_autoptr(json_t) body = failure ? error_to_json(failure) : NULL;
    const char *cause =
        json_get_text(json_object_get(body, "error"), withheld ? "code" : "message");

    return sql_run(store, error,
                   "UPDATE audit SET cause = $2::text,"
                   " outcome = CASE WHEN $2 IS NULL THEN 'done' ELSE 'failed' END"
                   " WHERE id = $1 RETURNING " WITHOUT_WAITING,
                   "is", id, cause);
}

/* It joins an equal row of this hour, or makes one. Past its address's share it is counted for the
 * address alone, and past the hour's for no one. */
static bool add_refusal(struct store *store, const json_t *refusal, GError **error)
{
    return sql_run(
        store, error,
        "WITH given AS (SELECT *, date_trunc('hour', from_ms(at)) AS hour FROM jsonb_to_record($1)"
        "  AS r(at bigint, last_at bigint, count bigint, actor text, credential text,"
        "       address text, action text, cause text)),"
        " recent AS MATERIALIZED (SELECT a.* FROM audit a, given WHERE kind = 'refusal'"
        "  AND a.at >= hour AND a.at < hour + interval '1h'),"
        " room AS (SELECT count(*) < $3 AS in_hour,"
        "  count(*) FILTER (WHERE address = (SELECT address FROM given)) < $2 AS at_address"
        "  FROM recent),"
        " forms AS (SELECT 1 AS rank, in_hour AND at_address AS fits, actor, credential, address,"
        "   action, cause FROM given, room"
        "  UNION ALL SELECT 2, in_hour, NULL, NULL, address, NULL, NULL FROM given, room"
        "  UNION ALL SELECT 3, true, NULL, NULL, NULL, NULL, NULL),"
        " chosen AS (SELECT f.*, r.id FROM forms f LEFT JOIN recent r"
        "  ON (f.actor, f.credential, f.address, f.cause)"
        "   IS NOT DISTINCT FROM (r.actor, r.credential, r.address, r.cause)"
        "  WHERE fits OR r.id IS NOT NULL ORDER BY rank LIMIT 1),"
        " joined AS (UPDATE audit a SET count = a.count + g.count,"
        "  last_at = greatest(a.last_at, from_ms(g.last_at))"
        "  FROM given g WHERE a.id = (SELECT id FROM chosen))"
        " INSERT INTO audit (kind, outcome, at, last_at, count, actor, credential, address, action,"
        "  cause) SELECT 'refusal', 'refused', from_ms(g.at), from_ms(g.last_at), g.count, c.actor,"
        "  c.credential, c.address, c.action, c.cause FROM chosen c, given g WHERE c.id IS NULL",
        "jnn", refusal, AUDIT_REFUSALS_PER_ADDRESS, AUDIT_REFUSALS_PER_HOUR);
}

bool audit_add_refusals(struct store *store, const json_t *refusals, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    bool added = transaction && sql_run(store, error,
                                        "SELECT pg_advisory_xact_lock(" LOCK_REFUSALS "),"
                                        " set_config('synchronous_commit', 'local', true)",
                                        "");

    for (size_t i = 0; added && i < json_array_size(refusals); i++)
        added = add_refusal(store, json_array_get(refusals, i), error);
    return added && transaction_commit(transaction, error);
}

json_t *audit_list(struct store *store, const struct audit_filter *filter, GError **error)
{
    /* Which index serves depends on the filters that are given. */
    owned(transaction) transaction = transaction_begin(store, error);

    if (!transaction || !sql_script(store, "SET LOCAL plan_cache_mode = force_custom_plan", error))
        return NULL;
    return sql_rows(
        store, error,
        "SELECT id::text, at, kind, actor, credential, address, action, request,"
        " coalesce(owners, '[]') AS owners, outcome, cause, count, coalesce(last_at, at) AS last_at"
        " FROM audit a WHERE ($1::text IS NULL OR kind = $1) AND ($2::text IS NULL OR outcome = $2)"
        " AND ($3::text IS NULL OR actor = $3) AND ($4::text IS NULL OR address = $4)"
        " AND ($5::text IS NULL"
        "  OR strpos(lower(concat_ws(' ', action, request, owners, cause)), lower($5)) > 0)"
        " AND ($6::bigint = 0 OR at >= from_ms($6) - interval '1h'"
        "  AND coalesce(last_at, at) >= from_ms($6))"
        " AND ($7::bigint = 0 OR at < from_ms($7)) AND ($8::bigint = 0 OR a.id < $8)"
        " ORDER BY a.id DESC LIMIT $9",
        "sssssiiin", filter->kind, filter->outcome, filter->actor, filter->address, filter->search,
        filter->from, filter->to, filter->before, filter->limit);
}

bool remove_old_audit(struct store *store, const struct tunables *settings, GError **error)
{
    return sql_run(store, error,
                   "DELETE FROM audit WHERE id = ANY (ARRAY(SELECT id" AUDIT_DUE(
                       "$1") " ORDER BY at LIMIT 1000))",
                   "i", settings->retention.audit_s);
}
