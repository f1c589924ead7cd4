/* Tables and sequences are found in the catalogue, so none can be forgotten. A restore makes the
 * schema as it was, fills it, and then migrates it. */
#include "metasched/store/backup.h"

#include "common/text.h"
#include "metasched/store/recovery.h"
#include "metasched/store/schema.h"
#include "metasched/store/sql.h"

enum { BACKUP_FORMAT = 1 };

#define TABLES                                                                                     \
    "pg_class WHERE relnamespace = 'gridspan'::regnamespace AND relkind = 'r'"                     \
    " AND relpersistence = 'p' AND relname <> 'migrations'"

static bool expect_result(struct store *store, PGresult *result, ExecStatusType status,
                          GError **error)
{
    const bool as_expected = PQresultStatus(result) == status;

    if (!as_expected)
        sql_explain(store, result, error);
    PQclear(result);
    return as_expected;
}

static bool begin_copy(struct store *store, const char *table, ExecStatusType direction,
                       GError **error)
{
    char *name = PQescapeIdentifier(store->connection, table, strlen(table));
    g_autofree char *statement =
        g_strdup_printf("COPY gridspan.%s %s (FORMAT binary)", name,
                        direction == PGRES_COPY_OUT ? "TO STDOUT" : "FROM STDIN");

    PQfreemem(name);
    return expect_result(store, PQexec(store->connection, statement), direction, error);
}

static bool end_copy(struct store *store, GError **error)
{
    return expect_result(store, PQgetResult(store->connection), PGRES_COMMAND_OK, error) &&
           !PQgetResult(store->connection);
}

static bool write_table(struct store *store, const char *table, const struct frame_sink *sink,
                        GError **error)
{
    char *row;

    if (!begin_copy(store, table, PGRES_COPY_OUT, error))
        return false;
    for (int size; (size = PQgetCopyData(store->connection, &row, false)) > 0;) {
        const bool written = sink->write(sink->context, row, (size_t)size, error);

        PQfreemem(row);
        if (!written) {
            store_disconnect(store); /* a rollback would read the rest */
            return false;
        }
    }
    return end_copy(store, error) && sink->write(sink->context, "", 0, error);
}

bool backup_write(struct store *store, const struct frame_sink *sink, int64_t *made_at,
                  GError **error)
{
    owned(transaction) transaction = transaction_begin_snapshot(store, error);
    g_autoptr(json_t) header =
        transaction && sql_script(store, "SET LOCAL idle_in_transaction_session_timeout = 0", error)
            ? sql_row(store, error,
                      "SELECT $1::int AS format, $2::text AS release, now() AS made_at,"
                      " (SELECT max(version) FROM migrations) AS schema,"
                      " (SELECT json_agg(relname ORDER BY relname) FROM " TABLES ") AS tables,"
                      " (SELECT json_object_agg(sequencename, last_value) FROM pg_sequences"
                      "  WHERE schemaname = 'gridspan' AND last_value IS NOT NULL) AS sequences",
                      "ns", BACKUP_FORMAT, GRIDSPAN_VERSION)
            : NULL;
    g_autofree char *text = header ? json_dumps(header, JSON_COMPACT) : NULL;
    const json_t *tables = json_object_get(header, "tables");

    if (!text || !sink->write(sink->context, text, strlen(text), error))
        return false;
    for (size_t i = 0; i < json_array_size(tables); i++)
        if (!write_table(store, json_string_value(json_array_get(tables, i)), sink, error))
            return false;
    *made_at = row_time(header, "made_at");
    return true;
}

#define NOTE_BACKUP "UPDATE federation SET backed_up_at = from_ms($1)"

/* A backup is most wanted while a replica is down, so this does not wait for one. */
bool backup_note(struct store *store, int64_t made_at, GError **error)
{
    return sql_run(store, error,
                   NOTE_BACKUP " RETURNING set_config('synchronous_commit', 'local', true)", "i",
                   made_at);
}

