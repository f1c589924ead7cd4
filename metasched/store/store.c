/* Connecting, and the settings of a session. */
#include "common/log.h"
#include "common/text.h"
#include "metasched/store/outlook.h"
#include "metasched/store/schema.h"
#include "metasched/store/sql.h"

#include <poll.h>

/* Whatever the server's own defaults are. An acknowledged job must be on disk. Plans are
 * cached, those of foreign keys too, so one made for a small table must still use its index. A dead
 * leader's lock must not outlast it by the length of a statement. */
static const char session_settings[] =
    "SET search_path = gridspan; SET TimeZone = UTC; SET DateStyle = ISO; SET jit = off;"
    "SET default_transaction_isolation = 'read committed'; SET client_min_messages = error;"
    "SET idle_in_transaction_session_timeout = '60s'; SET idle_session_timeout = 0;"
    "SET random_page_cost = 1.1; SET enable_seqscan = off;"
    "SET client_connection_check_interval = '500ms';"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'";

struct store *store_new(const char *database, GError **error)
{
    char *cause = NULL;
    PQconninfoOption *options = PQconninfoParse(database, &cause);

    if (!options) {
        error_set(error, ERR_INVALID_INPUT, _("the database's URL is not valid"));
        error_detail(error, "%s.", cause ? g_strchomp(cause) : "");
        error_hint(error, _("Write it like postgresql://USER:PASSWORD@HOST/NAME."));
        PQfreemem(cause);
        return NULL;
    }
    PQconninfoFree(options);
    struct store *store = g_new0(struct store, 1);

    store->database = g_strdup(database);
    store->prepared = g_hash_table_new(NULL, NULL);
    store->wakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return store;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    store_disconnect(store);
    g_hash_table_unref(store->prepared);
    g_hash_table_unref(store->wakes);
    g_free(store->database);
    g_free(store);
}

void store_disconnect(struct store *store)
{
    g_clear_pointer(&store->connection, PQfinish);
    g_hash_table_remove_all(store->prepared);
    g_clear_pointer(&store->memory, memory_free);
}

/* A server speaks unasked only to say goodbye. */
static bool stands(const PGconn *connection)
{
    return PQstatus(connection) == CONNECTION_OK &&
           poll(&(struct pollfd){PQsocket(connection), POLLIN}, 1, 0) == 0;
}

/* libpq would print these on stderr in its own form. */
static void log_notice(G_GNUC_UNUSED void *context, const char *message)
{
    log_warning(NULL, NULL, "the database says: %.*s", (int)strcspn(message, "\n"), message);
}

static void *make_naming(G_GNUC_UNUSED void *unused)
{
    g_autofree char *id = text_random_hex(8);

    return g_strdup_printf("SET application_name = 'gridspan %s'", id);
}

/* All connections of a process have one name, by which another can end them. */
static bool take_name(struct store *store, GError **error)
{
    static GOnce naming = G_ONCE_INIT;

    return sql_script(store, g_once(&naming, make_naming, NULL), error);
}

bool store_connect(struct store *store, GError **error)
{
    /* The URL overrides what stands before it. */
    const char *const keys[] = {
        "connect_timeout",      "tcp_user_timeout", "keepalives_idle", "keepalives_interval",
        "target_session_attrs", "dbname",           "client_encoding", NULL};
    const char *const values[] = {"5",          "15000",         "5",    "2",
                                  "read-write", store->database, "UTF8", NULL};

    if (stands(store->connection))
        return true;
    store_disconnect(store);
    store->connection = PQconnectdbParams(keys, values, true);
    PQsetNoticeProcessor(store->connection, log_notice, NULL);
    if (PQstatus(store->connection) != CONNECTION_OK)
        sql_explain(store, NULL, error);
    else if (take_name(store, error) && sql_script(store, session_settings, error) &&
             schema_check(store, error))
        return true;
    store_disconnect(store);
    return false;
}
