/* The members' rows. Whatever gives or takes a member's certificates holds the member's lock. */
#include "metasched/store/members.h"

#include "metasched/store/allowance.h"
#include "metasched/store/inbox.h"
#include "metasched/store/locks.h"
#include "metasched/store/parts.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

struct member member_from_row(const json_t *row)
{
    struct member member = {json_get_int(row, "id"), row_enum(row, "kind", member_kind_names),
                            json_get_bool(row, "is_operator")};

    g_strlcpy(member.name, json_get_text(row, "name"), sizeof member.name);
    return member;
}

static bool insert_member(struct store *store, struct member *member, const char *description,
                          GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "WITH added AS (INSERT INTO members (kind, name, is_operator, description)"
        "  VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING id, kind),"
        " site AS (INSERT INTO sites (id) SELECT id FROM added WHERE kind = 'site')"
        " SELECT id FROM added",
        "ssbs", member_kind_names[member->kind], member->name, member->is_operator, description);

    if (json_is_null(row)) {
        error_set(error, ERR_ALREADY_EXISTS,
                  member->kind == MEMBER_USER ? _("there is already a user \"%s\"")
                                              : _("there is already a site \"%s\""),
                  member->name);
        error_hint(error, _("\"grid admin %s invite %s\" prints another invitation."),
                   member_kind_names[member->kind], member->name);
    }
    member->id = json_get_int(row, "id");
    return json_is_object(row);
}

static bool affiliate(struct store *store, const struct member *member,
                      const struct member_change *change, GError **error)
{
    return member->kind == MEMBER_SITE ||
           (user_affiliate(store, member->id, &change->affiliation, error) &&
            allowance_set(store, member->id, &change->limits, error));
}

bool member_add(struct store *store, struct member *member, const struct member_change *change,
                GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && insert_member(store, member, change->description, error) &&
           affiliate(store, member, change, error) && transaction_commit(transaction, error);
}

bool member_find(struct store *store, enum member_kind kind, const char *name,
                 struct member *member, GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error,
                                    "SELECT " MEMBER_COLUMNS " FROM members m"
                                    " WHERE kind = $1 AND name = $2 AND removed_at IS NULL",
                                    "ss", member_kind_names[kind], name);

    if (json_is_null(row))
        return fail(error, ERR_NOT_FOUND,
                    kind == MEMBER_USER ? _("there is no user \"%.100s\"")
                                        : _("there is no site \"%.100s\""),
                    name);
    if (row)
        *member = member_from_row(row);
    return row != NULL;
}

bool member_lock(struct store *store, int64_t id, GError **error)
{
    return sql_run(store, error, "SELECT FROM members WHERE id = $1 FOR NO KEY UPDATE", "i", id);
}

static bool check_not_last_operator(struct store *store, const struct member *member,
                                    GError **error)
{
    g_autoptr(json_t) row =
        sql_run(store, error, "SELECT pg_advisory_xact_lock(" LOCK_OPERATORS ")", "")
            ? sql_row(store, error,
                      "SELECT bool_and(id = $1) AS last FROM members"
                      " WHERE is_operator AND NOT revoked",
                      "i", member->id)
            : NULL;

    if (!json_get_bool(row, "last"))
        return row != NULL;
    error_set(error, ERR_WRONG_STATE, _("\"%s\" is the last operator"), member->name);
    error_hint(error, _("Grant the role to another user first."));
    return false;
}

bool member_change(struct store *store, const struct member *member,
                   const struct member_change *change, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    const bool *is_operator = change->is_operator;

    return transaction && affiliate(store, member, change, error) &&
           (!is_operator || *is_operator || check_not_last_operator(store, member, error)) &&
           sql_run(store, error,
                   "UPDATE members SET is_operator = CASE WHEN $2 THEN $3 ELSE is_operator END,"
                   " description = nullif(coalesce($4, description), '') WHERE id = $1",
                   "ibbs", member->id, is_operator != NULL, is_operator && *is_operator,
                   change->description) &&
           transaction_commit(transaction, error);
}

static bool end_credentials(struct store *store, const struct member *member, GError **error)
{
    if (!check_not_last_operator(store, member, error) || !member_lock(store, member->id, error) ||
        !sql_run(store, error,
                 "WITH invitation AS (DELETE FROM invitations WHERE member_id = $1),"
                 " pass AS (DELETE FROM passes WHERE user_id = $1),"
                 " identity AS (DELETE FROM identities WHERE user_id = $1),"
                 " member AS (UPDATE members SET revoked = true, certified_from = now()"
                 "  WHERE id = $1)"
                 " UPDATE certificates SET revoked_at = now()"
                 " WHERE member_id = $1 AND revoked_at IS NULL",
                 "i", member->id))
        return false;
    if (member->kind == MEMBER_USER)
        return true;
    wake_note(store, TOPIC_SITE, member->id);
    /* FOR UPDATE waits for a cycle that is giving the site work. */
    return sql_run(store, error, "SELECT FROM sites WHERE id = $1 FOR UPDATE", "i", member->id) &&
           inbox_add_site(store, member->id, error);
}

