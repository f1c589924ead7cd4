/* A table from sockets to moments on the monotonic clock. */
#include "metasched/api/deadlines.h"

#include "common/autoptr.h"

#include <stdbool.h>
#include <sys/socket.h>

struct deadlines {
    GMutex lock;
    GHashTable *by_socket;
};

struct deadlines *deadlines_new(void)
{
    struct deadlines *deadlines = g_new(struct deadlines, 1);

    g_mutex_init(&deadlines->lock);
    deadlines->by_socket = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return deadlines;
}

void deadlines_free(struct deadlines *deadlines)
{
    g_hash_table_unref(deadlines->by_socket);
    g_mutex_clear(&deadlines->lock);
    g_free(deadlines);
}

void deadline_set(struct deadlines *deadlines, int socket, int64_t seconds)
{
    HOLD_LOCK(&deadlines->lock);
    const int64_t moment = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;

    g_hash_table_insert(deadlines->by_socket, GINT_TO_POINTER(socket),
                        g_memdup2(&moment, sizeof moment));
}

void deadline_clear(struct deadlines *deadlines, int socket)
{
    HOLD_LOCK(&deadlines->lock);

    g_hash_table_remove(deadlines->by_socket, GINT_TO_POINTER(socket));
}

static gboolean end_if_overdue(void *socket, void *moment, void *now)
{
    const bool overdue = *(int64_t *)moment <= *(int64_t *)now;

    if (overdue)
        shutdown(GPOINTER_TO_INT(socket), SHUT_RDWR);
    return overdue;
}

void deadlines_enforce(struct deadlines *deadlines)
{
    HOLD_LOCK(&deadlines->lock);
    int64_t now = g_get_monotonic_time();

    g_hash_table_foreach_remove(deadlines->by_socket, end_if_overdue, &now);
}
