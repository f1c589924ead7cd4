/* PBS's queues and vnodes as partitions and nodes. The vnodes of a host make one node, since a
 * job's chunk may span them. */
#include "adapters/pbs_output.h"

enum { ROUTE_MAX_DEPTH = 4 };

static void add_jobs_of(const json_t *vnode, json_t *ids)
{
    g_auto(GStrv) items = g_strsplit_set(pbs_text(vnode, "jobs"), ", ", -1);

    for (char **item = items; *item; item++) {
        (*item)[strcspn(*item, "/")] = '\0'; /* the CPU's number */
        if (g_ascii_isdigit(**item))
            json_object_set_new(ids, *item, json_true());
    }
}

void pbs_list_placed_jobs(json_t *vnodes, json_t *ids)
{
    const char *name;
    const json_t *vnode;

    json_object_foreach (vnodes, name, vnode)
        add_jobs_of(vnode, ids);
}

/* Queues */

static bool is_open(const json_t *queue)
{
    return g_str_equal(pbs_text(queue, "enabled"), "True") &&
           g_str_equal(pbs_text(queue, "started"), "True");
}

/* Adds the queues in which a job for `name` may come to run, routes followed. */
static void add_destinations(json_t *queues, const char *name, json_t *found)
{
    g_autoptr(json_t) level = json_pack("[s]", name);

    for (int depth = 0; depth < ROUTE_MAX_DEPTH; depth++) {
        g_autoptr(json_t) names = g_steal_pointer(&level);
        const json_t *item;
        size_t i;

        level = json_array();
        json_array_foreach (names, i, item) {
            json_t *queue = json_object_get(queues, json_string_value(item));
            g_auto(GStrv) next = g_strsplit(pbs_text(queue, "route_destinations"), ",", -1);
            if (queue && !*next)
                json_object_set(found, json_string_value(item), queue);
            for (char **each = next; *each; each++)
                json_array_append_new(level, json_string(g_strstrip(*each)));
        }
    }
}

static int64_t limit_of(const json_t *queue, const char *resource)
{
    g_autofree char *key = g_strconcat("resources_max.", resource, NULL);

    return batch_seconds(pbs_text(queue, key));
}

/* The queue's own, or else the largest of those that it leads to, or else the server's. */
static int64_t find_limit(const struct pbs_survey *survey, const char *name, json_t *destinations,
                          const char *resource)
{
    int64_t own = limit_of(json_object_get(survey->queues, name), resource);
    int64_t largest = 0;
    const char *key;
    const json_t *queue;

    if (own)
        return own;
    json_object_foreach (destinations, key, queue) {
        int64_t limit = limit_of(queue, resource);
        limit = limit ? limit : limit_of(survey->server, resource);
        if (!limit)
            return 0;
        largest = MAX(largest, limit);
    }
    return largest;
}

/* Sites tie vnodes to a queue by their attribute `queue`, or by a resource such as Qlist that the
 * queue adds to each chunk. */
static bool serves(const json_t *vnode, const char *name, json_t *queue)
{
    static const char prefix[] = "default_chunk.";
    const char *tied = pbs_text(vnode, "queue");
    const char *key;
    const json_t *value;

    if (*tied ? !g_str_equal(tied, name) : g_str_equal(pbs_text(queue, "hasnodes"), "True"))
        return false;
    json_object_foreach (queue, key, value) {
        const char *needed = json_string_value(value);
        if (!g_str_has_prefix(key, prefix) || g_ascii_isdigit(*needed) ||
            g_str_equal(needed, "False"))
            continue;
        g_autofree char *offered = g_strconcat("resources_available.", key + strlen(prefix), NULL);
        if (!batch_listed(pbs_text(vnode, offered), needed))
            return false;
    }
    return true;
}

/* `routes` has the destinations of each partition. */
static uint64_t partitions_of(const json_t *vnode, const json_t *routes)
{
    uint64_t bits = 0;
    json_t *destinations, *queue;
    const char *name;
    size_t i;

    json_array_foreach (routes, i, destinations)
        json_object_foreach (destinations, name, queue)
            bits |= (uint64_t)serves(vnode, name, queue) << i;
    return bits;
}

