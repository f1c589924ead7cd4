/* Migrations. They run in one transaction under one lock, so processes may start together. */
#include "metasched/store/schema.h"

#include "metasched/store/locks.h"
#include "metasched/store/sql.h"

/* Made from migrations/ by the build. */
extern const char *const migration_scripts[];

void federation_clear(struct federation *federation)
{
    g_clear_pointer(&federation->url, g_free);
    g_clear_pointer(&federation->authority, g_free);
}

/* 0 for a database without the schema. */
static bool read_version(struct store *store, int *version, GError **error)
{
    const int known = (int)g_strv_length((char **)migration_scripts);
    g_autoptr(json_t) table = sql_row(
        store, error,
        "SELECT FROM pg_tables WHERE schemaname = 'gridspan' AND tablename = 'migrations'", "");
    g_autoptr(json_t) row =
        json_is_object(table)
            ? sql_row(store, error, "SELECT max(version) AS version FROM migrations", "")
            : json_incref(table);

    *version = (int)json_get_int(row, "version");
    if (*version <= known)
        return row != NULL;
    error_set(error, ERR_WRONG_VERSION, _("the database's schema is newer than this program"));
    error_detail(error, _("It has version %d, and this release knows up to %d."), *version, known);
    error_hint(error, _("Run the release that upgraded it, or a later one."));
    return false;
}

bool schema_check(struct store *store, GError **error)
{
    int version;

    return read_version(store, &version, error);
}

static bool lock_version(struct store *store, int *version, GError **error)
{
    return sql_run(store, error, "SELECT pg_advisory_xact_lock(" LOCK_MIGRATIONS ")", "") &&
           read_version(store, version, error);
}

static bool migrate_from(struct store *store, int version, GError **error)
{
    for (; migration_scripts[version]; version++)
        if (!sql_script(store, migration_scripts[version], error) ||
            !sql_run(store, error, "INSERT INTO migrations (version) VALUES ($1)", "n",
                     version + 1))
            return false;
    return true;
}

static bool check_empty(struct store *store, int version, GError **error)
{
    if (version > 0) {
        error_set(error, ERR_ALREADY_EXISTS, _("the database already holds a federation"));
        error_hint(error, _("\"grid-metasched invite NAME\" prints another invitation."));
        return false;
    }
    if (g_strcmp0(PQparameterStatus(store->connection, "server_encoding"), "UTF8") != 0) {
        error_set(error, ERR_UNSUPPORTED, _("the database's encoding is not UTF8"));
        error_hint(error, _("Make one with \"createdb --template template0 --encoding UTF8\"."));
        return false;
    }
    return true;
}

bool federation_create(struct store *store, const struct federation *federation,
                       const char *operator_name, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    int version;

    return transaction && lock_version(store, &version, error) &&
           check_empty(store, version, error) &&
           sql_script(store,
                      "CREATE SCHEMA IF NOT EXISTS gridspan;"
                      "CREATE TABLE migrations (version integer PRIMARY KEY,"
                      " applied_at timestamptz NOT NULL DEFAULT now())",
                      error) &&
           migrate_from(store, 0, error) &&
           sql_run(store, error, "INSERT INTO federation (url, authority) VALUES ($1, $2)", "ss",
                   federation->url, federation->authority) &&
           sql_run(store, error,
                   "INSERT INTO members (kind, name, is_operator) VALUES ('user', $1, true)", "s",
                   operator_name) &&
           transaction_commit(transaction, error);
}

bool federation_open(struct store *store, struct federation *federation, GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    int version;

    if (!transaction || !lock_version(store, &version, error))
        return false;
    if (version == 0) {
        error_set(error, ERR_WRONG_STATE, _("the database holds no federation"));
        error_hint(error, _("Make one with \"grid-metasched init\"."));
        return false;
    }
    g_autoptr(json_t) row = migrate_from(store, version, error)
                                ? sql_row(store, error, "SELECT url, authority FROM federation", "")
                                : NULL;

    federation_clear(federation);
    federation->url = g_strdup(json_get_text(row, "url"));
    federation->authority = g_strdup(json_get_text(row, "authority"));
    return row && transaction_commit(transaction, error);
}
