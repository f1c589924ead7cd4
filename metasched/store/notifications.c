/* The pause before a target's next mail doubles with each that it has had lately, so a long batch
 * brings a few an hour. A webhook is called once a second, or sooner if a call would be full. */
#include "metasched/store/notifications.h"

#include "metasched/store/locks.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

enum { TARGETS_PER_ROUND = 50, EVENTS_PER_MAIL = 100000 };

#define OF_TARGET(row) " WHERE (user_id, target) = (" row ".user_id, " row ".target)"

/* What an event is counted as. */
#define LABEL                                                                                      \
    "CASE event->>'type' WHEN 'job.ended' THEN event->'job'->>'state' ELSE event->>'type' END"

#define MAY_MAIL(user, most)                                                                       \
    "(SELECT count(*) < " most " FROM (SELECT FROM notifications WHERE user_id = " user            \
    " AND kind = 'mail' AND created_at > now() - interval '1h'"                                    \
    " AND (tries > 0 OR state = 'pending') LIMIT " most ") mails)"

bool notifications_due(struct store *store, bool *due, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT (SELECT true FROM notices ORDER BY user_id LIMIT 1) OR EXISTS (SELECT"
                " FROM notifications WHERE state = 'pending' AND next_at <= now()) AS due",
                "");

    *due = json_get_bool(row, "due");
    return row != NULL;
}

/* It skips from target to target along the index, however many notices each has. */
static json_t *find_ripe(struct store *store, const struct notify_settings *settings,
                         GError **error)
{
    /* clang-format off */
    return sql_rows(
        store, error,
        "WITH RECURSIVE line AS ((SELECT user_id, target, kind FROM notices ORDER BY 1, 2 LIMIT 1)"
        "  UNION ALL SELECT next.* FROM line, LATERAL (SELECT user_id, target, kind FROM notices"
        "   WHERE (user_id, target) > (line.user_id, line.target) ORDER BY 1, 2 LIMIT 1) next)"
        " SELECT line.* FROM line, LATERAL (SELECT count(*), max(created_at) AS latest"
        "  FROM (SELECT created_at FROM notifications" OF_TARGET("line") " AND NOT is_test"
        "   AND created_at > now() - greatest($1::bigint, 7200) * interval '1s'"
        "   ORDER BY created_at DESC LIMIT 6) few) lately"
        " WHERE NOT EXISTS (SELECT FROM notifications" OF_TARGET("line")
        "  AND state = 'pending' AND NOT is_test OFFSET 0)"
        " AND CASE WHEN count = 0 THEN true"
        "  WHEN kind = 'mail' THEN latest + $1 * 2 ^ (count - 1) * interval '1s' <= now()"
        "  ELSE latest + interval '1s' <= now()"
        "   OR EXISTS (SELECT FROM notices" OF_TARGET("line") " OFFSET $2::int - 1) END LIMIT $3",
        "inn", settings->mail_interval_s, NOTIFICATION_MAX_EVENTS, TARGETS_PER_ROUND);
    /* clang-format on */
}

/* If a mail cannot spell out all, it prefers what has gone wrong. */
static bool gather(struct store *store, const json_t *ripe, GError **error)
{
    const bool is_mail = row_enum(ripe, "kind", channel_names) == CHANNEL_MAIL;
    g_autofree char *excess = g_strdup_printf(_("a user can have at most %d mails sent in an hour"),
                                              MAILS_PER_USER_AND_HOUR);

    /* clang-format off */
    return sql_run(
        store, error,
        "WITH taken AS (DELETE FROM notices WHERE (user_id, target) = ($1, $2) AND id <= ("
        "   SELECT max(id) FROM (SELECT id FROM notices WHERE (user_id, target) = ($1, $2)"
        "   ORDER BY id LIMIT $4) oldest)"
        "  RETURNING id, at, event, " LABEL " AS label),"
        " spelt AS (SELECT * FROM taken ORDER BY label IN ('completed', 'job.started'), id LIMIT $5)"
        " INSERT INTO notifications (user_id, target, kind, events, counts, since, state, error,"
        "  finished_at) SELECT $1, $2, $3, (SELECT jsonb_agg(event ORDER BY id) FROM spelt),"
        " counts, since, CASE WHEN may THEN 'pending' ELSE 'failed' END,"
        " CASE WHEN NOT may THEN $7 END, CASE WHEN NOT may THEN now() END"
        " FROM (SELECT jsonb_object_agg(label, count) AS counts, min(at) AS since"
        "  FROM (SELECT label, count(*), min(at) AS at FROM taken GROUP BY 1) labels) sums,"
        " (SELECT $3 <> 'mail' OR " MAY_MAIL("$1", "$6") " AS may) allowance"
        " WHERE counts IS NOT NULL",
        "issnnns", json_get_int(ripe, "user_id"), json_get_text(ripe, "target"),
        json_get_text(ripe, "kind"), is_mail ? EVENTS_PER_MAIL : NOTIFICATION_MAX_EVENTS,
        NOTIFICATION_MAX_EVENTS, MAILS_PER_USER_AND_HOUR, excess);
    /* clang-format on */
}