struct header {
    int schema;
    int64_t made_at;
    GStrv tables;
    json_t *sequences;
};

static void header_clear(struct header *header)
{
    g_strfreev(header->tables);
    json_decref(header->sequences);
}

static bool read_header(const struct frame_source *source, struct header *header, GError **error)
{
    g_autoptr(GBytes) frame = source->read(source->context, error);
    g_autoptr(json_t) json =
        frame ? json_parse(g_bytes_get_data(frame, NULL), g_bytes_get_size(frame), error) : NULL;

    if (!json)
        return false;
    if (json_get_int(json, "format") > BACKUP_FORMAT ||
        json_get_int(json, "schema") > schema_latest()) {
        error_set(error, ERR_WRONG_VERSION, _("the backup is newer than this program"));
        error_hint(error, _("Restore it with release %.40s, or a later one."),
                   json_get_text(json, "release"));
        return false;
    }
    struct reader in = reader_begin(json, error);

    header->schema = (int)reader_int(&in, "schema", 1, INT_MAX, 1);
    header->made_at = reader_time(&in, "made_at");
    header->tables = reader_strings(&in, "tables", SIZE_MAX, NAME_MAX_LENGTH);
    header->sequences = json_incref(reader_object(&in, "sequences"));
    return reader_end(&in, UNKNOWN_IGNORED);
}

static bool read_table(struct store *store, const char *table, const struct frame_source *source,
                       GError **error)
{
    if (!begin_copy(store, table, PGRES_COPY_IN, error))
        return false;
    for (;;) {
        g_autoptr(GBytes) frame = source->read(source->context, error);

        if (!frame)
            return false;
        if (g_bytes_get_size(frame) == 0 ||
            PQputCopyData(store->connection, g_bytes_get_data(frame, NULL),
                          (int)g_bytes_get_size(frame)) != 1)
            break;
    }
    PQputCopyEnd(store->connection, NULL);
    return end_copy(store, error);
}

/* Foreign keys are checked once, at the end. The rows that migrations made are in the backup too.
 */
static json_t *plan_loading(struct store *store, GError **error)
{
    return sql_row(
        store, error,
        "SELECT 'SET LOCAL enable_seqscan = on; SET LOCAL idle_in_transaction_session_timeout = 0;'"
        "  || string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I;',"
        "   conrelid::regclass, conname), '')"
        "  || (SELECT 'TRUNCATE ' || string_agg(quote_ident(relname), ',') FROM " TABLES
        ") AS before,"
        " string_agg(format('ALTER TABLE %s ADD CONSTRAINT %I %s;', conrelid::regclass, conname,"
        "  pg_get_constraintdef(oid)), '')"
        "  || (SELECT 'ANALYZE ' || string_agg(quote_ident(relname), ',') FROM " TABLES ") AS after"
        " FROM pg_constraint WHERE contype = 'f' AND connamespace = 'gridspan'::regnamespace",
        "");
}

bool backup_restore(struct store *store, const struct frame_source *source, GError **error)
{
    __attribute__((cleanup(header_clear))) struct header header = {0};
    owned(transaction) transaction =
        read_header(source, &header, error) ? transaction_begin(store, error) : NULL;
    g_autoptr(json_t) plan = transaction && schema_create(store, header.schema, error)
                                 ? plan_loading(store, error)
                                 : NULL;

    if (!plan || !sql_script(store, json_get_text(plan, "before"), error))
        return false;
    for (char **table = header.tables; *table; table++)
        if (!read_table(store, *table, source, error))
            return false;
    return source->finish(source->context, error) &&
           sql_script(store, json_get_text(plan, "after"), error) &&
           sql_run(store, error,
                   "SELECT setval(quote_ident(key), value::bigint) FROM jsonb_each($1)", "j",
                   header.sequences) &&
           schema_upgrade(store, error) &&
           sql_run(store, error, NOTE_BACKUP, "i", header.made_at) &&
           recovery_open(store, header.made_at, error) && transaction_commit(transaction, error);
}
