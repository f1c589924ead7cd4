/* Adding up what a batch manager says of its nodes and jobs. */
#include "adapters/batch_capacity.h"

static int64_t share(int64_t sum, int64_t parts, int64_t part)
{
    return sum / parts + (part < sum % parts);
}

void batch_spread_use(GHashTable *index, const GPtrArray *names, const struct node_use *use)
{
    const struct resources *sum = &use->amount;

    for (unsigned i = 0; i < names->len; i++) {
        struct node *node = g_hash_table_lookup(index, names->pdata[i]);
        struct node_use part = *use;
        part.amount = (struct resources){share(sum->cpus, names->len, i),
                                         share(sum->memory_mib, names->len, i),
                                         share(sum->gpus, names->len, i)};
        if (node)
            node_add_use(node, &part);
    }
}

static bool has_room(const struct node *node, const char *token)
{
    for (unsigned i = 0; node->uses && i < node->uses->len; i++) {
        const struct node_use *use = &g_array_index(node->uses, struct node_use, i);
        if (g_str_equal(use->token, token) && use->amount.cpus > node->free.cpus)
            return false;
    }
    return true;
}

bool batch_has_room(const GArray *nodes, const char *token)
{
    for (unsigned i = 0; i < nodes->len; i++)
        if (!has_room(&g_array_index(nodes, struct node, i), token))
            return false;
    return true;
}

int64_t batch_memory_share(const GArray *nodes)
{
    int64_t least = INT64_MAX;

    for (unsigned i = 0; i < nodes->len; i++) {
        const struct node *node = &g_array_index(nodes, struct node, i);
        least = MIN(least, node->total.memory_mib / MAX(node->total.cpus, 1));
    }
    return nodes->len ? least : 0;
}

void batch_count_job(struct local_queue *queue, enum local_state state, int64_t cpus)
{
    if (state == LOCAL_WAITING || state == LOCAL_STUCK || state == LOCAL_HELD) {
        queue->waiting_jobs++;
        queue->waiting_cpus += cpus;
    } else if (state == LOCAL_RUNNING) {
        queue->running_jobs++;
        queue->running_cpus += cpus;
    }
}