bool notifications_gather(struct store *store, const struct notify_settings *settings, bool *made,
                          GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) turn =
        transaction
            ? sql_row(store, error, "SELECT pg_try_advisory_xact_lock(" LOCK_OUTBOX ") AS ours", "")
            : NULL;

    if (!json_get_bool(turn, "ours"))
        return turn != NULL;
    g_autoptr(json_t) ripe = find_ripe(store, settings, error);

    for (size_t i = 0; i < json_array_size(ripe); i++)
        if (!gather(store, json_array_get(ripe, i), error))
            return false;
    *made = json_array_size(ripe) > 0;
    return ripe && transaction_commit(transaction, error);
}

/* First tries go before repeats, so receivers that are known to fail cannot crowd out the rest. */
json_t *notifications_claim(struct store *store, enum channel channel, int most,
                            const json_t *sated, GError **error)
{
    return sql_rows(
        store, error,
        "UPDATE notifications n SET tries = tries + 1, next_at = now() + $3 * interval '1s'"
        " FROM members m WHERE m.id = user_id AND number = ANY (ARRAY(SELECT number"
        "  FROM notifications WHERE state = 'pending' AND kind = $1 AND next_at <= now()"
        "  AND NOT $4::jsonb ? (SELECT name FROM members WHERE id = user_id)"
        "  ORDER BY tries > 0, next_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED))"
        " RETURNING number, tries, n.id, m.name AS user, target AS to, events, counts,"
        " n.created_at, revoked OR removed_at IS NOT NULL AS barred,"
        " (SELECT secret FROM destinations" OF_TARGET("n") ") AS secret",
        "snnj", channel_names[channel], most, NOTIFICATION_LEASE_S, sated);
}

/* Each try at a receiver that stalls takes its whole time limit, so with a try for each hundred of
 * these, they could gather faster than they go. They are counted with the one that they waited for.
 */
static bool give_up_overdue(struct store *store, const struct notify_settings *settings,
                            int64_t number, GError **error)
{
    /* clang-format off */
    return sql_run(
        store, error,
        "WITH failed AS (SELECT user_id, target FROM notifications WHERE number = $1),"
        " taken AS (DELETE FROM notices USING failed"
        "  WHERE (notices.user_id, notices.target) = (failed.user_id, failed.target)"
        "  AND at + $2::bigint * interval '1s' <= now() RETURNING " LABEL " AS label)"
        " UPDATE notifications SET counts = (SELECT jsonb_object_agg(label, count)"
        "  FROM (SELECT label, sum(count) AS count FROM (SELECT label, 1 AS count FROM taken"
        "   UNION ALL SELECT key, value::bigint FROM jsonb_each(counts)) every GROUP BY 1) sums)"
        " WHERE number = $1",
        "ii", number, settings->give_up_after_s);
    /* clang-format on */
}

/* A failure counts only if no other process has taken over meanwhile. The last try is made when
 * the time is up. */
