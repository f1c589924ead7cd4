/* A visitor stands in two queues, the oldest first: that of all, and that of its network. */
#include "metasched/api/lobby.h"

#include <glib.h>
#include <sys/socket.h>

struct lobby {
    int64_t room;
    GQueue all;
    GHashTable *networks; /* a GQueue by each one that has a visitor */
};

struct visitor {
    int socket;
    char *network; /* NULL once it is in no queue */
    GList among_all, among_network;
};

struct lobby *lobby_new(int64_t room)
{
    struct lobby *lobby = g_new0(struct lobby, 1);

    lobby->room = room;
    lobby->networks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return lobby;
}

void lobby_free(struct lobby *lobby)
{
    g_hash_table_unref(lobby->networks);
    g_free(lobby);
}

static void step_out(struct lobby *lobby, struct visitor *visitor)
{
    GQueue *neighbours = g_hash_table_lookup(lobby->networks, visitor->network);

    g_queue_unlink(&lobby->all, &visitor->among_all);
    g_queue_unlink(neighbours, &visitor->among_network);
    if (neighbours->length == 0)
        g_hash_table_remove(lobby->networks, visitor->network);
    g_clear_pointer(&visitor->network, g_free);
}

/* `room` is at least 1, so the queue stays. */
static void trim(struct lobby *lobby, GQueue *queue, int64_t room)
{
    while (queue->length > room) {
        struct visitor *oldest = g_queue_peek_head(queue);

        shutdown(oldest->socket, SHUT_RDWR);
        step_out(lobby, oldest);
    }
}

struct visitor *lobby_enter(struct lobby *lobby, int socket, const char *network,
                            int64_t room_for_network)
{
    struct visitor *visitor = g_new(struct visitor, 1);
    GQueue *neighbours = g_hash_table_lookup(lobby->networks, network);

    *visitor = (struct visitor){socket, g_strdup(network), {visitor}, {visitor}};
    if (!neighbours)
        g_hash_table_insert(lobby->networks, g_strdup(network), neighbours = g_new0(GQueue, 1));
    g_queue_push_tail_link(&lobby->all, &visitor->among_all);
    g_queue_push_tail_link(neighbours, &visitor->among_network);
    trim(lobby, neighbours, room_for_network);
    trim(lobby, &lobby->all, lobby->room);
    return visitor;
}

void lobby_leave(struct lobby *lobby, struct visitor *visitor)
{
    if (visitor && visitor->network)
        step_out(lobby, visitor);
    g_free(visitor);
}
