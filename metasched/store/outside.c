/* Each change first gives the authority a new stamp, which also locks it. */
#include "metasched/store/outside.h"

#include "metasched/store/identities.h"
#include "metasched/store/sql.h"

#define NAMED_CERTIFICATES " FROM outside_certificates c JOIN issuers i ON i.id = authority_id"

static bool refuse_unknown(const char *name, GError **error)
{
    return fail(error, ERR_NOT_FOUND, _("there is no outside authority \"%.100s\""), name);
}

static bool restamp(struct store *store, const char *name, int64_t *id, GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error,
                                    "INSERT INTO outside_authorities (id) SELECT id FROM issuers"
                                    " WHERE kind = 'authority' AND name = $1"
                                    " ON CONFLICT (id) DO UPDATE SET stamp = DEFAULT RETURNING id",
                                    "s", name);

    *id = json_get_int(row, "id");
    return json_is_null(row) ? refuse_unknown(name, error) : row != NULL;
}

/* One certificate in two authorities would leave open whose rules apply. */
static bool put_certificates(struct store *store, int64_t id, const json_t *certificates,
                             GError **error)
{
    g_autoptr(json_t) taken = sql_row(
        store, error,
        "WITH given AS (SELECT * FROM jsonb_to_recordset($2) AS r(fingerprint text, pem text,"
        "  subject text, issuer text, expires_at bigint, subjects jsonb)),"
        " dropped AS (DELETE FROM outside_certificates WHERE authority_id = $1"
        "  AND fingerprint NOT IN (SELECT fingerprint FROM given)),"
        " put AS (INSERT INTO outside_certificates AS c (fingerprint, authority_id, pem, subject,"
        "  issuer, expires_at, subjects) SELECT fingerprint, $1, pem, subject, issuer,"
        "  to_timestamp(expires_at / 1000), subjects FROM given ON CONFLICT (fingerprint)"
        "  DO UPDATE SET subjects = excluded.subjects WHERE c.authority_id = $1"
        "  RETURNING fingerprint)"
        " SELECT subject FROM given WHERE fingerprint NOT IN (SELECT fingerprint FROM put)",
        "ij", id, certificates);

    if (json_is_object(taken))
        return fail(error, ERR_ALREADY_EXISTS,
                    _("another outside authority has the certificate of %.300s"),
                    json_get_text(taken, "subject"));
    return taken != NULL;
}

static json_t *put_crls(struct store *store, int64_t id, const json_t *crls, GError **error)
{
    return sql_rows(
        store, error,
        "WITH given AS (SELECT * FROM jsonb_to_recordset($2) AS r(fingerprint text, crl text,"
        "  crl_issued_at bigint, crl_expires_at bigint, revoked int, index int)),"
        " put AS (UPDATE outside_certificates c SET crl = g.crl, revoked = g.revoked,"
        "  crl_issued_at = from_ms(g.crl_issued_at), crl_expires_at = from_ms(g.crl_expires_at)"
        "  FROM given g WHERE c.fingerprint = g.fingerprint AND authority_id = $1"
        "  AND (c.crl IS NULL OR c.crl_issued_at <= from_ms(g.crl_issued_at))"
        "  RETURNING g.fingerprint)"
        " SELECT DISTINCT index FROM given WHERE fingerprint NOT IN (SELECT fingerprint FROM put)",
        "ij", id, crls);
}

json_t *outside_authority_change(struct store *store, const struct outside_change *change,
                                 GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    int64_t id;
    g_autoptr(json_t) older =
        transaction &&
                (!change->adds || issuer_add(store, ISSUER_AUTHORITY, change->name, &id, error)) &&
                restamp(store, change->name, &id, error) &&
                (!change->certificates || put_certificates(store, id, change->certificates, error))
            ? put_crls(store, id, change->crls, error)
            : NULL;

    return older && transaction_commit(transaction, error) ? g_steal_pointer(&older) : NULL;
}

json_t *outside_authorities_list(struct store *store, const char *name, GError **error)
{
    g_autoptr(json_t) rows = sql_rows(
        store, error,
        "SELECT name, fingerprint, subject, issuer, subjects, expires_at, crl_issued_at,"
        " crl_expires_at, revoked, CASE WHEN expires_at <= now() THEN 'expired'"
        "  WHEN crl_expires_at IS NULL THEN 'no_crl' WHEN crl_expires_at <= now() THEN 'stale_crl'"
        "  ELSE 'trusted' END AS state" NAMED_CERTIFICATES " WHERE $1::text IS NULL OR name = $1"
        " ORDER BY name COLLATE \"C\", subject COLLATE \"C\", fingerprint",
        "s", name);
    json_t *list = rows ? json_array() : NULL, *authority = NULL, *row;
    size_t index;

    json_array_foreach (rows, index, row) {
        if (!json_equal(json_object_get(row, "name"), json_object_get(authority, "name"))) {
            authority =
                json_pack("{s:O, s:[]}", "name", json_object_get(row, "name"), "certificates");
            json_array_append_new(list, authority);
        }
        json_object_del(row, "name");
        json_array_append(json_object_get(authority, "certificates"), row);
    }
    return list;
}

json_t *outside_certificates(struct store *store, const char *name, GError **error)
{
    g_autoptr(json_t) rows = sql_rows(
        store, error, "SELECT pem, fingerprint" NAMED_CERTIFICATES " WHERE name = $1", "s", name);

    if (rows && json_array_size(rows) == 0)
        refuse_unknown(name, error);
    return json_array_size(rows) > 0 ? g_steal_pointer(&rows) : NULL;
}

char *outside_stamp(struct store *store, GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error,
                                    "SELECT coalesce(string_agg(stamp::text, '' ORDER BY id), '')"
                                    " AS stamp FROM outside_authorities",
                                    "");

    return g_strdup(json_get_text(row, "stamp"));
}

json_t *outside_trust_rows(struct store *store, GError **error)
{
    return sql_rows(store, error, "SELECT name AS authority, pem, crl, subjects" NAMED_CERTIFICATES,
                    "");
}
