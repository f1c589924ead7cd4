/* A job goes on the tightest nodes that can each take an even part of it. Failing that, it goes
 * unevenly on the roomiest. As in Slurm, every node gets a task, and one of a job's GPUs. */
#include "info-service/fit.h"

/* The most of the job that one node can take. */
struct bid {
    size_t node;
    struct resources room;
    int64_t tasks;
    int64_t job_gpus;
};

static int64_t job_gpus_of(const struct request *request)
{
    return request->gpus_per == GPUS_PER_JOB ? request->gpus : 0;
}

static int64_t divide_up(int64_t amount, int64_t parts)
{
    return (amount + parts - 1) / parts;
}

struct resources fit_need(const struct site *site, const struct request *request, int64_t tasks,
                          int64_t job_gpus)
{
    const int64_t gpus[] = {[GPUS_PER_NODE] = request->gpus,
                            [GPUS_PER_TASK] = request->gpus * tasks,
                            [GPUS_PER_JOB] = job_gpus};
    struct resources need = {.cpus = tasks * request->cpus_per_task,
                             .gpus = gpus[request->gpus_per]};
    const int64_t units[] = {
        [MEMORY_PER_NODE] = 1, [MEMORY_PER_CPU] = need.cpus, [MEMORY_PER_GPU] = need.gpus};

    need.memory_mib = request->memory_mib ? request->memory_mib * units[request->memory_per]
                                          : site->status.memory_mib_per_cpu * need.cpus;
    return need;
}

struct resources fit_least_need(const struct site *site, const struct request *request)
{
    const int64_t gpus = job_gpus_of(request);
    const int64_t nodes =
        request->nodes ? request->nodes : MIN(request->tasks, gpus ? gpus : INT_MAX);

    return fit_need(site, request, divide_up(request->tasks, nodes), divide_up(gpus, nodes));
}

/* How many more times `step` fits into `room`. */
static int64_t steps(int64_t room, int64_t step)
{
    return step > 0 ? room / step : INT_MAX;
}

static int64_t further(struct resources room, struct resources first, struct resources second)
{
    const int64_t by_cpus = steps(room.cpus - first.cpus, second.cpus - first.cpus);
    const int64_t by_gpus = steps(room.gpus - first.gpus, second.gpus - first.gpus);
    const int64_t by_memory =
        steps(room.memory_mib - first.memory_mib, second.memory_mib - first.memory_mib);

    return MIN(MIN(by_cpus, by_gpus), by_memory);
}

/* Whether the node may be used and holds `least`. `room` gets what it has. */
static inline bool is_candidate(const struct node *node, const struct request *request,
                                enum fit_against against, uint64_t partitions,
                                struct resources least, struct resources *room)
{
    *room = against == FIT_NOW ? node->free : node->total;
    if (node->total.memory_mib == 0) /* its manager does not count memory */
        room->memory_mib = INT64_MAX;
    return resources_hold(*room, least) && (against == FIT_EVER || node->state == NODE_UP) &&
           !(request->exclusive && (node->partial || room->cpus < node->total.cpus)) &&
           (!node->partitions || node->partitions & partitions);
}

static GArray *collect_bids(const struct site *site, const struct request *request,
                            enum fit_against against, uint64_t partitions)
{
    GArray *bids = g_array_new(FALSE, FALSE, sizeof(struct bid));
    const int64_t one_gpu = job_gpus_of(request) > 0;
    const struct resources least = fit_need(site, request, 1, one_gpu);
    const struct resources two_tasks = fit_need(site, request, 2, one_gpu);
    const struct resources two_gpus = fit_need(site, request, 1, 2);

