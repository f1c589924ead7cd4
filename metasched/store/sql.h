/* Running statements. Private to the store.
 *
 * `sql` is a string literal, and is prepared once. `types` has a letter for each parameter:
 * s text, i int64_t, n int, b bool, j json_t *, x GBytes *. A NULL pointer is SQL's null. */
#pragma once

#include "common/job.h"
#include "metasched/store/store.h"

#include <libpq-fe.h>

struct store {
    char *database;
    PGconn *connection;
    GHashTable *prepared;  /* the literals' addresses */
    GHashTable *wakes;     /* see wake.h */
    struct memory *memory; /* see outlook.c; or NULL */
};

bool sql_run(struct store *store, GError **error, const char *sql, const char *types, ...);

/* An array with an object for each row. Times are in RFC 3339, and JSON columns are parsed. */
json_t *sql_rows(struct store *store, GError **error, const char *sql, const char *types, ...);

/* The first row, or JSON's null if there is none. */
json_t *sql_row(struct store *store, GError **error, const char *sql, const char *types, ...);

/* The first column of each row, which is bytea, as an array of GBytes. */
GPtrArray *sql_blobs(struct store *store, GError **error, const char *sql, const char *types, ...);

/* A row, whose columns are read once and in order. A null gives NULL, 0 or false. */
struct cells {
    const PGresult *row;
    int next;
};

const char *cells_text(struct cells *cells);
int64_t cells_int(struct cells *cells);
bool cells_bool(struct cells *cells);
int cells_enum(struct cells *cells, const char *const *names);
json_t *cells_json(struct cells *cells);
json_t *cells_value(struct cells *cells); /* as sql_rows() gives it */

/* For many rows: `read` gets each as it arrives, and must not use the store. */
typedef bool (*row_reader)(struct cells *cells, void *context, GError **error);
bool sql_stream(struct store *store, GError **error, row_reader read, void *context,
                const char *sql, const char *types, ...);

/* Several statements without parameters. */
bool sql_script(struct store *store, const char *script, GError **error);

/* Sets `error` from the connection's last failure. */
void sql_explain(const struct store *store, const PGresult *result, GError **error);

/* `owned(transaction) t = transaction_begin(...)` rolls back whatever is not committed. */
struct transaction;
struct transaction *transaction_begin(struct store *store, GError **error);
struct transaction *transaction_begin_snapshot(struct store *store, GError **error);

/* For what every job passes through. As tables grow, PostgreSQL would else plan each statement anew
 * each time, since its first plans looked cheaper. */
struct transaction *transaction_begin_routine(struct store *store, GError **error);
struct transaction *transaction_begin_routine_snapshot(struct store *store, GError **error);

bool transaction_commit(struct transaction *transaction, GError **error);
void transaction_end(struct transaction *transaction);
DEFINE_OWNED(transaction, transaction_end)

/* An array of struct job_id as a parameter. */
json_t *sql_job_ids(const GArray *ids);

/* With that as $1, FOR_EACH_GIVEN "SELECT ... elements e ... WHERE " IS_GIVEN END_EACH runs the
 * query once for each id, rising. Left to itself the planner may compare all with all. */
#define GIVEN_IDS "jsonb_to_recordset($1) AS ids(job_id bigint, element int)"
#define FOR_EACH_GIVEN                                                                             \
    "SELECT found.* FROM (SELECT DISTINCT * FROM " GIVEN_IDS " ORDER BY 1, 2) given, LATERAL ("
#define IS_GIVEN "(e.job_id, e.element) = (given.job_id, given.element)"
#define END_EACH " OFFSET 0) found ORDER BY given.job_id, given.element"

/* With a JSON list of numbers as $1: "job_id = " ANY_NUMBER. */
#define ANY_NUMBER "ANY (ARRAY(SELECT value::bigint FROM jsonb_array_elements($1)))"

struct job_id row_job_id(const json_t *row);
int row_enum(const json_t *row, const char *column, const char *const *names);
int64_t row_time(const json_t *row, const char *column);