bool notification_settle(struct store *store, const struct notify_settings *settings,
                         const json_t *claimed, enum delivery delivery, const char *cause,
                         bool *given_up, GError **error)
{
    const int64_t number = json_get_int(claimed, "number"), tries = json_get_int(claimed, "tries");

    if (delivery == DELIVERY_INTERRUPTED)
        return sql_run(store, error,
                       "UPDATE notifications SET next_at = now() WHERE (number, tries) = ($1, $2)",
                       "ii", number, tries);
    g_autoptr(json_t) row =
        sql_row(store, error,
                "UPDATE notifications SET (state, finished_at, events) = (SELECT"
                "  CASE WHEN $3 THEN 'sent' WHEN ends THEN 'failed' ELSE 'pending' END,"
                "  CASE WHEN ends THEN now() END,"
                "  CASE WHEN ends THEN jsonb_build_array(events->0) ELSE events END"
                "  FROM (SELECT $4 OR is_test"
                "   OR since + $7::bigint * interval '1s' <= now() AS ends) fate),"
                " error = $5, next_at = least(since + $7 * interval '1s', now() + interval '1s'"
                "  * least($6::bigint * 2 ^ least(tries - 1, 20), greatest($6, 3600)))"
                " WHERE number = $1 AND ($3 OR tries = $2 AND state = 'pending')"
                " RETURNING state = 'failed' AS given_up, is_test",
                "iibbsii", number, tries, delivery == DELIVERY_SENT, delivery != DELIVERY_LATER,
                cause, settings->retry_pause_s, settings->give_up_after_s);

    if (json_get_bool(row, "is_test"))
        wake_note(store, TOPIC_NOTIFICATION, number);
    *given_up = json_get_bool(row, "given_up");
    if (*given_up && delivery == DELIVERY_LATER && !json_get_bool(row, "is_test"))
        return give_up_overdue(store, settings, number, error);
    return row != NULL;
}

bool notification_add_test(struct store *store, const struct member *user,
                           const json_t *destination, int64_t *number, GError **error)
{
    /* clang-format off */
    g_autoptr(json_t) row = sql_row(
        store, error,
        "INSERT INTO notifications AS n (user_id, kind, target, is_test, events, counts, since)"
        " SELECT $1, $2, $3, true, jsonb_build_array(jsonb_build_object('type', 'test',"
        "  'at', time_text(now()))), '{\"test\": 1}', now()"
        " WHERE $2 <> 'mail' OR " MAY_MAIL("$1", "$4")
        " ON CONFLICT (user_id, target, is_test) WHERE state = 'pending'"
        " DO UPDATE SET since = n.since RETURNING number",
        "issn", user->id, json_get_text(destination, "kind"), json_get_text(destination, "to"),
        MAILS_PER_USER_AND_HOUR);
    /* clang-format on */

    if (json_is_null(row))
        error_set(error, ERR_OVER_LIMIT, _("a user can have at most %d mails sent in an hour"),
                  MAILS_PER_USER_AND_HOUR);
    *number = json_get_int(row, "number");
    return json_is_object(row);
}

#define LISTED(whose)                                                                              \
    "SELECT number, id, user_id, (SELECT name FROM members WHERE id = user_id) AS user, kind,"     \
    " target AS to, state, tries, error AS failure, created_at, finished_at,"                      \
    " CASE WHEN state = 'pending' THEN next_at END AS next_try_at,"                                \
    " jsonb_build_array(events->0) AS events, counts FROM notifications WHERE " whose              \
    " AND ($2::text IS NULL OR state = $2) AND number < $3 ORDER BY number DESC LIMIT $4"

json_t *notifications_list(struct store *store, const struct notification_filter *filter,
                           GError **error)
{
    return sql_rows(store, error, filter->user ? LISTED("user_id = $1") : LISTED("$1::int = 0"),
                    "isin", filter->user, filter->state, filter->below, filter->limit);
}

json_t *notifications_mail_trouble(struct store *store, GError **error)
{
    return sql_row(store, error,
                   "SELECT error FROM notifications n WHERE state = 'pending' AND kind = 'mail'"
                   " AND tries >= 3 AND error IS NOT NULL AND NOT EXISTS (SELECT FROM notifications"
                   "  WHERE state = 'sent' AND kind = 'mail' AND finished_at > n.created_at)"
                   " LIMIT 1",
                   "");
}

bool notifications_tidy(struct store *store, GError **error)
{
    return sql_run(
        store, error,
        "WITH orphans AS (DELETE FROM destinations d"
        "  WHERE (SELECT removed_at FROM members WHERE id = d.user_id) IS NOT NULL)"
        " DELETE FROM notifications WHERE number = ANY (ARRAY(SELECT number"
        "  FROM (VALUES ('sent', interval '7d'), ('failed', '30d')) kept(ending, span),"
        "  LATERAL (SELECT number FROM notifications WHERE state = ending"
        "   AND kind IN ('mail', 'webhook') AND finished_at < now() - span LIMIT 50000) old))",
        "");
}
