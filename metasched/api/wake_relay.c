/* A wake that cannot be sent is dropped: every waiter also polls slowly. */
#include "metasched/api/wake_relay.h"

#include "common/log.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { RETRY_MS = 250 };

struct wake_relay {
    const char *database;
    wake_listener listener;
    void *context;
    GThread *sender;
    GThread *receiver;
    int stop; /* an eventfd */

    GMutex lock; /* guards what follows */
    GCond posted;
    GHashTable *outgoing;
    bool stopping;
};

/* NULL when it is time to stop. */
static GHashTable *await_outgoing(struct wake_relay *relay)
{
    HOLD_LOCK(&relay->lock);

    while (g_hash_table_size(relay->outgoing) == 0 && !relay->stopping)
        g_cond_wait(&relay->posted, &relay->lock);
    if (g_hash_table_size(relay->outgoing) == 0)
        return NULL;
    GHashTable *taken = relay->outgoing;

    relay->outgoing = wakes_new();
    return taken;
}

static void *send_wakes(void *data)
{
    struct wake_relay *relay = data;
    owned(store) store = store_new(relay->database, NULL);

    for (GHashTable *wakes; (wakes = await_outgoing(relay)); g_hash_table_unref(wakes))
        if (store_connect(store, NULL))
            wakes_send(store, wakes, NULL);
    return NULL;
}

static bool told_to_stop(const struct wake_relay *relay, int wait_ms)
{
    return poll(&(struct pollfd){relay->stop, POLLIN}, 1, wait_ms) > 0;
}

static void pass_on_wakes(const struct wake_relay *relay, struct store *store, GError **error)
{
    g_autoptr(GHashTable) heard = wakes_new();

    relay->listener(NULL, relay->context);
    while (wakes_wait(store, relay->stop, -1, heard, error) && !told_to_stop(relay, 0)) {
        relay->listener(heard, relay->context);
        g_hash_table_remove_all(heard);
    }
}

static void *receive_wakes(void *data)
{
    const struct wake_relay *relay = data;
    owned(store) store = store_new(relay->database, NULL);
    bool away = false;

    do {
        g_autoptr(GError) failure = NULL;

        if (store_connect(store, &failure) && wakes_listen(store, LISTENER_API, &failure)) {
            if (away)
                log_info(NULL, NULL, "the database is back");
            away = false;
            pass_on_wakes(relay, store, &failure);
        }
        g_autofree char *cause = failure ? error_summary(failure) : NULL;

        if (cause && !away)
            log_warning(NULL, NULL, "%s", cause);
        away = true;
        store_disconnect(store);
    } while (!told_to_stop(relay, RETRY_MS));
    return NULL;
}

struct wake_relay *wake_relay_start(const char *database, wake_listener listener, void *context)
{
    struct wake_relay *relay = g_new0(struct wake_relay, 1);

    *relay = (struct wake_relay){database, listener, context, .stop = eventfd(0, EFD_CLOEXEC),
                                 .outgoing = wakes_new()};
    g_mutex_init(&relay->lock);
    g_cond_init(&relay->posted);
    relay->sender = g_thread_new("send wakes", send_wakes, relay);
    relay->receiver = g_thread_new("receive wakes", receive_wakes, relay);
    return relay;
}

void wake_relay_stop(struct wake_relay *relay)
{
    g_mutex_lock(&relay->lock);
    relay->stopping = true;
    g_cond_signal(&relay->posted);
    g_mutex_unlock(&relay->lock);
    eventfd_write(relay->stop, 1);
    g_thread_join(relay->sender);
    g_thread_join(relay->receiver);
    close(relay->stop);
    g_hash_table_unref(relay->outgoing);
    g_cond_clear(&relay->posted);
    g_mutex_clear(&relay->lock);
    g_free(relay);
}

void wake_relay_post(struct wake_relay *relay, struct store *store)
{
    HOLD_LOCK(&relay->lock);

    if (wakes_take(store, relay->outgoing))
        g_cond_signal(&relay->posted);
}
