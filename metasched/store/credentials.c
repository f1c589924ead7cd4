/* Each change holds the member's lock, so that no certificate slips past a revocation. */
#include "metasched/store/credentials.h"

#include "metasched/store/inbox.h"
#include "metasched/store/members.h"
#include "metasched/store/sql.h"

bool invitation_add(struct store *store, const struct member *member, const char *secret_hash,
                    int64_t expires_at, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && member_lock(store, member->id, error) &&
           sql_run(store, error,
                   "WITH unused AS (DELETE FROM invitations"
                   "  WHERE member_id = $1 AND (key_hash IS NULL OR expires_at < now()))"
                   " INSERT INTO invitations (member_id, secret_hash, expires_at)"
                   " SELECT id, $2, from_ms($3) FROM members WHERE id = $1 AND removed_at IS NULL",
                   "isi", member->id, secret_hash, expires_at) &&
           transaction_commit(transaction, error);
}

static void refuse_invitation(const char *why, GError **error)
{
    error_set(error, ERR_INVITATION_REFUSED, "%s", why);
    error_hint(error, _("Ask an operator for a new one."));
}

static json_t *read_invitation(struct store *store, const char *secret_hash, GError **error)
{
    g_autoptr(json_t) row =
        sql_row(store, error,
                "SELECT " MEMBER_COLUMNS ", expires_at < now() AS expired, key_hash, certificate"
                " FROM invitations JOIN members m ON m.id = member_id WHERE secret_hash = $1",
                "s", secret_hash);

    if (json_is_null(row))
        refuse_invitation(_("the invitation is unknown, replaced or revoked"), error);
    else if (json_get_bool(row, "expired"))
        refuse_invitation(_("the invitation has expired"), error);
    else
        return g_steal_pointer(&row);
    return NULL;
}

bool invitation_holder(struct store *store, const char *secret_hash, struct member *member,
                       GError **error)
{
    g_autoptr(json_t) row = read_invitation(store, secret_hash, error);

    if (row)
        *member = member_from_row(row);
    return row != NULL;
}

static bool record(struct store *store, const struct member *member, const struct issued *issued,
                   GError **error)
{
    return sql_run(store, error,
                   "INSERT INTO certificates (member_id, fingerprint, expires_at, authority)"
                   " VALUES ($1, $2, from_ms($3), $4)",
                   "isii", member->id, issued->fingerprint, issued->expires_at, issued->authority);
}

/* A site has one gateway. A new one may bring a new journal if nothing could be lost by it. */
static bool replace_gateway(struct store *store, int64_t site, const char *secret_hash,
                            GError **error)
{
    return sql_run(store, error,
                   "WITH member AS (UPDATE members SET certified_from = now() WHERE id = $1),"
                   " certificate AS (UPDATE certificates SET revoked_at = now()"
                   "  WHERE member_id = $1 AND revoked_at IS NULL),"
                   " invitation AS (DELETE FROM invitations"
                   "  WHERE member_id = $1 AND secret_hash <> $2)"
                   " UPDATE sites SET session = session + 1, report_number = 0,"
                   " journal = CASE WHEN EXISTS (SELECT FROM attempts"
                   "  WHERE site_id = $1 AND outcome IS NULL) THEN journal END WHERE id = $1",
                   "is", site, secret_hash) &&
           inbox_add_site(store, site, error);
}

char *invitation_redeem(struct store *store, const struct member *member, const char *secret_hash,
                        const char *key_hash, const struct issued *issued, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) row = transaction && member_lock(store, member->id, error)
                                ? read_invitation(store, secret_hash, error)
                                : NULL;
    const char *spent_on = json_get_text(row, "key_hash");

    if (spent_on && g_str_equal(spent_on, key_hash))
        return g_strdup(json_get_text(row, "certificate"));
    if (spent_on)
        refuse_invitation(_("the invitation has been used"), error);
    if (!row || spent_on ||
        (member->kind == MEMBER_SITE && !replace_gateway(store, member->id, secret_hash, error)) ||
        !sql_run(store, error,
                 "WITH member AS (UPDATE members SET revoked = false WHERE id = $1)"
                 " UPDATE invitations SET key_hash = $3, certificate = $4 WHERE secret_hash = $2",
                 "isss", member->id, secret_hash, key_hash, issued->pem) ||
        !record(store, member, issued, error) || !transaction_commit(transaction, error))
        return NULL;
    return g_strdup(issued->pem);
}

