/* Putting a request in the terms that a Grid Engine cluster has. */
#include "adapters/batch_capacity.h"
#include "adapters/gridengine_layout.h"

struct shape {
    const char *environment; /* NULL: one slot */
    int64_t slots;
    struct resources need; /* on each host, or of all where the slots may fall in any way */
};

static bool is_among(const struct cluster_queue *queue, char *const *queues)
{
    return !*queues || g_strv_contains((const char *const *)queues, queue->name);
}

static int64_t most_slots(const struct layout *layout, char *const *queues)
{
    int64_t most = 0;

    for (unsigned i = 0; i < layout->queues->len; i++) {
        const struct cluster_queue *queue = &g_array_index(layout->queues, struct cluster_queue, i);
        if (is_among(queue, queues))
            most = MAX(most, queue->most_slots);
    }
    return most;
}

static const char *find_environment(const struct layout *layout, char *const *queues, int64_t rule)
{
    for (unsigned i = 0; i < layout->environments->len; i++) {
        const struct environment *each =
            &g_array_index(layout->environments, struct environment, i);
        for (unsigned j = 0; each->rule == rule && j < layout->queues->len; j++) {
            const struct cluster_queue *queue =
                &g_array_index(layout->queues, struct cluster_queue, j);
            if (is_among(queue, queues) &&
                g_strv_contains((const char *const *)queue->environments, each->name))
                return each->name;
        }
    }
    return NULL;
}

/* Whether the slots may fall on the hosts in any way. */
static bool is_loose(const struct request *request)
{
    return !request->nodes && !request->tasks_per_node && request->cpus_per_task == 1 &&
           request->tasks > 1 && (!request->memory_mib || request->memory_per == MEMORY_PER_CPU) &&
           (!request->gpus || request->gpus_per == GPUS_PER_TASK);
}

static bool shape_on(const struct layout *layout, const struct request *request,
                     char *const *queues, int64_t hosts, struct shape *shape)
{
    shape->need = batch_node_need(request, hosts);
    shape->slots = shape->need.cpus * hosts;
    shape->environment = NULL;
    if (shape->slots == 1)
        return true;
    if (hosts == 1)
        shape->environment = find_environment(layout, queues, RULE_ONE_HOST);
    if (!shape->environment)
        shape->environment = find_environment(layout, queues, shape->need.cpus);
    return shape->environment != NULL;
}

static bool find_shape(const struct layout *layout, const struct request *request,
                       char *const *queues, struct shape *shape)
{
    *shape = (struct shape){find_environment(layout, queues, RULE_FILL_UP), request->tasks,
                            batch_node_need(request, 1)};
    if (!shape->environment)
        shape->environment = find_environment(layout, queues, RULE_ROUND_ROBIN);
    if (is_loose(request) && shape->environment)
        return true;
    if (request->nodes)
        return shape_on(layout, request, queues, request->nodes, shape);

    int64_t tasks = MIN(request->tasks, most_slots(layout, queues) / request->cpus_per_task);
    if (request->tasks_per_node)
        tasks = MIN(tasks, request->tasks_per_node);
    for (; tasks > 0; tasks--)
        if (shape_on(layout, request, queues, (request->tasks + tasks - 1) / tasks, shape))
            return true;
    return false;
}

static void add_pair(GStrvBuilder *options, const char *option, char *taken_value)
{
    g_strv_builder_add(options, option);
    g_strv_builder_add(options, taken_value);
    g_free(taken_value);
}

/* A slot's share is rounded down, so that the shares never add up to more than there is. */
static void add_shape(GStrvBuilder *options, const struct layout *layout, const struct shape *shape)
{
    enum { MILLION = 1000000 };
    const struct resources need = shape->need;
    int64_t kib = need.memory_mib * 1024 / (layout->memory.per_slot ? need.cpus : 1);
    int64_t gpus = need.gpus * MILLION / (layout->gpus.per_slot ? need.cpus : 1);

    if (shape->environment) {
        g_strv_builder_add(options, "-pe");
        add_pair(options, shape->environment, g_strdup_printf("%" G_GINT64_FORMAT, shape->slots));
    }
    if (kib && layout->memory.name)
        add_pair(options, "-l",
                 g_strdup_printf("%s=%" G_GINT64_FORMAT "K", layout->memory.name, kib));
    if (gpus && layout->gpus.name)
        add_pair(options, "-l",
                 g_strdup_printf("%s=%" G_GINT64_FORMAT ".%06d", layout->gpus.name, gpus / MILLION,
                                 (int)(gpus % MILLION)));
}

