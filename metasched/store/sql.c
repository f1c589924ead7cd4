/* Parameters in, rows out, and PostgreSQL's errors as ours. */
#include "metasched/store/sql.h"

#include "common/units.h"

#include <inttypes.h>

enum { MAX_PARAMETERS = 12, BINARY = 1 };

/* PostgreSQL's fixed numbers for its built-in types. */
enum type_oid {
    OID_BOOL = 16,
    OID_INT8 = 20,
    OID_INT4 = 23,
    OID_JSON = 114,
    OID_FLOAT8 = 701,
    OID_TIMESTAMPTZ = 1184,
    OID_JSONB = 3802,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

struct parameters {
    int count;
    const char *values[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS];
    int formats[MAX_PARAMETERS];
    GPtrArray *made; /* the values that are ours to free */
};

struct transaction {
    struct store *store;
};

void sql_explain(const struct store *store, const PGresult *result, GError **error)
{
    /* Connection, transaction state, deadlock, resources, and an operator's intervention. */
    static const char *const passing[] = {"08", "25", "40", "53", "57", NULL};
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    g_autofree char *cause = g_strdup(primary ? primary : PQerrorMessage(store->connection));
    g_autofree char *class = g_strndup(state, 2);

    if (g_strcmp0(state, "53100") == 0) {
        error_set(error, ERR_DISK_FULL, _("the disk of the federation's database is full"));
        error_hint(error, _("Nothing was changed. Try again when an operator has made room."));
    } else if (!state || g_strv_contains(passing, class) ||
               PQstatus(store->connection) != CONNECTION_OK) {
        error_set(error, ERR_UNAVAILABLE, _("could not use the federation's database"));
    } else {
        error_set(error, ERR_INTERNAL, _("the federation's database refused a statement"));
    }
    cause[strcspn(cause, "\n")] = '\0';
    error_detail(error, "%s.", cause);
}

static PGresult *checked(const struct store *store, PGresult *result, GError **error)
{
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return result;
    sql_explain(store, result, error);
    PQclear(result);
    return NULL;
}

static char *json_text(const json_t *json)
{
    return json ? json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
}

static void add_bytes(struct parameters *parameters, GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);

    parameters->values[parameters->count] = data ? data : "";
    parameters->lengths[parameters->count] = (int)size;
    parameters->formats[parameters->count] = BINARY;
}

static void collect(struct parameters *parameters, const char *types, va_list arguments)
{
    for (; *types; types++, parameters->count++) {
        char *made = NULL;

        g_assert(parameters->count < MAX_PARAMETERS);
        if (*types == 's')
            parameters->values[parameters->count] = va_arg(arguments, const char *);
        else if (*types == 'x')
            add_bytes(parameters, va_arg(arguments, GBytes *));
        else if (*types == 'j')
            made = json_text(va_arg(arguments, const json_t *));
        else if (*types == 'i')
            made = g_strdup_printf("%" PRId64, va_arg(arguments, int64_t));
        else
            made = g_strdup_printf("%d", va_arg(arguments, int));
        if (made) {
            parameters->values[parameters->count] = made;
            g_ptr_array_add(parameters->made, made);
        }
    }
}

struct statement_name {
    char text[32];
};

static bool prepare(struct store *store, const char *sql, struct statement_name *name,
                    GError **error)
{
    g_snprintf(name->text, sizeof name->text, "%p", (const void *)sql);
    if (g_hash_table_contains(store->prepared, sql))
        return true;
    g_autoptr(PGresult) prepared =
        checked(store, PQprepare(store->connection, name->text, sql, 0, NULL), error);

    return prepared && g_hash_table_add(store->prepared, (char *)sql);
}

