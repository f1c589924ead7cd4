/* Each change raises the federation's revision, which the API processes watch. */
#include "metasched/store/federation.h"

#include "metasched/store/recovery.h"
#include "metasched/store/schema.h"
#include "metasched/store/sql.h"

static bool add_authority(struct store *store, int64_t number,
                          const struct new_authority *authority, GError **error)
{
    return sql_run(store, error,
                   "INSERT INTO authorities (number, key, certificate, endorsement)"
                   " VALUES ($1, $2, $3, $4)",
                   "isss", number, authority->key, authority->certificate, authority->endorsement);
}

bool federation_create(struct store *store, char *const *urls,
                       const struct new_authority *authority, const char *operator_name,
                       GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) list = json_from_strings(urls);

    return transaction && schema_create(store, schema_latest(), error) &&
           sql_run(store, error, "INSERT INTO federation (urls) VALUES ($1)", "j", list) &&
           add_authority(store, 1, authority, error) &&
           sql_run(store, error,
                   "INSERT INTO members (kind, name, is_operator) VALUES ('user', $1, true)", "s",
                   operator_name) &&
           transaction_commit(transaction, error);
}

json_t *federation_open(struct store *store, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) row =
        transaction && schema_upgrade(store, error)
            ? sql_row(store, error,
                      "SELECT revision, urls, (SELECT json_agg(a ORDER BY number DESC) FROM ("
                      "  SELECT number, key, certificate, endorsement,"
                      "  retired_at IS NOT NULL AS retired FROM authorities) a) AS authorities"
                      " FROM federation",
                      "")
            : NULL;

    return row && transaction_commit(transaction, error) && lineage_check(store, error)
               ? g_steal_pointer(&row)
               : NULL;
}

bool federation_set_urls(struct store *store, char *const *urls, GError **error)
{
    g_autoptr(json_t) list = json_from_strings(urls);

    return sql_run(store, error,
                   "UPDATE federation SET urls = $1, revision = revision + 1 WHERE urls <> $1", "j",
                   list);
}

static struct transaction *begin_revision(struct store *store, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);

    return transaction && sql_run(store, error, "UPDATE federation SET revision = revision + 1", "")
               ? g_steal_pointer(&transaction)
               : NULL;
}

bool authority_replace(struct store *store, int64_t last, const struct new_authority *authority,
                       GError **error)
{
    owned(transaction) transaction = begin_revision(store, error);
    g_autoptr(json_t) erased =
        transaction ? sql_row(store, error,
                              "UPDATE authorities SET key = NULL"
                              " WHERE number = $1 AND key IS NOT NULL RETURNING number",
                              "i", last)
                    : NULL;

    if (json_is_null(erased))
        return fail(error, ERR_WRONG_STATE, _("someone else has just replaced the authority"));
    return erased && add_authority(store, last + 1, authority, error) &&
           transaction_commit(transaction, error);
}

json_t *authorities_list(struct store *store, GError **error)
{
    return sql_rows(
        store, error,
        "SELECT number, created_at, CASE WHEN key IS NOT NULL THEN 'current'"
        "  WHEN retired_at IS NULL THEN 'replaced' ELSE 'retired' END AS state,"
        " (SELECT coalesce(json_agg(DISTINCT kind || ' ' || name), '[]')"
        "  FROM certificates JOIN members m ON m.id = member_id WHERE authority = number"
        "  AND NOT renewed AND revoked_at IS NULL AND expires_at > now()) AS holders"
        " FROM authorities ORDER BY number",
        "");
}

bool authorities_retire(struct store *store, GError **error)
{
    owned(transaction) transaction = begin_revision(store, error);

    return transaction &&
           sql_run(store, error,
                   "WITH retired AS (UPDATE authorities SET retired_at = now()"
                   "  WHERE key IS NULL AND retired_at IS NULL RETURNING number)"
                   " UPDATE certificates SET revoked_at = now()"
                   " WHERE authority IN (SELECT number FROM retired) AND revoked_at IS NULL",
                   "") &&
           transaction_commit(transaction, error);
}