static bool check_means(const struct layout *layout, const struct request *request,
                        char *const *queues, struct shape *shape, GError **error)
{
    if (request->gpus && !layout->gpus.name)
        return fail(error, ERR_UNSUPPORTED, _("Grid Engine has no consumable for GPUs here"));
    if (request->exclusive && !layout->exclusive)
        return fail(error, ERR_UNSUPPORTED,
                    _("Grid Engine has no complex here that takes a host whole"));
    if (find_shape(layout, request, queues, shape))
        return true;
    g_autofree char *described = request_describe(request);
    return fail(error, ERR_UNSUPPORTED, _("Grid Engine has no parallel environment here for %s"),
                described);
}

GStrv layout_options(const struct layout *layout, const struct request *request,
                     char *const *queues, GError **error)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    struct shape shape = {0};

    if (!check_means(layout, request, queues, &shape, error))
        return NULL;
    add_shape(options, layout, &shape);
    if (request->exclusive)
        add_pair(options, "-l", g_strconcat(layout->exclusive, "=true", NULL));
    return g_strv_builder_end(options);
}

/* Taking turns reaches every host. Filling up does only where all but one are booked whole. */
static bool shape_of_booking(const struct layout *layout, const GArray *nodes, struct shape *shape)
{
    char *const any[] = {NULL};
    const int64_t first = g_array_index(nodes, struct booked_node, 0).amount.cpus;
    bool even = true;

    for (unsigned i = 0; i < nodes->len; i++) {
        const struct resources *amount = &g_array_index(nodes, struct booked_node, i).amount;
        even &= amount->cpus == first;
        shape->slots += amount->cpus;
        shape->need.memory_mib += amount->memory_mib;
        shape->need.gpus += amount->gpus;
    }
    shape->need.cpus = MAX(shape->slots, 1);

    const int64_t rules[] = {nodes->len == 1 ? RULE_ONE_HOST : 0, even ? first : 0,
                             RULE_ROUND_ROBIN, RULE_FILL_UP};
    for (size_t i = 0; i < G_N_ELEMENTS(rules) && shape->slots > 1 && !shape->environment; i++)
        shape->environment = find_environment(layout, any, rules[i]);
    return shape->slots == 1 || shape->environment;
}

/* A queue need not be on every host, and only a pattern may name an instance that is not there. */
static char *instance_pattern(const struct layout *layout, const GArray *nodes)
{
    GString *pattern = g_string_new("(");

    for (unsigned i = 0; i < layout->queues->len; i++)
        g_string_append_printf(pattern, "%s%s", i ? "|" : "",
                               g_array_index(layout->queues, struct cluster_queue, i).name);
    g_string_append(pattern, ")@(");
    for (unsigned i = 0; i < nodes->len; i++)
        g_string_append_printf(pattern, "%s%s", i ? "|" : "",
                               g_array_index(nodes, struct booked_node, i).name);
    return g_string_free(g_string_append_c(pattern, ')'), FALSE);
}

GStrv layout_reservation_options(const struct layout *layout,
                                 const struct native_reservation *reservation, GError **error)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    const GArray *nodes = reservation->nodes;
    struct shape shape = {0};

    if (!shape_of_booking(layout, nodes, &shape)) {
        error_set(error, ERR_UNSUPPORTED,
                  _("Grid Engine has no parallel environment here for the reservation"));
        return NULL;
    }
    add_shape(options, layout, &shape);
    add_pair(options, "-u", g_strjoinv(",", (char **)reservation->users));
    add_pair(options, "-q", instance_pattern(layout, nodes));
    return g_strv_builder_end(options);
}
