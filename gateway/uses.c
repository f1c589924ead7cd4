/* Completing the nodes' uses. */
#include "gateway/uses.h"

#include "common/hostlist.h"
#include "gateway/attempt.h"
#include "gateway/windows.h"

/* The runner keeps an attempt's limit to the second, where a manager rounds it or has none. */
static void time_jobs(GArray *uses, int64_t ahead, GHashTable *attempts, int64_t now)
{
    for (unsigned i = 0; uses && i < uses->len; i++) {
        struct node_use *use = &g_array_index(uses, struct node_use, i);
        const struct attempt *attempt = g_hash_table_lookup(attempts, use->token);

        if (attempt && attempt->status.started_at)
            use->until = attempt_deadline(attempt);
        else if (use->until)
            use->until -= ahead;
        else if (attempt)
            use->until = now + attempt->order->spec->request.time_s * 1000;
    }
}

void uses_time(GArray *nodes, int64_t ahead, GHashTable *attempts, int64_t now)
{
    for (unsigned i = 0; i < nodes->len; i++)
        time_jobs(g_array_index(nodes, struct node, i).uses, ahead, attempts, now);
}

static void open_nodes(GHashTable *index, const char *list)
{
    g_autoptr(GPtrArray) names = hostlist_expand(list);

    for (unsigned i = 0; i < names->len; i++) {
        struct node *node = g_hash_table_lookup(index, names->pdata[i]);
        if (node && node->state == NODE_RESERVED)
            node->state = NODE_UP;
    }
}

bool uses_open_reserved(GArray *nodes, const GArray *reservations, int64_t now)
{
    g_autoptr(GHashTable) index = node_index_new(nodes);
    bool explained = true;

    for (unsigned i = 0; i < reservations->len; i++) {
        const struct site_reservation *reservation =
            &g_array_index(reservations, struct site_reservation, i);
        if (reservation->nodes && reservation->start <= now + CLOCK_TOLERANCE_MS)
            open_nodes(index, reservation->nodes);
    }
    for (unsigned i = 0; i < nodes->len; i++) {
        struct node *node = &g_array_index(nodes, struct node, i);
        if (node->state != NODE_RESERVED)
            continue;
        node->state = NODE_UP;
        node->free = (struct resources){0};
        explained = false;
    }
    return explained;
}

void uses_add_reservation(GHashTable *index, const struct site_reservation *reservation)
{
    g_autoptr(GPtrArray) names = hostlist_expand(reservation->nodes);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    int64_t cpus = 0;

    for (unsigned i = 0; i < names->len; i++) {
        struct node *node = g_hash_table_lookup(index, names->pdata[i]);
        if (node) {
            g_ptr_array_add(nodes, node);
            cpus += node->total.cpus;
        }
    }
    for (unsigned i = 0; i < nodes->len; i++) {
        struct node *node = nodes->pdata[i];
        int64_t share = (reservation->cpus + names->len - 1) / MAX(names->len, 1);
        struct node_use use = {
            .from = reservation->start, .until = reservation->end, .amount = node->total};

        /* One of single cores leaves memory and GPUs to others. */
        if (share > 0 && share * nodes->len < cpus)
            use.amount = (struct resources){.cpus = MIN(share, node->total.cpus)};
        node_add_use(node, &use);
    }
}

void uses_add_windows(GArray *nodes, const GArray *windows, GArray *reservations)
{
    for (unsigned i = 0; i < windows->len; i++) {
        const struct window *window = &g_array_index(windows, struct window, i);
        struct site_reservation reservation = {g_strdup(window->reason), window->start, window->end,
                                               .nodes = g_strdup(window->nodes)};

        for (unsigned n = 0; n < nodes->len; n++) {
            struct node *node = &g_array_index(nodes, struct node, n);
            if (!window_has_node(window, node->name))
                continue;
            node_add_use(node, &(struct node_use){.from = window->start,
                                                  .until = window->end,
                                                  .amount = node->total});
            reservation.cpus += node->total.cpus;
        }
        g_array_append_val(reservations, reservation);
    }
}