static PGresult *execute(struct store *store, int format, const char *sql, const char *types,
                         va_list arguments, GError **error)
{
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    struct parameters parameters = {.made = made};
    struct statement_name name;

    if (!prepare(store, sql, &name, error))
        return NULL;
    collect(&parameters, types, arguments);
    return checked(store,
                   PQexecPrepared(store->connection, name.text, parameters.count, parameters.values,
                                  parameters.lengths, parameters.formats, format),
                   error);
}

/* The session gives "2026-03-01 14:05:09.12+00". */
static json_t *time_to_json(const char *text)
{
    const char *fraction = strchr(text, '.');
    char milliseconds[] = "000";

    for (size_t i = 0; fraction && i < 3 && g_ascii_isdigit(fraction[i + 1]); i++)
        milliseconds[i] = fraction[i + 1];
    return json_sprintf("%.10sT%.8s.%sZ", text, text + 11, milliseconds);
}

static json_t *cell_to_json(const PGresult *result, int row, int column)
{
    const char *text = PQgetvalue(result, row, column);

    if (PQgetisnull(result, row, column))
        return json_null();
    switch (PQftype(result, column)) {
    case OID_BOOL:
        return json_boolean(text[0] == 't');
    case OID_INT4:
    case OID_INT8:
        return json_integer(g_ascii_strtoll(text, NULL, 10));
    case OID_FLOAT8:
        return json_real(g_ascii_strtod(text, NULL));
    case OID_JSON:
    case OID_JSONB:
        return json_loads(text, JSON_DECODE_ANY, NULL);
    case OID_TIMESTAMPTZ:
        return time_to_json(text);
    default:
        return json_string_nocheck(text);
    }
}

static json_t *row_to_json(const PGresult *result, int row)
{
    json_t *object = json_object();

    for (int column = 0; column < PQnfields(result); column++)
        json_object_set_new_nocheck(object, PQfname(result, column),
                                    cell_to_json(result, row, column));
    return object;
}

/* Declares `result`, in a function with the parameters of sql_run(). */
#define EXECUTE(format)                                                                            \
    va_list arguments;                                                                             \
    va_start(arguments, types);                                                                    \
    g_autoptr(PGresult) result = execute(store, format, sql, types, arguments, error);             \
    va_end(arguments)

bool sql_run(struct store *store, GError **error, const char *sql, const char *types, ...)
{
    EXECUTE(0);
    return result != NULL;
}

json_t *sql_rows(struct store *store, GError **error, const char *sql, const char *types, ...)
{
    EXECUTE(0);
    json_t *rows = result ? json_array() : NULL;

    for (int row = 0; row < PQntuples(result); row++)
        json_array_append_new(rows, row_to_json(result, row));
    return rows;
}

json_t *sql_row(struct store *store, GError **error, const char *sql, const char *types, ...)
{
    EXECUTE(0);
    if (!result)
        return NULL;
    return PQntuples(result) ? row_to_json(result, 0) : json_null();
}

GPtrArray *sql_blobs(struct store *store, GError **error, const char *sql, const char *types, ...)
{
    EXECUTE(BINARY);
    GPtrArray *blobs =
        result ? g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref) : NULL;

    for (int row = 0; row < PQntuples(result); row++)
        g_ptr_array_add(
            blobs, g_bytes_new(PQgetvalue(result, row, 0), (gsize)PQgetlength(result, row, 0)));
    return blobs;
}

bool sql_stream(struct store *store, GError **error, row_reader read, void *context,
                const char *sql, const char *types, ...)
{
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    struct parameters parameters = {.made = made};
    struct statement_name name;
    va_list arguments;
    bool sound = true;

    if (!prepare(store, sql, &name, error))
        return false;
    va_start(arguments, types);
    collect(&parameters, types, arguments);
    va_end(arguments);
    if (!PQsendQueryPrepared(store->connection, name.text, parameters.count, parameters.values,
                             parameters.lengths, parameters.formats, 0)) {
        sql_explain(store, NULL, error);
        return false;
    }
    PQsetSingleRowMode(store->connection);
    for (PGresult *result; (result = PQgetResult(store->connection)); PQclear(result)) {
        if (!sound || PQresultStatus(result) == PGRES_TUPLES_OK)
            continue;
        if (PQresultStatus(result) != PGRES_SINGLE_TUPLE)
            sql_explain(store, result, error);
        sound = PQntuples(result) == 1 && read(&(struct cells){result}, context, error);
    }
    return sound;
}