bool certificate_holder(struct store *store, const char *fingerprint, struct member *member,
                        GError **error)
{
    g_autoptr(json_t) row = sql_row(store, error,
                                    "SELECT " MEMBER_COLUMNS " FROM certificates"
                                    " JOIN members m ON m.id = member_id"
                                    " WHERE fingerprint = $1 AND revoked_at IS NULL",
                                    "s", fingerprint);

    if (json_is_null(row)) {
        error_set(error, ERR_UNAUTHENTICATED, _("the certificate has been revoked"));
        error_hint(error, _("Ask an operator for a new invitation."));
    } else if (row) {
        *member = member_from_row(row);
    }
    return json_is_object(row);
}

/* Its jobs must be compared like any others. An operator decides whether it gets more, and one
 * that was removed after that stays out with all of its certificates. */
static bool revive_site(struct store *store, const struct presented *presented, GError **error)
{
    const struct member *subject = &presented->subject;

    return sql_run(store, error,
                   "WITH added AS (INSERT INTO members (kind, name, certified_from)"
                   "  SELECT 'site', $2, '-infinity'"
                   "  WHERE NOT EXISTS (SELECT FROM members WHERE kind = 'site' AND name = $2"
                   "   AND (id = $1 OR certified_from > from_ms($3)))"
                   "  ON CONFLICT DO NOTHING RETURNING id)"
                   " INSERT INTO sites (id, drained, comparison) SELECT id, true, 'excused'"
                   " FROM added",
                   "isi", subject->id, subject->name, presented->issued_at);
}

bool certificate_recover(struct store *store, const struct presented *presented, GError **error)
{
    const struct member *subject = &presented->subject;
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) forgotten =
        transaction ? sql_row(store, error,
                              "SELECT FROM recoveries WHERE from_ms($2) BETWEEN"
                              " since - interval '1 minute' AND began_at AND NOT EXISTS"
                              " (SELECT FROM certificates WHERE fingerprint = $1)",
                              "si", presented->fingerprint, presented->issued_at)
                    : NULL;

    if (!json_is_object(forgotten))
        return forgotten != NULL;
    /* A member that was made in this transaction is the revived site. One that was revoked before
     * this certificate was issued has been invited again. */
    return (subject->kind == MEMBER_USER || revive_site(store, presented, error)) &&
           sql_run(
               store, error,
               "WITH holder AS (UPDATE members SET revoked = false"
               "  WHERE (id = $1 OR created_at = now()) AND kind = $2 AND name = $3"
               "  AND removed_at IS NULL"
               "  AND certified_from < from_ms($5::bigint + 1000) RETURNING id)"
               " INSERT INTO certificates (member_id, fingerprint, issued_at, expires_at,"
               "  authority) SELECT id, $4, from_ms($5), from_ms($6),"
               "  (SELECT max(number) FROM authorities a WHERE a.created_at < from_ms($5 + 1000))"
               " FROM holder ON CONFLICT DO NOTHING",
               "isssii", subject->id, member_kind_names[subject->kind], subject->name,
               presented->fingerprint, presented->issued_at, presented->expires_at) &&
           transaction_commit(transaction, error);
}

bool certificate_renew(struct store *store, const struct member *member, const char *fingerprint,
                       const struct issued *issued, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    struct member holder;

    return transaction && member_lock(store, member->id, error) &&
           certificate_holder(store, fingerprint, &holder, error) &&
           sql_run(store, error, "UPDATE certificates SET renewed = true WHERE fingerprint = $1",
                   "s", fingerprint) &&
           record(store, member, issued, error) && transaction_commit(transaction, error);
}
