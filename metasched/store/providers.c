/* A provider's issuer never changes, since its rules would then speak of other people. */
#include "metasched/store/providers.h"

#include "metasched/store/identities.h"
#include "metasched/store/sql.h"

#define CHANGED(field) " " field " = nullif(coalesce($2::jsonb ->> '" field "', " field "), '')"

bool provider_change(struct store *store, const char *name, const json_t *fields, GError **error)
{
    /* clang-format off */
    return sql_run(store, error,
                   "UPDATE providers SET" CHANGED("title") "," CHANGED("client_id") ","
                   CHANGED("client_secret") "," CHANGED("scopes") "," CHANGED("authorities")
                   " WHERE id = (SELECT id FROM issuers WHERE kind = 'provider' AND name = $1)",
                   "sj", name, fields);
    /* clang-format on */
}

bool provider_add(struct store *store, const json_t *fields, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    const char *name = json_get_text(fields, "name");
    int64_t id;

    return transaction && issuer_add(store, ISSUER_PROVIDER, name, &id, error) &&
           sql_run(store, error,
                   "INSERT INTO providers (id, issuer, client_id) VALUES ($1, $2, $3)", "iss", id,
                   json_get_text(fields, "issuer"), json_get_text(fields, "client_id")) &&
           provider_change(store, name, fields, error) && transaction_commit(transaction, error);
}

json_t *provider_find(struct store *store, const char *name, GError **error)
{
    json_t *row = sql_row(store, error,
                          "SELECT id, name, coalesce(title, name) AS title, issuer, client_id,"
                          " client_secret, scopes, authorities"
                          " FROM providers JOIN issuers USING (id) WHERE name = $1",
                          "s", name);

    if (!json_is_null(row))
        return row;
    error_set(error, ERR_NOT_FOUND, _("there is no provider \"%.100s\""), name);
    return NULL;
}

json_t *providers_list(struct store *store, GError **error)
{
    return sql_rows(store, error,
                    "SELECT name, coalesce(title, name) AS title"
                    " FROM providers JOIN issuers USING (id) ORDER BY name COLLATE \"C\"",
                    "");
}
