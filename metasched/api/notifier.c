/* A wake that cannot be sent is dropped: every waiter also polls slowly. */
#include "metasched/api/notifier.h"

#include "common/log.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { RETRY_MS = 250 };

struct notifier {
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
static GHashTable *await_outgoing(struct notifier *notifier)
{
    HOLD_LOCK(&notifier->lock);

    while (g_hash_table_size(notifier->outgoing) == 0 && !notifier->stopping)
        g_cond_wait(&notifier->posted, &notifier->lock);
    if (g_hash_table_size(notifier->outgoing) == 0)
        return NULL;
    GHashTable *taken = notifier->outgoing;

    notifier->outgoing = wakes_new();
    return taken;
}

static void *send_wakes(void *data)
{
    struct notifier *notifier = data;
    owned(store) store = store_new(notifier->database, NULL);

    for (GHashTable *wakes; (wakes = await_outgoing(notifier)); g_hash_table_unref(wakes))
        if (store_connect(store, NULL))
            wakes_send(store, wakes, NULL);
    return NULL;
}

static bool told_to_stop(const struct notifier *notifier, int wait_ms)
{
    return poll(&(struct pollfd){notifier->stop, POLLIN}, 1, wait_ms) > 0;
}

static void pass_on_wakes(const struct notifier *notifier, struct store *store, GError **error)
{
    g_autoptr(GHashTable) heard = wakes_new();

    notifier->listener(NULL, notifier->context);
    while (wakes_wait(store, notifier->stop, -1, heard, error) && !told_to_stop(notifier, 0)) {
        notifier->listener(heard, notifier->context);
        g_hash_table_remove_all(heard);
    }
}

static void *receive_wakes(void *data)
{
    const struct notifier *notifier = data;
    owned(store) store = store_new(notifier->database, NULL);
    bool away = false;

    do {
        g_autoptr(GError) failure = NULL;

        if (store_connect(store, &failure) && wakes_listen(store, LISTENER_API, &failure)) {
            if (away)
                log_info(NULL, NULL, "the database is back");
            away = false;
            pass_on_wakes(notifier, store, &failure);
        }
        g_autofree char *cause = failure ? error_summary(failure) : NULL;

        if (cause && !away)
            log_warning(NULL, NULL, "%s", cause);
        away = true;
        store_disconnect(store);
    } while (!told_to_stop(notifier, RETRY_MS));
    return NULL;
}

struct notifier *notifier_start(const char *database, wake_listener listener, void *context)
{
    struct notifier *notifier = g_new0(struct notifier, 1);

    *notifier = (struct notifier){database, listener, context, .stop = eventfd(0, EFD_CLOEXEC),
                                  .outgoing = wakes_new()};
    g_mutex_init(&notifier->lock);
    g_cond_init(&notifier->posted);
    notifier->sender = g_thread_new("send wakes", send_wakes, notifier);
    notifier->receiver = g_thread_new("receive wakes", receive_wakes, notifier);
    return notifier;
}

void notifier_stop(struct notifier *notifier)
{
    g_mutex_lock(&notifier->lock);
    notifier->stopping = true;
    g_cond_signal(&notifier->posted);
    g_mutex_unlock(&notifier->lock);
    eventfd_write(notifier->stop, 1);
    g_thread_join(notifier->sender);
    g_thread_join(notifier->receiver);
    close(notifier->stop);
    g_hash_table_unref(notifier->outgoing);
    g_cond_clear(&notifier->posted);
    g_mutex_clear(&notifier->lock);
    g_free(notifier);
}

void notifier_post(struct notifier *notifier, struct store *store)
{
    HOLD_LOCK(&notifier->lock);

    if (wakes_take(store, notifier->outgoing))
        g_cond_signal(&notifier->posted);
}