    for (size_t i = 0; i < site->nodes->len; i++) {
        struct bid bid = {i};

        if (!is_candidate(&g_array_index(site->nodes, struct node, i), request, against, partitions,
                          least, &bid.room))
            continue;
        bid.tasks = 1 + further(bid.room, least, two_tasks);
        if (request->tasks_per_node)
            bid.tasks = MIN(bid.tasks, request->tasks_per_node);
        bid.job_gpus = one_gpu ? 1 + further(bid.room, least, two_gpus) : 0;
        g_array_append_val(bids, bid);
    }
    return bids;
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* GPUs first, so that jobs without them leave those nodes for last. */
static int tightest_first(const void *left, const void *right)
{
    const struct bid *a = left, *b = right;
    const int by_gpus = compare(a->room.gpus, b->room.gpus);

    return by_gpus ? by_gpus : compare(a->room.cpus, b->room.cpus);
}

static int most_tasks_first(const void *left, const void *right)
{
    const struct bid *a = left, *b = right;

    return a->tasks != b->tasks ? compare(b->tasks, a->tasks) : compare(b->job_gpus, a->job_gpus);
}

static int most_gpus_first(const void *left, const void *right)
{
    const struct bid *a = left, *b = right;

    return a->job_gpus != b->job_gpus ? compare(b->job_gpus, a->job_gpus)
                                      : compare(b->tasks, a->tasks);
}

/* Each of these moves its choice to the front of the bids, and returns its length or 0. */
static size_t choose_evenly(GArray *bids, const struct request *request)
{
    const size_t nodes = (size_t)MAX(request->nodes, 1);
    const int64_t tasks = divide_up(request->tasks, (int64_t)nodes);
    const int64_t gpus = divide_up(job_gpus_of(request), (int64_t)nodes);
    struct bid *all = &g_array_index(bids, struct bid, 0);
    size_t able = 0, best = 0;

    for (size_t i = 0; i < bids->len; i++)
        if (all[i].tasks >= tasks && all[i].job_gpus >= gpus) {
            const struct bid bid = all[i];

            all[i] = all[able];
            all[able] = bid;
            best = tightest_first(&bid, &all[best]) < 0 ? able : best;
            able++;
        }
    if (able < nodes)
        return 0;
    if (nodes == 1)
        all[0] = all[best];
    else
        qsort(all, able, sizeof *all, tightest_first);
    return nodes;
}

static size_t choose_roomiest(GArray *bids, const struct request *request, GCompareFunc order)
{
    const int64_t wanted_gpus = job_gpus_of(request);
    const int64_t open = MIN(request->tasks, wanted_gpus ? wanted_gpus : INT_MAX);
    const size_t most = (size_t)(request->nodes ? request->nodes : open);
    int64_t tasks = 0, gpus = 0;

    g_array_sort(bids, order);
    for (size_t count = 1; count <= MIN(bids->len, most); count++) {
        tasks += g_array_index(bids, struct bid, count - 1).tasks;
        gpus += g_array_index(bids, struct bid, count - 1).job_gpus;
        if (tasks >= request->tasks && gpus >= wanted_gpus && count >= (size_t)request->nodes)
            return count;
    }
    return 0;
}

/* One node's part of `*left`: an even one, unless the later nodes could not take the rest. */
static int64_t take_part(int64_t *left, int64_t nodes_left, int64_t most, int64_t most_later)
{
    const int64_t even = MIN(divide_up(*left, nodes_left), most);
    const int64_t part = MAX(even, *left - most_later);

    *left -= part;
    return part;
}

static GArray *divide(const struct site *site, const struct request *request,
                      const struct bid *chosen, size_t count)
{
    GArray *shares = g_array_sized_new(FALSE, FALSE, sizeof(struct share), (guint)count);
    int64_t tasks_left = request->tasks, gpus_left = job_gpus_of(request);
    struct bid later = {0};

    for (size_t i = 0; i < count; i++) {
        later.tasks += chosen[i].tasks;
        later.job_gpus += chosen[i].job_gpus;
    }
    for (size_t i = 0; i < count; i++) {
        const int64_t nodes_left = (int64_t)(count - i);

        later.tasks -= chosen[i].tasks;
        later.job_gpus -= chosen[i].job_gpus;
        const int64_t tasks = take_part(&tasks_left, nodes_left, chosen[i].tasks, later.tasks);
        const int64_t gpus = take_part(&gpus_left, nodes_left, chosen[i].job_gpus, later.job_gpus);
        const struct share share = {
            chosen[i].node, request->exclusive
                                ? g_array_index(site->nodes, struct node, chosen[i].node).total
                                : fit_need(site, request, tasks, gpus)};

        g_array_append_val(shares, share);
    }
    return shares;
}

/* Most jobs are one task, which needs no list of bids. */
static GArray *fit_one_task(const struct site *site, const struct request *request,
                            enum fit_against against, uint64_t partitions)
{
    const struct resources need = fit_need(site, request, 1, job_gpus_of(request));
    const struct node *nodes = (const void *)site->nodes->data;
    struct bid best = {0};

    for (size_t i = 0; i < site->nodes->len; i++) {
        struct bid bid = {i, .tasks = 1, .job_gpus = job_gpus_of(request)};

        if (is_candidate(&nodes[i], request, against, partitions, need, &bid.room) &&
            (!best.tasks || tightest_first(&bid, &best) < 0))
            best = bid;
    }
    return best.tasks ? divide(site, request, &best, 1) : NULL;
}

static GArray *fit_among(const struct site *site, const struct request *request,
                         enum fit_against against, uint64_t partitions)
{
    if (request->tasks == 1)
        return fit_one_task(site, request, against, partitions);
    g_autoptr(GArray) bids = collect_bids(site, request, against, partitions);

    if (bids->len == 0)
        return NULL;
    size_t count = choose_evenly(bids, request);

    if (!count)
        count = choose_roomiest(bids, request, most_tasks_first);
    if (!count && job_gpus_of(request))
        count = choose_roomiest(bids, request, most_gpus_first);
    return count ? divide(site, request, &g_array_index(bids, struct bid, 0), count) : NULL;
}

/* Nodes are mostly alike, so the first few mostly settle it. */
bool fit_ever(const struct site *site, const struct request *request)
{
    struct site first = *site;
    GArray few = {site->nodes->data, MIN(site->nodes->len, (guint)MAX(request->nodes, 1))};

    first.nodes = &few;
    g_autoptr(GArray) shares = fit_request(&first, request, FIT_EVER);

    if (!shares)
        shares = fit_request(site, request, FIT_EVER);
    return shares != NULL;
}

GArray *fit_request(const struct site *site, const struct request *request,
                    enum fit_against against)
{
    const GArray *partitions = site->status.offer.partitions;

    if (!partitions || partitions->len == 0)
        return fit_among(site, request, against, UINT64_MAX);
    for (size_t i = 0; i < partitions->len; i++) {
        const struct partition *partition = &g_array_index(partitions, struct partition, i);
        g_autoptr(GArray) shares = partition_admits(partition, request->queue, request)
                                       ? fit_among(site, request, against, UINT64_C(1) << i)
                                       : NULL;

        if (shares && (!partition->max_nodes || shares->len <= partition->max_nodes))
            return g_steal_pointer(&shares);
    }
    return NULL;
}