const char *cells_text(struct cells *cells)
{
    const int column = cells->next++;

    return PQgetisnull(cells->row, 0, column) ? NULL : PQgetvalue(cells->row, 0, column);
}

int64_t cells_int(struct cells *cells)
{
    return strtoll(PQgetvalue(cells->row, 0, cells->next++), NULL, 10);
}

bool cells_bool(struct cells *cells)
{
    return *PQgetvalue(cells->row, 0, cells->next++) == 't';
}

int cells_enum(struct cells *cells, const char *const *names)
{
    const int index = enum_from_name(names, cells_text(cells));

    return MAX(index, 0);
}

json_t *cells_value(struct cells *cells)
{
    return cell_to_json(cells->row, 0, cells->next++);
}

json_t *cells_json(struct cells *cells)
{
    const char *text = cells_text(cells);

    return text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
}

bool sql_script(struct store *store, const char *script, GError **error)
{
    g_autoptr(PGresult) result = checked(store, PQexec(store->connection, script), error);

    return result != NULL;
}

static struct transaction *begin(struct store *store, const char *statement, GError **error)
{
    return sql_script(store, statement, error)
               ? g_memdup2(&(struct transaction){store}, sizeof(struct transaction))
               : NULL;
}

struct transaction *transaction_begin(struct store *store, GError **error)
{
    return begin(store, "BEGIN", error);
}

struct transaction *transaction_begin_snapshot(struct store *store, GError **error)
{
    return begin(store, "BEGIN ISOLATION LEVEL REPEATABLE READ", error);
}

#define KEEP_PLANS "; SET LOCAL plan_cache_mode = force_generic_plan"

struct transaction *transaction_begin_routine(struct store *store, GError **error)
{
    return begin(store, "BEGIN" KEEP_PLANS, error);
}

struct transaction *transaction_begin_routine_snapshot(struct store *store, GError **error)
{
    return begin(store, "BEGIN ISOLATION LEVEL REPEATABLE READ" KEEP_PLANS, error);
}

bool transaction_commit(struct transaction *transaction, GError **error)
{
    /* PostgreSQL answers the COMMIT of a failed transaction with success. */
    if (PQtransactionStatus(transaction->store->connection) == PQTRANS_INERROR)
        return fail(error, ERR_INTERNAL, _("a failed transaction cannot be committed"));
    return sql_script(transaction->store, "COMMIT", error);
}

void transaction_end(struct transaction *transaction)
{
    if (PQtransactionStatus(transaction->store->connection) != PQTRANS_IDLE)
        sql_script(transaction->store, "ROLLBACK", NULL);
    g_free(transaction);
}

json_t *sql_job_ids(const GArray *ids)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < ids->len; i++) {
        const struct job_id id = g_array_index(ids, struct job_id, i);

        json_array_append_new(
            rows, json_pack("{s:I, s:i}", "job_id", (json_int_t)id.number, "element", id.element));
    }
    return rows;
}

struct job_id row_job_id(const json_t *row)
{
    return (struct job_id){json_get_int(row, "job_id"), (int32_t)json_get_int(row, "element")};
}

int row_enum(const json_t *row, const char *column, const char *const *names)
{
    const int index = enum_from_name(names, json_get_text(row, column));

    return MAX(index, 0);
}

int64_t row_time(const json_t *row, const char *column)
{
    int64_t time = 0;

    if (json_get_text(row, column))
        parse_time(json_get_text(row, column), &time, NULL);
    return time;
}
