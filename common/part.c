/* Parts' orders and statuses to and from JSON. */
#include "common/part.h"

#include "common/text.h"
#include "common/units.h"

const char *const part_state_names[] = {"asked", "held", "refused", "lost", "released", NULL};
const char *const enforcer_names[] = {"federation", "site", NULL};

static void booked_node_clear(void *node)
{
    g_free(((struct booked_node *)node)->name);
}

GArray *booked_node_array_new(void)
{
    return owning_array_new(sizeof(struct booked_node), booked_node_clear);
}

json_t *booked_nodes_to_json(const GArray *nodes)
{
    json_t *list = json_array();

    for (size_t i = 0; i < nodes->len; i++) {
        const struct booked_node *node = &g_array_index(nodes, struct booked_node, i);

        json_array_append_new(list,
                              json_pack("{s:o, s:I, s:I, s:I}", "name", json_from_text(node->name),
                                        "cpus", (json_int_t)node->amount.cpus, "memory_mib",
                                        (json_int_t)node->amount.memory_mib, "gpus",
                                        (json_int_t)node->amount.gpus));
    }
    return list;
}

GArray *booked_nodes_from_json(const json_t *json, GError **error)
{
    g_autoptr(GArray) nodes = booked_node_array_new();

    for (size_t i = 0; i < json_array_size(json); i++) {
        struct reader in = reader_begin(json_array_get(json, i), error);
        struct booked_node node;

        reader_require(&in, "name");
        node.name = g_strdup(reader_text(&in, "name", NODE_MAX_NAME));
        node.amount.cpus = reader_int(&in, "cpus", 0, REQUEST_MAX_CPUS, 0);
        node.amount.memory_mib = reader_int(&in, "memory_mib", 0, INT64_MAX, 0);
        node.amount.gpus = reader_int(&in, "gpus", 0, REQUEST_MAX_GPUS, 0);
        g_array_append_val(nodes, node);
        if (!reader_end(&in, UNKNOWN_IGNORED))
            return NULL;
    }
    return g_steal_pointer(&nodes);
}

void part_order_clear(struct part_order *order)
{
    g_free(order->reservation);
    g_free(order->user);
    g_free(order->account);
    g_clear_pointer(&order->nodes, g_array_unref);
    *order = (struct part_order){0};
}

bool part_order_from_json(const json_t *json, struct part_order *order, GError **error)
{
    static const char *const required[] = {"reservation", "user",  "revision",
                                           "from",        "until", "nodes"};
    struct reader in = reader_begin(json, error);

    *order = (struct part_order){0};
    for (size_t i = 0; i < G_N_ELEMENTS(required); i++)
        reader_require(&in, required[i]);
    reader_token(&in, "token", order->token);
    order->reservation = g_strdup(reader_text(&in, "reservation", JOB_ID_SIZE));
    order->user = g_strdup(reader_text(&in, "user", NAME_MAX_LENGTH));
    order->account = g_strdup(reader_text(&in, "account", NAME_MAX_LENGTH));
    order->revision = reader_int(&in, "revision", 1, INT64_MAX, 1);
    order->release = reader_bool(&in, "release", false);
    order->insist = reader_bool(&in, "insist", false);
    order->from = reader_time(&in, "from");
    order->until = reader_time(&in, "until");
    const json_t *nodes = reader_array(&in, "nodes", SITE_MAX_NODES);

    order->nodes = reader_end(&in, UNKNOWN_IGNORED) ? booked_nodes_from_json(nodes, error) : NULL;
    return order->nodes != NULL;
}

json_t *part_status_to_json(const struct part_status *status)
{
    return json_pack("{s:s, s:I, s:s, s:s, s:o}", "token", status->token, "revision",
                     (json_int_t)status->revision, "state", part_state_names[status->state],
                     "enforced_by", enforcer_names[status->enforced_by], "message",
                     json_from_message(status->message));
}

bool part_status_from_json(const json_t *json, struct part_status *status, GError **error)
{
    struct reader in = reader_begin(json, error);

    reader_require(&in, "revision");
    reader_require(&in, "state");
    reader_token(&in, "token", status->token);
    status->revision = reader_int(&in, "revision", 1, INT64_MAX, 1);
    status->state = reader_enum(&in, "state", part_state_names, PART_ASKED);
    status->enforced_by = reader_enum(&in, "enforced_by", enforcer_names, ENFORCED_BY_FEDERATION);
    status->message = reader_text(&in, "message", REPORT_MAX_TEXT);
    return reader_end(&in, UNKNOWN_IGNORED);
}
