/* A site's counters to and from JSON. Whatever a manager has printed, what is written here can be
 * read here, since a report that the centre refused would hold back the whole site's results. */
#include "common/counters.h"

#include "common/manifest.h"
#include "common/protocol.h"
#include "common/units.h"

enum { NODE_LIST_MAX_BYTES = 1 << 20 };

const char *const node_state_names[] = {"up", "drained", "reserved", "down", NULL};

void node_clear(struct node *node)
{
    g_clear_pointer(&node->name, g_free);
    g_clear_pointer(&node->uses, g_array_unref);
}

GArray *node_array_new(void)
{
    return owning_array_new(sizeof(struct node), (GDestroyNotify)node_clear);
}

static json_t *uses_to_json(const GArray *uses)
{
    json_t *list = json_array();

    for (size_t i = 0; uses && i < MIN(uses->len, NODE_MAX_USES); i++) {
        const struct node_use *use = &g_array_index(uses, struct node_use, i);

        json_array_append_new(list, json_pack("{s:s*, s:o*, s:o*, s:I, s:I, s:I}", "token",
                                              use->token[0] ? use->token : NULL, "from",
                                              use->from ? json_from_time(use->from) : NULL, "until",
                                              use->until ? json_from_time(use->until) : NULL,
                                              "cpus", (json_int_t)use->amount.cpus, "memory_mib",
                                              (json_int_t)use->amount.memory_mib, "gpus",
                                              (json_int_t)use->amount.gpus));
    }
    return list;
}

static struct resources at_most(struct resources amount, struct resources most)
{
    return (struct resources){CLAMP(amount.cpus, 0, most.cpus),
                              CLAMP(amount.memory_mib, 0, most.memory_mib),
                              CLAMP(amount.gpus, 0, most.gpus)};
}

json_t *node_to_json(const struct node *node)
{
    const struct resources total =
        at_most(node->total, (struct resources){REQUEST_MAX_CPUS, SIZE_MAX_MIB, REQUEST_MAX_GPUS});
    const struct resources free = at_most(node->free, total);

    return json_pack("{s:o, s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:o}", "name",
                     json_from_text(node->name), "state", node_state_names[node->state], "cpus",
                     (json_int_t)total.cpus, "cpus_free", (json_int_t)free.cpus, "memory_mib",
                     (json_int_t)total.memory_mib, "memory_mib_free", (json_int_t)free.memory_mib,
                     "gpus", (json_int_t)total.gpus, "gpus_free", (json_int_t)free.gpus,
                     "partitions", (json_int_t)node->partitions, "uses", uses_to_json(node->uses));
}

json_t *nodes_to_json(const GArray *nodes)
{
    json_t *by_name = json_object();

    for (size_t i = 0; i < MIN(nodes->len, SITE_MAX_NODES); i++) {
        g_autoptr(json_t) node = node_to_json(&g_array_index(nodes, struct node, i));
        const char *name = json_get_text(node, "name");

        if (strlen(name) <= NODE_MAX_NAME)
            json_object_set(by_name, name, node);
    }
    return by_name;
}

/* A manager that overcommits has less than nothing free. */
static int64_t read_free(struct reader *in, const char *field, int64_t total)
{
    const int64_t free = reader_int(in, field, INT64_MIN, INT64_MAX, 0);

    return CLAMP(free, 0, total);
}

/* One that makes no sense is dropped, which costs only the precision of a forecast. */
GArray *node_uses_from_json(const json_t *list, struct resources total)
{
    GArray *uses = list ? g_array_new(FALSE, FALSE, sizeof(struct node_use)) : NULL;

    for (size_t i = 0; i < json_array_size(list); i++) {
        struct reader in = reader_begin(json_array_get(list, i), NULL);
        const char *token = reader_text(&in, "token", TOKEN_LENGTH);
        struct node_use use = {.from = reader_time(&in, "from"),
                               .until = reader_time(&in, "until")};

        g_strlcpy(use.token, token ? token : "", sizeof use.token);
        use.amount.cpus = read_free(&in, "cpus", total.cpus);
        use.amount.memory_mib = read_free(&in, "memory_mib", total.memory_mib);
        use.amount.gpus = read_free(&in, "gpus", total.gpus);
        if (reader_end(&in, UNKNOWN_IGNORED))
            g_array_append_val(uses, use);
    }
    return uses;
}

bool node_from_json(const json_t *json, struct node *node, GError **error)
{
    struct reader in = reader_begin(json, error);

    *node = (struct node){0};
    reader_require(&in, "name");
    reader_require(&in, "cpus");
    const char *name = reader_text(&in, "name", NODE_MAX_NAME);

    node->state = reader_enum(&in, "state", node_state_names, NODE_UP);
    node->total.cpus = reader_int(&in, "cpus", 0, REQUEST_MAX_CPUS, 0);
    node->total.memory_mib = reader_int(&in, "memory_mib", 0, SIZE_MAX_MIB, 0);
    node->total.gpus = reader_int(&in, "gpus", 0, REQUEST_MAX_GPUS, 0);
    node->free.cpus = read_free(&in, "cpus_free", node->total.cpus);
    node->free.memory_mib = read_free(&in, "memory_mib_free", node->total.memory_mib);
    node->free.gpus = read_free(&in, "gpus_free", node->total.gpus);
    node->partitions = (uint64_t)reader_int(&in, "partitions", 0, INT64_MAX, 0);
    const json_t *uses = reader_array(&in, "uses", NODE_MAX_USES);

    node->name = reader_end(&in, UNKNOWN_IGNORED) ? g_strdup(name) : NULL;
    node->uses = node->name ? node_uses_from_json(uses, node->total) : NULL;
    return node->name != NULL;
}

