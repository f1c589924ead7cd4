/* What the gateway knows of the nodes' timelines beyond the adapter. No I/O and no clock. */
#include "adapters/hostlist.h"
#include "gateway/gateway.h"

/* The runner keeps an attempt's limit to the second, where a manager rounds it or has none. */
static void time_attempts(GArray *uses, GHashTable *attempts, int64_t now)
{
    for (unsigned i = 0; uses && i < uses->len; i++) {
        struct node_use *use = &g_array_index(uses, struct node_use, i);
        const struct attempt *attempt = g_hash_table_lookup(attempts, use->token);

        if (attempt && attempt->status.started_at)
            use->until = attempt_deadline(attempt);
        else if (attempt && !use->until)
            use->until = now + attempt->order->spec->request.time_s * 1000;
    }
}

static void add_reservation(GHashTable *index, const struct site_reservation *reservation)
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

void uses_complete(GArray *nodes, GHashTable *attempts, const GArray *reservations, int64_t now)
{
    g_autoptr(GHashTable) index = node_index_new(nodes);

    for (unsigned i = 0; i < nodes->len; i++)
        time_attempts(g_array_index(nodes, struct node, i).uses, attempts, now);
    for (unsigned i = 0; reservations && i < reservations->len; i++) {
        const struct site_reservation *reservation =
            &g_array_index(reservations, struct site_reservation, i);
        if (reservation->nodes && reservation->end > now)
            add_reservation(index, reservation);
    }
}
