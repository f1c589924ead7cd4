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
    if (local_state_waits(state)) {
        queue->waiting_jobs++;
        queue->waiting_cpus += cpus;
    } else if (state == LOCAL_RUNNING) {
        queue->running_jobs++;
        queue->running_cpus += cpus;
    }
}

struct resources batch_node_need(const struct request *request, int64_t nodes)
{
    const int64_t tasks = share(request->tasks, nodes, 0);
    const int64_t gpus[] = {[GPUS_PER_NODE] = request->gpus,
                            [GPUS_PER_TASK] = request->gpus * tasks,
                            [GPUS_PER_JOB] = share(request->gpus, nodes, 0)};
    struct resources need = {tasks * request->cpus_per_task, .gpus = gpus[request->gpus_per]};
    const int64_t units[] = {
        [MEMORY_PER_NODE] = 1, [MEMORY_PER_CPU] = need.cpus, [MEMORY_PER_GPU] = need.gpus};

    need.memory_mib = request->memory_mib * units[request->memory_per];
    return need;
}

/* Any order will do that stays the same. */
static int compare_uses(const void *left, const void *right)
{
    const struct node_use *a = left, *b = right;
    int by_token = strcmp(a->token, b->token);

    if (a->until != b->until)
        return a->until < b->until ? -1 : 1;
    return by_token ? by_token : memcmp(&a->amount, &b->amount, sizeof a->amount);
}

void batch_count_free(struct node *node)
{
    struct resources *left = &node->free;

    *left = node->total;
    if (!node->uses)
        return;
    g_array_sort(node->uses, compare_uses);
    for (unsigned i = 0; i < node->uses->len; i++) {
        const struct resources *taken = &g_array_index(node->uses, struct node_use, i).amount;
        left->cpus = MAX(left->cpus - taken->cpus, 0);
        left->memory_mib = MAX(left->memory_mib - taken->memory_mib, 0);
        left->gpus = MAX(left->gpus - taken->gpus, 0);
    }
}

void batch_add_partition(struct capacity *capacity, const struct partition *partition)
{
    bool endless = !partition->max_time_s || (capacity->partitions->len && !capacity->max_time_s);

    capacity->max_time_s = endless ? 0 : MAX(capacity->max_time_s, partition->max_time_s);
    g_array_append_vals(capacity->partitions, partition, 1);
}

struct resources *batch_share_of(GArray *hosts, const char *name)
{
    for (unsigned i = hosts->len; i-- > 0;)
        if (g_str_equal(g_array_index(hosts, struct booked_node, i).name, name))
            return &g_array_index(hosts, struct booked_node, i).amount;
    const struct booked_node added = {g_strdup(name)};
    g_array_append_val(hosts, added);
    return &g_array_index(hosts, struct booked_node, hosts->len - 1).amount;
}

struct site_reservation batch_window(const char *name, int64_t start, int64_t end,
                                     const GArray *hosts)
{
    GString *names = g_string_new(NULL);
    int64_t cpus = 0;

    for (unsigned i = 0; i < hosts->len; i++) {
        const struct booked_node *host = &g_array_index(hosts, struct booked_node, i);
        g_string_append_printf(names, "%s%s", i ? "," : "", host->name);
        cpus += host->amount.cpus;
    }
    return (struct site_reservation){g_strdup(name), start, end, cpus,
                                     g_string_free(names, hosts->len == 0)};
}

void batch_limit_free(struct node *node)
{
    const struct resources counted = node->free;

    batch_count_free(node);
    node->free = (struct resources){MIN(node->free.cpus, counted.cpus),
                                    MIN(node->free.memory_mib, counted.memory_mib),
                                    MIN(node->free.gpus, counted.gpus)};
}