bool member_revoke(struct store *store, const struct member *member, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && end_credentials(store, member, error) &&
           transaction_commit(transaction, error);
}

static bool check_idle(struct store *store, const struct member *member, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT (SELECT count(*) FROM attempts WHERE site_id = $1 AND outcome IS NULL) +"
                " (SELECT count(*) FROM elements JOIN jobs ON id = job_id"
                "  WHERE user_id = $1 AND finished_at IS NULL AND element = -1) AS jobs,"
                " (SELECT min(id)::text FROM reservations WHERE user_id = $1 AND NOT is_over)"
                "  AS reservation",
                "i", member->id);
    const long jobs = json_get_int(row, "jobs");

    if (jobs == 0 && json_get_text(row, "reservation")) {
        error_set(error, ERR_WRONG_STATE, _("\"%s\" still has reservation %s"), member->name,
                  json_get_text(row, "reservation"));
        error_hint(error,
                   _("Delete it first with \"grid unreserve\", or revoke the user instead."));
        return false;
    }
    if (jobs == 0)
        return row != NULL;
    error_set(error, ERR_WRONG_STATE,
              ngettext("\"%s\" still has %ld unfinished job",
                       "\"%s\" still has %ld unfinished jobs", jobs),
              member->name, jobs);
    error_hint(error, member->kind == MEMBER_USER
                          ? _("Cancel them first, or revoke the user instead.")
                          : _("Drain the site and wait for them. If it is gone for good, an "
                              "operator can abandon it."));
    return false;
}

bool site_check_unbooked(struct store *store, const struct member *site, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT min(reservation_id)::text AS id FROM parts WHERE site_id = $1"
                " AND NOT released AND answer <> 'lost' AND enforced_by = 'site'",
                "i", site->id);

    if (!json_get_text(row, "id"))
        return row != NULL;
    error_set(error, ERR_WRONG_STATE, _("\"%s\" still holds a part of reservation %s"), site->name,
              json_get_text(row, "id"));
    error_hint(error, _("Have its admin run \"grid-gateway leave\", or delete the reservation. If "
                        "the site is gone for good, an operator can abandon it."));
    return false;
}

bool member_remove(struct store *store, const struct member *member, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && end_credentials(store, member, error) &&
           check_idle(store, member, error) &&
           (member->kind == MEMBER_SITE ? parts_give_up(store, member->id, _("it has left"), error)
                                        : inbox_add_charter(store, error)) &&
           sql_run(store, error,
                   "WITH node AS (DELETE FROM nodes WHERE site_id = $1)"
                   " UPDATE members SET removed_at = now() WHERE id = $1",
                   "i", member->id) &&
           transaction_commit(transaction, error);
}

json_t *users_list(struct store *store, const char *name, GError **error)
{
    return sql_rows(
        store, error,
        "SELECT name, CASE WHEN is_operator THEN 'operator' ELSE 'user' END AS role,"
        " CASE WHEN EXISTS (SELECT FROM certificates WHERE member_id = m.id"
        "   AND revoked_at IS NULL AND expires_at > now())"
        "  OR EXISTS (SELECT FROM identities WHERE user_id = m.id) THEN 'active'"
        "  WHEN EXISTS (SELECT FROM invitations WHERE member_id = m.id"
        "   AND key_hash IS NULL AND expires_at > now()) THEN 'invited'"
        "  WHEN revoked THEN 'revoked' ELSE 'expired' END AS state,"
        " description, (SELECT name FROM accounts WHERE id = m.account_id) AS account, shares,"
        " (SELECT coalesce(json_agg(q.name ORDER BY q.name), '[]') FROM grants g JOIN queues q"
        "  ON q.id = target_id WHERE user_id = m.id AND g.kind = 'queue') AS queues,"
        " (SELECT coalesce(json_agg(a.name ORDER BY a.name), '[]') FROM grants g JOIN accounts a"
        "  ON a.id = target_id WHERE user_id = m.id AND g.kind = 'account') AS accounts,"
        " CASE may_reserve WHEN true THEN 'yes' WHEN false THEN 'no' ELSE 'default' END AS reserve,"
        " max_waiting_jobs, max_storage_mib, max_connections, max_request_rate,"
        " (SELECT name FROM members WHERE id = m.home_site_id) AS home_site,"
        " max_reserved_cpu_hours, created_at FROM members m"
        " WHERE kind = 'user' AND removed_at IS NULL AND ($1::text IS NULL OR name = $1)"
        " ORDER BY name COLLATE \"C\"",
        "s", name);
}
