/* Reads the queues, and the nodes of every site. */
#include "cli/compat/partitions.h"

#include "cli/compat/tool.h"
#include "common/counters.h"
#include "common/hostlist.h"
#include "common/text.h"

const struct node_words node_states[] = {
    [STANDING_DOWN] = {"down", "down"},        [STANDING_DRAINING] = {"drng", "draining"},
    [STANDING_DRAINED] = {"drain", "drained"}, [STANDING_RESERVED] = {"resv", "reserved"},
    [STANDING_MIXED] = {"mix", "mixed"},       [STANDING_ALLOCATED] = {"alloc", "allocated"},
    [STANDING_IDLE] = {"idle", "idle"},
};

static enum node_standing standing_of(const json_t *site, const json_t *node)
{
    const char *site_state = json_get_text(site, "state");
    const int state = enum_from_name(node_state_names, json_get_text(node, "state"));
    const int64_t free_cpus = json_get_int(node, "cpus_free");
    const bool idle = free_cpus >= json_get_int(node, "cpus");

    if (state == NODE_DOWN || g_str_equal(site_state, "unreachable"))
        return STANDING_DOWN;
    if (state == NODE_DRAINED || !g_str_equal(site_state, "up"))
        return idle ? STANDING_DRAINED : STANDING_DRAINING;
    if (state == NODE_RESERVED)
        return STANDING_RESERVED;
    return idle ? STANDING_IDLE : free_cpus > 0 ? STANDING_MIXED : STANDING_ALLOCATED;
}

static bool add_nodes(struct client *client, const char *name, json_t *nodes, GError **error)
{
    g_autofree char *path = route("sites", name, NULL);
    g_autoptr(json_t) site = client_get(client, path, error);
    json_t *node;
    size_t index;

    json_array_foreach (json_object_get(site, "nodes"), index, node) {
        json_object_update_new(
            node, json_pack("{ss si sO? sO?}", "site", name, "slurm_state", standing_of(site, node),
                            "reason", json_object_get(site, "reason"), "features",
                            json_object_get(json_object_get(site, "offer"), "features")));
        json_array_append(nodes, node);
    }
    return site != NULL;
}

static json_t *load_nodes(struct client *client, const char *list, GError **error)
{
    g_auto(GStrv) wanted = g_strcmp0(list, "all") == 0 ? NULL : tool_split(list);
    g_autoptr(json_t) reply = client_get(client, "/v1/sites", error);
    g_autoptr(json_t) nodes = json_array();
    const json_t *site;
    size_t index;

    json_array_foreach (json_object_get(reply, "sites"), index, site) {
        const char *name = json_get_text(site, "name");

        if ((!wanted || names_have(wanted, name)) && !add_nodes(client, name, nodes, error))
            return NULL;
    }
    return reply ? g_steal_pointer(&nodes) : NULL;
}

static bool serves(const json_t *queue, const json_t *node)
{
    const json_t *sites = json_object_get(queue, "sites");
    const json_t *site;
    size_t index;

    json_array_foreach (sites, index, site) {
        if (json_equal(site, json_object_get(node, "site")))
            return true;
    }
    return json_array_size(sites) == 0;
}

static json_t *nodes_of(const json_t *queue, const json_t *all)
{
    json_t *nodes = json_array();
    json_t *node;
    size_t index;

    json_array_foreach (all, index, node) {
        if (serves(queue, node))
            json_array_append(nodes, node);
    }
    return nodes;
}

json_t *partitions_load(struct client *client, const char *names, const char *sites, GError **error)
{
    g_auto(GStrv) wanted = tool_split(names);
    g_autoptr(json_t) nodes = load_nodes(client, sites, error);
    g_autoptr(json_t) reply = nodes ? client_get(client, "/v1/queues", error) : NULL;
    json_t *partitions = reply ? json_array() : NULL;
    json_t *queue;
    size_t index;

    json_array_foreach (json_object_get(reply, "queues"), index, queue) {
        if (wanted && !names_have(wanted, json_get_text(queue, "name")))
            continue;
        json_object_set_new(queue, "nodes", nodes_of(queue, nodes));
        json_array_append(partitions, queue);
    }
    return partitions;
}

char *partitions_node_list(const json_t *nodes)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GString *text = g_string_new(NULL);
    const json_t *node;
    size_t index;

    json_array_foreach (nodes, index, node) {
        g_ptr_array_add(names, (char *)json_get_text(node, "name"));
        if (json_equal(json_object_get(node, "site"),
                       json_object_get(json_array_get(nodes, index + 1), "site")))
            continue;

        g_autofree char *list = hostlist_shorten(names);
        g_string_append_printf(text, "%s%s", text->len ? "," : "", list);
        g_ptr_array_set_size(names, 0);
    }
    return g_string_free(text, FALSE);
}

int64_t partitions_sum(const json_t *nodes, const char *field)
{
    const json_t *node;
    size_t index;
    int64_t sum = 0;

    json_array_foreach (nodes, index, node) {
        sum += json_get_int(node, field);
    }
    return sum;
}
