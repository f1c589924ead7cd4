/* Migrations. They run in one transaction under one lock, so processes may start together. */
#include "metasched/store/schema.h"

#include "metasched/store/locks.h"
#include "metasched/store/recovery.h"
#include "metasched/store/sql.h"

/* Made from migrations/ by the build. */
extern const char *const migration_scripts[];

int schema_latest(void)
{
    return (int)g_strv_length((char **)migration_scripts);
}

static bool read_version(struct store *store, int *version, GError **error)
{
    const int known = schema_latest();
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

    return read_version(store, &version, error) &&
           (version < schema_latest() || lineage_check(store, error));
}

static bool check_present(int version, GError **error)
{
    if (version > 0)
        return true;
    error_set(error, ERR_WRONG_STATE, _("the database holds no federation"));
    error_hint(error, _("Make one with \"grid-metasched init\"."));
    return false;
}

bool schema_check_present(struct store *store, GError **error)
{
    int version;

    return read_version(store, &version, error) && check_present(version, error);
}

/* Keeps other migrations out, and reads the version: 0 for a database without the schema. */
static bool schema_lock(struct store *store, int *version, GError **error)
{
    return sql_run(store, error, "SELECT pg_advisory_xact_lock(" LOCK_MIGRATIONS ")", "") &&
           read_version(store, version, error);
}

static bool migrate(struct store *store, int version, int target, GError **error)
{
    for (; version < target; version++)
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
        return false;
    }
    if (g_strcmp0(PQparameterStatus(store->connection, "server_encoding"), "UTF8") != 0) {
        error_set(error, ERR_UNSUPPORTED, _("the database's encoding is not UTF8"));
        error_hint(error, _("Make one with \"createdb --template template0 --encoding UTF8\"."));
        return false;
    }
    return true;
}

bool schema_create(struct store *store, int version, GError **error)
{
    int present;

    return schema_lock(store, &present, error) && check_empty(store, present, error) &&
           sql_script(store,
                      "CREATE SCHEMA IF NOT EXISTS gridspan;"
                      "CREATE TABLE migrations (version integer PRIMARY KEY,"
                      " applied_at timestamptz NOT NULL DEFAULT now())",
                      error) &&
           migrate(store, 0, version, error);
}

bool schema_upgrade(struct store *store, GError **error)
{
    int version;

    return schema_lock(store, &version, error) && check_present(version, error) &&
           migrate(store, version, schema_latest(), error);
}
