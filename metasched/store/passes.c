/* A pass that has ended is deleted, and takes along those that it made. One that has expired stays
 * until its user makes another, so their number is bounded. */
#include "metasched/store/passes.h"

#include "metasched/store/members.h"
#include "metasched/store/sql.h"

const char *const scope_names[] = {"read", "submit", "monitor", "admin", NULL};
static const char *const kind_names[] = {"link", "session", "token", NULL};

#define SHOWN "name, scope, created_at, expires_at, used_at"
#define FOUND                                                                                      \
    MEMBER_COLUMNS ", p.id AS pass, scope, to_ms(expires_at) AS expires_at,"                       \
                   " expires_at <= now() AS expired, certificate IS NOT NULL AS certified"

bool scope_is_for_operators(enum scope scope)
{
    return scope == SCOPE_MONITOR || scope == SCOPE_ADMIN;
}

static bool make_room(struct store *store, const struct new_pass *pass, GError **error)
{
    return sql_run(store, error,
                   "DELETE FROM passes WHERE user_id = $1 AND (expires_at <= now() OR id IN"
                   " (SELECT id FROM passes WHERE user_id = $1 AND kind = $2 AND kind <> 'token'"
                   "  AND expires_at > now() ORDER BY id DESC OFFSET $3))",
                   "isn", pass->user->id, kind_names[pass->kind], PASSES_MAX - 1);
}

static bool check_addable(struct store *store, const struct new_pass *pass, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT count(*) AS others, bool_or(name = $3) AS taken,"
                " (SELECT revoked FROM members WHERE id = $1)"
                "  OR $4::bigint <> 0 AND NOT EXISTS (SELECT FROM passes WHERE id = $4)"
                "  OR $5::bigint <> 0 AND NOT EXISTS (SELECT FROM identities WHERE id = $5)"
                "  AS revoked FROM passes WHERE user_id = $1 AND kind = $2",
                "issii", pass->user->id, kind_names[pass->kind], pass->name, pass->ancestry.pass,
                pass->ancestry.identity);

    if (json_get_bool(row, "revoked"))
        return fail(error, ERR_UNAUTHENTICATED, _("your sign-in has just been revoked"));
    if (json_get_bool(row, "taken"))
        return fail(error, ERR_ALREADY_EXISTS, _("you already have a token \"%s\""), pass->name);
    if (json_get_int(row, "others") < PASSES_MAX)
        return row != NULL;
    error_set(error, ERR_OVER_LIMIT, _("a user may have at most %d tokens"), PASSES_MAX);
    error_hint(error, _("Remove one with \"grid token remove NAME\"."));
    return false;
}

/* The member's lock keeps it from slipping past a revocation. */
json_t *pass_add(struct store *store, const struct new_pass *pass, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    if (!transaction || !member_lock(store, pass->user->id, error) ||
        !make_room(store, pass, error) || !check_addable(store, pass, error))
        return NULL;
    g_autoptr(json_t) row = sql_row(
        store, error,
        "INSERT INTO passes (kind, user_id, secret_hash, name, scope, parent_id, identity_id,"
        " certificate, ends_by, expires_at) VALUES ($1, $2, $3, $4, $5, nullif($6::bigint, 0),"
        " nullif($7::bigint, 0), coalesce($10, (SELECT certificate FROM passes WHERE id = $6)),"
        " from_ms($8),"
        " least(now() + $9::bigint * interval '1s', from_ms($8))) RETURNING " SHOWN,
        "sisssiiiis", kind_names[pass->kind], pass->user->id, pass->secret_hash, pass->name,
        scope_names[pass->scope], pass->ancestry.pass, pass->ancestry.identity,
        pass->ancestry.ends_by, pass->lifetime_s, pass->ancestry.certificate);

    return row && transaction_commit(transaction, error) ? g_steal_pointer(&row) : NULL;
}

static bool read_pass(const json_t *row, struct pass *pass)
{
    *pass = (struct pass){PASS_UNKNOWN};
    if (json_is_object(row))
        *pass = (struct pass){json_get_bool(row, "expired") ? PASS_EXPIRED : PASS_GOOD,
                              json_get_int(row, "pass"),
                              member_from_row(row),
                              row_enum(row, "scope", scope_names),
                              json_get_int(row, "expires_at"),
                              json_get_bool(row, "certified")};
    return row != NULL;
}

/* No request fails or waits for this: not for a lock, a replica or a full disk. */
static void note_use(struct store *store, int64_t id)
{
    sql_run(store, NULL,
            "UPDATE passes SET used_at = now()"
            " WHERE id = (SELECT id FROM passes WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED)"
            " RETURNING set_config('synchronous_commit', 'off', true)",
            "i", id);
}

bool pass_find(struct store *store, enum pass_kind kind, const char *secret_hash, struct pass *pass,
               GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT " FOUND ", used_at > now() - interval '1 minute' AS noted"
                " FROM passes p JOIN members m ON m.id = user_id"
                " WHERE secret_hash = $1 AND p.kind = $2",
                "ss", secret_hash, kind_names[kind]);

    if (!read_pass(row, pass))
        return false;
    if (kind == PASS_TOKEN && pass->standing == PASS_GOOD && !json_get_bool(row, "noted"))
        note_use(store, pass->id);
    return true;
}

char *pass_certificate(struct store *store, int64_t id, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error, "SELECT coalesce((SELECT certificate FROM passes WHERE id = $1), '') AS pem",
        "i", id);

    return g_strdup(json_get_text(row, "pem"));
}

bool link_redeem(struct store *store, const char *link_hash, const char *session_hash,
                 int64_t lifetime_s, struct pass *session, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "WITH redeemed AS (UPDATE passes p SET kind = 'session', secret_hash = $2,"
                "  expires_at = least(now() + $3::bigint * interval '1s', ends_by) FROM members m"
                "  WHERE m.id = user_id AND secret_hash = $1 AND p.kind = 'link'"
                "  AND expires_at > now() RETURNING " FOUND "),"
                " oldest AS (DELETE FROM passes WHERE id IN (SELECT id FROM passes"
                "  WHERE user_id = (SELECT id FROM redeemed) AND kind = 'session'"
                "  ORDER BY id DESC OFFSET $4)) SELECT * FROM redeemed",
                "ssin", link_hash, session_hash, lifetime_s, PASSES_MAX - 1);

    return json_is_null(row) ? pass_find(store, PASS_LINK, link_hash, session, error)
                             : read_pass(row, session);
}

bool pass_remove(struct store *store, int64_t id, GError **error)
{
    return sql_run(store, error, "DELETE FROM passes WHERE id = $1", "i", id);
}

bool sessions_remove(struct store *store, const struct member *user, GError **error)
{
    return sql_run(store, error, "DELETE FROM passes WHERE user_id = $1 AND kind <> 'token'", "i",
                   user->id);
}

bool token_remove(struct store *store, const struct member *user, const char *name, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error, "DELETE FROM passes WHERE user_id = $1 AND name = $2 RETURNING id",
                "is", user->id, name);

    if (json_is_null(row))
        return fail(error, ERR_NOT_FOUND, _("%s has no token \"%.100s\""), user->name, name);
    return row != NULL;
}

json_t *tokens_list(struct store *store, const struct member *user, GError **error)
{
    return sql_rows(store, error,
                    "SELECT " SHOWN ","
                    " CASE WHEN expires_at > now() THEN 'active' ELSE 'expired' END AS state"
                    " FROM passes WHERE user_id = $1 AND kind = 'token'"
                    " ORDER BY name COLLATE \"C\"",
                    "i", user->id);
}