/* Closed queues are left out while any is open. */
static bool add_partitions(const struct pbs_survey *survey, const char *wanted, json_t *routes,
                           struct capacity *capacity, bool *any_open, GError **error)
{
    g_auto(GStrv) names =
        g_strsplit(wanted ? wanted : pbs_text(survey->server, "default_queue"), ",", -1);

    if (!*names)
        return fail(error, ERR_INVALID_SETTINGS,
                    _("PBS has no default queue, and the settings name none"));
    for (char **name = names; *name; name++) {
        if (!json_object_get(survey->queues, *name))
            return fail(error, ERR_INVALID_SETTINGS, _("PBS has no queue \"%s\""), *name);
        *any_open |= is_open(json_object_get(survey->queues, *name));
    }
    for (char **name = names; *name && capacity->partitions->len < SITE_MAX_PARTITIONS; name++) {
        if (*any_open && !is_open(json_object_get(survey->queues, *name)))
            continue;
        json_t *destinations = json_object();
        json_array_append_new(routes, destinations);
        add_destinations(survey->queues, *name, destinations);
        int64_t time_s = find_limit(survey, *name, destinations, "walltime");
        const struct partition partition = {
            .name = g_strdup(*name),
            .max_time_s = time_s ? MAX(time_s - PBS_TIME_MARGIN_S, 1) : 0,
            .max_nodes = find_limit(survey, *name, destinations, "nodect"),
            .max_cpus = find_limit(survey, *name, destinations, "ncpus")};
        batch_add_partition(capacity, &partition);
    }
    return true;
}

/* Nodes */

/* A vnode has a list of states. `free` includes one that is partly used. */
static enum node_state vnode_state(const json_t *vnode)
{
    g_auto(GStrv) states = g_strsplit(pbs_text(vnode, "state"), ",", -1);
    enum node_state worst = *states ? NODE_UP : NODE_DOWN;

    for (char **state = states; *state; state++) {
        if (ONE_OF(*state, "offline", "maintenance", "busy", "provisioning", "wait-provisioning"))
            worst = MAX(worst, NODE_DRAINED);
        else if (!ONE_OF(*state, "free", "job-busy", "job-exclusive", "resv-exclusive", "sleep"))
            worst = NODE_DOWN;
    }
    return worst;
}

static bool are_all_seen(const json_t *vnode, const json_t *jobs)
{
    g_autoptr(json_t) ids = json_object();
    const char *id;
    const json_t *value;

    add_jobs_of(vnode, ids);
    json_object_foreach (ids, id, value)
        if (!json_object_get(jobs, id))
            return false;
    return true;
}

/* What is assigned includes all of a reservation that has begun. Those are reported apart, so on
 * their vnodes only the jobs count, if they can be seen. */
static void add_vnode(struct node *node, const json_t *vnode, const json_t *jobs)
{
    const struct resources total = pbs_resources(vnode, "resources_available");
    struct resources taken = pbs_resources(vnode, "resources_assigned");
    enum node_state state = vnode_state(vnode);

    if (batch_listed(pbs_text(vnode, "state"), "job-exclusive") ||
        (state != NODE_UP && node->state == NODE_UP))
        taken = total;
    else if (*pbs_text(vnode, "resv") && are_all_seen(vnode, jobs))
        taken = (struct resources){0};
    if (state == NODE_UP && node->state != NODE_UP)
        node->free = (struct resources){0};
    node->state = MIN(node->state, state);
    node->total.cpus += total.cpus;
    node->total.memory_mib += total.memory_mib;
    node->total.gpus += total.gpus;
    node->free.cpus += MAX(total.cpus - taken.cpus, 0);
    node->free.memory_mib += MAX(total.memory_mib - taken.memory_mib, 0);
    node->free.gpus += MAX(total.gpus - taken.gpus, 0);
}