static void reservation_clear(void *data)
{
    struct site_reservation *reservation = data;

    g_free(reservation->name);
    g_free(reservation->nodes);
}

GArray *site_reservation_array_new(void)
{
    return owning_array_new(sizeof(struct site_reservation), reservation_clear);
}

void site_status_clear(struct site_status *status)
{
    g_free(status->problem);
    g_free(status->closed);
    g_free(status->quarantine);
    offer_clear(&status->offer);
    g_clear_pointer(&status->reservations, g_array_unref);
    g_clear_pointer(&status->cached_inputs, g_hash_table_unref);
    *status = (struct site_status){0};
}

/* Null, which says that they are not known, if the list is too long. */
static json_t *node_list_to_json(const char *nodes)
{
    g_autoptr(json_t) list = json_from_text(nodes);

    return json_string_length(list) <= NODE_LIST_MAX_BYTES ? g_steal_pointer(&list) : json_null();
}

json_t *site_status_to_json(const struct site_status *status)
{
    const struct local_queue *queue = &status->queue;
    json_t *reservations = json_array();

    for (size_t i = 0; status->reservations && i < status->reservations->len; i++) {
        const struct site_reservation *r =
            &g_array_index(status->reservations, struct site_reservation, i);

        json_array_append_new(
            reservations,
            json_pack("{s:o, s:o, s:o, s:I, s:o}", "name", json_from_message(r->name), "start",
                      json_from_time(r->start), "end", json_from_time(r->end), "cpus",
                      (json_int_t)r->cpus, "nodes", node_list_to_json(r->nodes)));
    }
    return json_pack(
        "{s:b, s:o, s:o, s:o, s:b, s:b, s:o, s:I, s:I, s:o, s:{s:I, s:I, s:I, s:I}, s:o, s:o}",
        "can_reserve", status->can_reserve, "closed", json_from_message(status->closed),
        "quarantine", json_from_message(status->quarantine), "offer", offer_to_json(&status->offer),
        "draining", status->draining, "can_suspend", status->can_suspend, "problem",
        json_from_message(status->problem), "memory_mib_per_cpu",
        (json_int_t)MIN(status->memory_mib_per_cpu, SIZE_MAX_MIB), "kill_grace_s",
        (json_int_t)status->kill_grace_s, "max_time_s", json_from_count(status->max_time_s),
        "local_queue", "waiting_jobs", (json_int_t)queue->waiting_jobs, "waiting_cpus",
        (json_int_t)queue->waiting_cpus, "running_jobs", (json_int_t)queue->running_jobs,
        "running_cpus", (json_int_t)queue->running_cpus, "reservations", reservations,
        "cached_inputs", inputs_to_json(status->cached_inputs));
}

static bool queue_from_json(const json_t *json, struct local_queue *queue, GError **error)
{
    struct reader in = reader_begin(json, error);

    queue->waiting_jobs = reader_int(&in, "waiting_jobs", 0, INT64_MAX, 0);
    queue->waiting_cpus = reader_int(&in, "waiting_cpus", 0, INT64_MAX, 0);
    queue->running_jobs = reader_int(&in, "running_jobs", 0, INT64_MAX, 0);
    queue->running_cpus = reader_int(&in, "running_cpus", 0, INT64_MAX, 0);
    return reader_end(&in, UNKNOWN_IGNORED);
}

static bool add_reservation(const json_t *json, GArray *reservations, GError **error)
{
    struct reader in = reader_begin(json, error);
    struct site_reservation reservation;

    reservation.name = g_strdup(reader_text(&in, "name", REPORT_MAX_TEXT));
    reservation.start = reader_time(&in, "start");
    reservation.end = reader_time(&in, "end");
    reservation.cpus = reader_int(&in, "cpus", 0, INT64_MAX, 0);
    reservation.nodes = g_strdup(reader_text(&in, "nodes", NODE_LIST_MAX_BYTES));
    g_array_append_val(reservations, reservation);
    return reader_end(&in, UNKNOWN_IGNORED);
}

bool site_status_from_json(const json_t *json, struct site_status *status, GError **error)
{
    struct reader in = reader_begin(json, error);
    const json_t *offer = reader_object(&in, "offer");
    const json_t *queue = reader_object(&in, "local_queue");
    const json_t *reservations = reader_array(&in, "reservations", SITE_MAX_RESERVATIONS);

    *status = (struct site_status){.reservations = site_reservation_array_new()};
    status->draining = reader_bool(&in, "draining", false);
    status->can_suspend = reader_bool(&in, "can_suspend", false);
    status->can_reserve = reader_bool(&in, "can_reserve", false);
    status->closed = g_strdup(reader_text(&in, "closed", REPORT_MAX_TEXT));
    status->quarantine = g_strdup(reader_text(&in, "quarantine", REPORT_MAX_TEXT));
    status->problem = g_strdup(reader_text(&in, "problem", REPORT_MAX_TEXT));
    status->memory_mib_per_cpu = reader_int(&in, "memory_mib_per_cpu", 0, SIZE_MAX_MIB, 0);
    status->kill_grace_s = reader_int(&in, "kill_grace_s", 0, DURATION_MAX_S, 0);
    status->max_time_s = reader_int(&in, "max_time_s", 0, INT64_MAX, 0);
    status->cached_inputs = inputs_from_json(&in, "cached_inputs");
    if (!reader_end(&in, UNKNOWN_IGNORED) || !offer_from_json(offer, &status->offer, error) ||
        (queue && !queue_from_json(queue, &status->queue, error)))
        return false;
    for (size_t i = 0; i < json_array_size(reservations); i++)
        if (!add_reservation(json_array_get(reservations, i), status->reservations, error))
            return false;
    return true;
}
