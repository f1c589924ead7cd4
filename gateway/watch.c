/* inotify on the attempts' folders. An event is only a hint to look now: NFS gives none, so every
 * folder is also looked at in turn, and nothing here needs to succeed. */
#include "gateway/gateway.h"

#include "common/tree.h"
#include "gateway/runner/hooks.h"

#include <glib-unix.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

struct watch {
    struct gateway *gateway;
    int fd;
    guint source;
    GHashTable *attempts; /* by watch descriptor */
    GHashTable *descriptors;
};

static gboolean read_events(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    const struct watch *watch = data;
    alignas(struct inotify_event) char buffer[16384];
    ssize_t size = read(fd, buffer, sizeof buffer);

    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const struct inotify_event *)(buffer + at);
        struct attempt *attempt = g_hash_table_lookup(watch->attempts, GINT_TO_POINTER(event->wd));
        if (attempt && event->len > 0 &&
            (g_str_equal(event->name, SPOOL_CLAIM) || g_str_equal(event->name, SPOOL_RESULT))) {
            attempt->look_at = 0;
            gateway_touch(watch->gateway, attempt);
        }
        at += (ssize_t)(sizeof *event + event->len);
    }
    return G_SOURCE_CONTINUE;
}

struct watch *watch_new(struct gateway *gateway)
{
    struct watch *watch = g_new0(struct watch, 1);

    watch->gateway = gateway;
    watch->fd = hook_set("without-inotify") ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    watch->attempts = g_hash_table_new(NULL, NULL);
    watch->descriptors = g_hash_table_new(NULL, NULL);
    if (watch->fd >= 0)
        watch->source = g_unix_fd_add(watch->fd, G_IO_IN, read_events, watch);
    return watch;
}

void watch_free(struct watch *watch)
{
    g_clear_handle_id(&watch->source, g_source_remove);
    fd_close(&watch->fd);
    g_hash_table_unref(watch->attempts);
    g_hash_table_unref(watch->descriptors);
    g_free(watch);
}

void watch_add(struct watch *watch, struct attempt *attempt)
{
    g_autofree char *folder =
        g_build_filename(watch->gateway->config->spool, attempt->order->token, NULL);
    int descriptor = inotify_add_watch(watch->fd, folder, IN_CREATE | IN_DONT_FOLLOW | IN_ONLYDIR);

    if (descriptor < 0)
        return;
    g_hash_table_insert(watch->attempts, GINT_TO_POINTER(descriptor), attempt);
    g_hash_table_insert(watch->descriptors, attempt, GINT_TO_POINTER(descriptor));
}

void watch_remove(struct watch *watch, const struct attempt *attempt)
{
    void *descriptor;

    if (!g_hash_table_steal_extended(watch->descriptors, attempt, NULL, &descriptor))
        return;
    inotify_rm_watch(watch->fd, GPOINTER_TO_INT(descriptor));
    g_hash_table_remove(watch->attempts, descriptor);
}
