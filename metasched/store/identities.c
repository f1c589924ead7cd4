/* Values are compared exactly. A claim that is a list fits a rule for any of its items. */
#include "metasched/store/identities.h"

#include "metasched/store/members.h"
#include "metasched/store/sql.h"

const char *const issuer_kind_names[] = {"provider", "authority", NULL};

#define SHOWN(rules)                                                                               \
    "SELECT r.id::text, m.name AS user,"                                                           \
    " CASE WHEN i.kind = 'provider' THEN i.name END AS provider,"                                  \
    " CASE WHEN i.kind = 'authority' THEN i.name END AS authority, claim, value, r.created_at"     \
    " FROM " rules " r JOIN issuers i ON i.id = issuer_id JOIN members m ON m.id = user_id"

static bool check_found(const json_t *row, enum issuer_kind kind, const char *name, GError **error)
{
    if (json_is_null(row))
        return fail(error, ERR_NOT_FOUND,
                    kind == ISSUER_PROVIDER ? _("there is no provider \"%.100s\"")
                                            : _("there is no outside authority \"%.100s\""),
                    name);
    return row != NULL;
}

bool issuer_add(struct store *store, enum issuer_kind kind, const char *name, int64_t *id,
                GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "INSERT INTO issuers (kind, name) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id",
        "ss", issuer_kind_names[kind], name);

    if (json_is_null(row))
        return fail(error, ERR_ALREADY_EXISTS,
                    kind == ISSUER_PROVIDER ? _("there is already a provider \"%s\"")
                                            : _("there is already an outside authority \"%s\""),
                    name);
    *id = json_get_int(row, "id");
    return row != NULL;
}

bool issuer_remove(struct store *store, enum issuer_kind kind, const char *name, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error, "DELETE FROM issuers WHERE kind = $1 AND name = $2 RETURNING id",
                "ss", issuer_kind_names[kind], name);

    return check_found(row, kind, name, error);
}

json_t *identity_add(struct store *store, const struct identity *identity,
                     const struct member *user, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) issuer =
        transaction && member_lock(store, user->id, error)
            ? sql_row(store, error,
                      "SELECT id FROM issuers WHERE kind = $1 AND name = $2 FOR KEY SHARE", "ss",
                      issuer_kind_names[identity->kind], identity->issuer)
            : NULL;

    if (!check_found(issuer, identity->kind, identity->issuer, error))
        return NULL;
    g_autoptr(json_t) rule =
        sql_row(store, error,
                "WITH member AS (UPDATE members SET revoked = false"
                "  WHERE id = $4 AND removed_at IS NULL RETURNING id),"
                " added AS (INSERT INTO identities (issuer_id, claim, value, user_id)"
                "  SELECT $1, $2, $3, id FROM member ON CONFLICT DO NOTHING RETURNING *)"
                " " SHOWN("added"),
                "issi", json_get_int(issuer, "id"), identity->claim, identity->value, user->id);

    if (json_is_null(rule)) {
        error_set(error, ERR_ALREADY_EXISTS, _("there is already a rule for this identity"));
        error_hint(error, _("\"grid admin identity list\" shows it."));
        return NULL;
    }
    return rule && transaction_commit(transaction, error) ? g_steal_pointer(&rule) : NULL;
}

json_t *identities_list(struct store *store, GError **error)
{
    return sql_rows(store, error, SHOWN("identities") " ORDER BY m.name COLLATE \"C\", r.id", "");
}

bool identity_remove(struct store *store, int64_t id, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error, "DELETE FROM identities WHERE id = $1 RETURNING id", "i", id);

    if (json_is_null(row))
        return fail(error, ERR_NOT_FOUND, _("there is no identity rule %ld"), (long)id);
    return row != NULL;
}

bool identity_holder(struct store *store, enum issuer_kind kind, const char *issuer,
                     const json_t *claims, struct member *user, int64_t *rule, GError **error)
{
    g_autoptr(json_t) rows =
        sql_rows(store, error,
                 "SELECT " MEMBER_COLUMNS ", r.id AS rule, claim FROM jsonb_each($3) c,"
                 " jsonb_array_elements_text('[]'::jsonb || c.value) item, issuers i, identities r,"
                 " members m WHERE i.kind = $1 AND i.name = $2 AND m.id = user_id"
                 " AND (issuer_id, claim, r.value) = (i.id, c.key, item.value)"
                 " ORDER BY claim <> '" SUBJECT_CLAIM "', r.id",
                 "ssj", issuer_kind_names[kind], issuer, claims);
    const json_t *first = json_array_get(rows, 0);

    if (!first)
        return rows && fail(error, ERR_UNAUTHENTICATED, _("no rule makes this identity a user"));
    for (size_t i = 1; i < json_array_size(rows); i++)
        if (!g_str_equal(json_get_text(first, "claim"), SUBJECT_CLAIM) &&
            json_get_int(json_array_get(rows, i), "id") != json_get_int(first, "id"))
            return fail(error, ERR_UNAUTHENTICATED, _("rules make this identity both %s and %s"),
                        json_get_text(first, "name"),
                        json_get_text(json_array_get(rows, i), "name"));
    *user = member_from_row(first);
    *rule = json_get_int(first, "rule");
    return true;
}
