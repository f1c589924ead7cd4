/* Topics travel separated by spaces, many to a notification. */
#include "metasched/store/wake.h"

#include "metasched/store/sql.h"

#include <inttypes.h>
#include <poll.h>

enum { PAYLOAD_MAX = 7900 }; /* PostgreSQL's limit is 8000 */

static const char *const channels[] = {
    [LISTENER_API] = "gridspan_api", [LISTENER_SCHEDULER] = "gridspan_scheduler"};

struct topic topic_of(enum topic_kind kind, int64_t id)
{
    struct topic topic;

    g_snprintf(topic.text, sizeof topic.text, "%c%" PRId64, kind, id);
    return topic;
}

void wake_note(struct store *store, enum topic_kind kind, int64_t id)
{
    g_hash_table_add(store->wakes, g_strdup(topic_of(kind, id).text));
}

GHashTable *wakes_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static gboolean move_wake(void *topic, G_GNUC_UNUSED void *value, void *to)
{
    g_hash_table_add(to, topic);
    return TRUE;
}

bool wakes_take(struct store *from, GHashTable *to)
{
    return g_hash_table_foreach_steal(from->wakes, move_wake, to) > 0;
}

static void add_notice(json_t *notices, enum listener listener, const char *payload)
{
    json_array_append_new(
        notices, json_pack("{s:s, s:s}", "channel", channels[listener], "payload", payload));
}

bool wakes_send(struct store *store, GHashTable *wakes, GError **error)
{
    g_autofree const char **topics = (const char **)g_hash_table_get_keys_as_array(wakes, NULL);
    g_autoptr(json_t) notices = json_array();
    g_autoptr(GString) payload = g_string_new(NULL);

    for (const char **topic = topics; *topic; topic++) {
        if (**topic == TOPIC_SCHEDULER)
            add_notice(notices, LISTENER_SCHEDULER, *topic);
        else
            g_string_append_printf(payload, "%s%s", payload->len ? " " : "", *topic);
        if (payload->len > PAYLOAD_MAX || (payload->len && !topic[1])) {
            add_notice(notices, LISTENER_API, payload->str);
            g_string_truncate(payload, 0);
        }
    }
    return json_array_size(notices) == 0 ||
           sql_run(store, error,
                   "SELECT pg_notify(channel, payload)"
                   " FROM jsonb_to_recordset($1) AS notice(channel text, payload text)",
                   "j", notices);
}

bool wakes_listen(struct store *store, enum listener listener, GError **error)
{
    g_autofree char *statement = g_strconcat("LISTEN ", channels[listener], NULL);

    return sql_script(store, statement, error);
}

static bool collect_heard(PGconn *connection, GHashTable *heard)
{
    bool any = false;

    for (PGnotify *notice; (notice = PQnotifies(connection)); any = true) {
        g_autofree char **topics = g_strsplit(notice->extra, " ", -1);

        for (char **topic = topics; *topic; topic++)
            g_hash_table_add(heard, *topic);
        PQfreemem(notice);
    }
    return any;
}

bool wakes_wait(struct store *store, int other, int timeout_ms, GHashTable *heard, GError **error)
{
    struct pollfd watched[] = {{PQsocket(store->connection), POLLIN}, {other, POLLIN}};

    /* Some may have come with the answer to a statement. */
    if (!collect_heard(store->connection, heard))
        poll(watched, G_N_ELEMENTS(watched), timeout_ms);
    if (!PQconsumeInput(store->connection)) {
        sql_explain(store, NULL, error);
        return false;
    }
    collect_heard(store->connection, heard);
    return true;
}