static void add_nodes(const struct pbs_survey *survey, const json_t *routes, GArray *nodes)
{
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal); /* plus 1 */
    const char *name;
    const json_t *vnode;

    json_object_foreach (survey->vnodes, name, vnode) {
        uint64_t partitions = partitions_of(vnode, routes);
        g_autofree char *host = pbs_host(name);
        if (!partitions || !pbs_resources(vnode, "resources_available").cpus)
            continue;
        if (!g_hash_table_contains(positions, host)) {
            const struct node added = {g_strdup(host), NODE_DOWN};
            g_array_append_val(nodes, added);
            g_hash_table_insert(positions, added.name, GUINT_TO_POINTER(nodes->len));
        }
        unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, host));
        struct node *node = &g_array_index(nodes, struct node, position - 1);
        node->partitions |= partitions;
        add_vnode(node, vnode, survey->jobs);
    }
}

static void add_uses(GHashTable *index, const json_t *job, const char *token, GPtrArray *sleepers)
{
    g_autoptr(GArray) hosts = pbs_read_chunks(pbs_text(job, "exec_vnode"));
    const char *state = pbs_text(job, "job_state");
    int64_t start = pbs_time(pbs_text(job, "stime"));
    int64_t limit_s = batch_seconds(pbs_text(job, "Resource_List.walltime"));
    bool suspended = ONE_OF(state, "S", "U");
    struct node_use use = {.until = start && limit_s ? start + limit_s * 1000 : 0};

    if (suspended ? !token : !ONE_OF(state, "R", "E"))
        return;
    g_strlcpy(use.token, token ? token : "", sizeof use.token);
    if (suspended)
        g_ptr_array_add(sleepers, (char *)token);
    for (unsigned i = 0; i < hosts->len; i++) {
        const struct booked_node *host = &g_array_index(hosts, struct booked_node, i);
        struct node *node = g_hash_table_lookup(index, host->name);
        if (!node)
            continue;
        use.amount = host->amount;
        if (strstr(pbs_text(job, "Resource_List.place"), "exclhost"))
            use.amount = node->total;
        node_add_use(node, &use);
    }
}

/* PBS frees all that a suspended job had, but its processes keep their memory and GPUs. */
static void charge_uses(struct node *node, GPtrArray *sleepers)
{
    int64_t counted = node->free.cpus;
    int64_t cpus = node->total.cpus;

    batch_limit_free(node);
    for (unsigned i = 0; node->uses && i < node->uses->len; i++) {
        const struct node_use *use = &g_array_index(node->uses, struct node_use, i);
        if (!g_ptr_array_find_with_equal_func(sleepers, use->token, g_str_equal, NULL))
            cpus -= use->amount.cpus;
    }
    node->free.cpus = CLAMP(cpus, 0, counted);
}

bool pbs_read_capacity(const struct pbs_survey *survey, const char *wanted,
                       struct capacity *capacity, GError **error)
{
    g_autoptr(json_t) routes = json_array();
    g_autoptr(GPtrArray) sleepers = g_ptr_array_new();
    bool any_open = false;
    const char *id;
    const json_t *job;

    if (!add_partitions(survey, wanted, routes, capacity, &any_open, error))
        return false;
    add_nodes(survey, routes, capacity->nodes);
    if (capacity->nodes->len == 0)
        return fail(error, ERR_INVALID_SETTINGS, _("PBS has no nodes for the queue \"%s\""),
                    g_array_index(capacity->partitions, struct partition, 0).name);

    g_autoptr(GHashTable) index = node_index_new(capacity->nodes);
    json_object_foreach (survey->jobs, id, job)
        add_uses(index, job, json_get_text(survey->tokens, id), sleepers);
    for (unsigned i = 0; i < capacity->nodes->len; i++) {
        struct node *node = &g_array_index(capacity->nodes, struct node, i);
        charge_uses(node, sleepers);
        if (!any_open)
            node->state = MAX(node->state, NODE_DRAINED);
    }
    capacity->memory_mib_per_cpu = batch_memory_share(capacity->nodes);
    return true;
}
