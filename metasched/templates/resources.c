/* A template speaks of nodes and their CPUs, as the options of `grid submit` do. */
#include "metasched/templates/resources.h"

#include "common/request.h"
#include "common/units.h"

enum resource { NODES, CPUS, CPUS_PER_TASK, GPUS, MEMORY, TIME, RESOURCES };
static const char *const resource_names[] = {"nodes", "cpus",   "cpus-per-task",
                                             "gpus",  "memory", "time"};

static bool parse_resource(enum resource resource, const char *text, int64_t *amount,
                           GError **error)
{
    const bool parsed = resource == MEMORY ? parse_size(text, amount, error)
                        : resource == TIME
                            ? parse_duration(text, amount, error)
                            : parse_integer(text, 0, REQUEST_MAX_NODES, amount, error);

    if (parsed && (*amount > 0 || resource == GPUS ||
                   fail(error, ERR_INVALID_INPUT, _("must be above zero"))))
        return true;
    g_prefix_error(error, "%s: ", resource_names[resource]);
    return false;
}

bool resources_check(const json_t *template, const json_t *resources, GError **error)
{
    for (enum resource resource = 0; resource < RESOURCES; resource++) {
        const char *text = json_get_text(resources, resource_names[resource]);
        int64_t amount;

        if (!wording_check(template, text, USE_AMOUNT, error) ||
            (text && !strchr(text, '$') && !parse_resource(resource, text, &amount, error)))
            return false;
    }
    return true;
}

/* Those that the template leaves unsaid stay 0. */
static bool read_amounts(const struct wording *wording, int64_t amounts[RESOURCES], GError **error)
{
    const json_t *resources = json_object_get(wording->template, "resources");

    for (enum resource resource = 0; resource < RESOURCES; resource++) {
        g_autofree char *text = NULL;

        if (!wording_expand_one(wording, json_get_text(resources, resource_names[resource]),
                                USE_AMOUNT, &text, error) ||
            (text && !parse_resource(resource, text, &amounts[resource], error)))
            return false;
    }
    return true;
}

/* A request with several tasks on a node has a shape of its own, and keeps it. */
static bool shape(struct request *request, bool states_cpus, const int64_t amounts[RESOURCES],
                  GError **error)
{
    const int64_t size = amounts[CPUS_PER_TASK];

    if (request->tasks > MAX(request->nodes, 1))
        return true;
    const int64_t nodes = request->nodes ? request->nodes : amounts[NODES];
    const int64_t cpus = states_cpus     ? request->cpus_per_task
                         : amounts[CPUS] ? amounts[CPUS]
                                         : MAX(size, 1);

    if (size && cpus % size != 0)
        return fail(error, ERR_INVALID_INPUT,
                    _("the CPUs of a node must be a multiple of the %ld of a task, not %ld"),
                    (long)size, (long)cpus);
    if (nodes * cpus > REQUEST_MAX_CPUS)
        return fail(error, ERR_INVALID_INPUT, _("more than %d CPUs in all"), REQUEST_MAX_CPUS);
    request->cpus_per_task = (int)(size ? size : cpus);
    if (nodes || size) {
        request->nodes = (int)MAX(nodes, 1);
        request->tasks_per_node = (int)(cpus / request->cpus_per_task);
        request->tasks = request->nodes * request->tasks_per_node;
    }
    return true;
}

/* A job may ask for more of a licence than its template, but not for less. */
static bool add_licences(const struct wording *wording, struct request *request, GError **error)
{
    const json_t *licence;
    size_t index;

    json_array_foreach (json_object_get(wording->template, "licences"), index, licence) {
        const char *name = json_get_text(licence, "name"), *text = json_get_text(licence, "count");
        g_autofree char *digits = NULL;
        int64_t count = 0;

        if (!wording_applies(wording, licence))
            continue;
        if (!wording_expand_one(wording, text ? text : "1", USE_AMOUNT, &digits, error) ||
            (digits && !parse_integer(digits, 0, LICENCE_MAX_COUNT, &count, error))) {
            g_prefix_error(error, _("licence \"%s\": "), name);
            return false;
        }
        if (count > request_licence(request, name))
            request_set_licence(request, name, count);
    }
    return true;
}

json_t *resources_merge(const struct wording *wording, const json_t *given, GError **error)
{
    const bool states_cpus = json_get_int(given, "cpus_per_task") || json_get_int(given, "cpus");
    int64_t amounts[RESOURCES] = {0};
    auto_request request;

    if (!request_from_json(given, UNKNOWN_REFUSED, &request, error) ||
        !read_amounts(wording, amounts, error) || !shape(&request, states_cpus, amounts, error) ||
        !add_licences(wording, &request, error))
        return NULL;
    if (!request.memory_mib && amounts[MEMORY]) {
        request.memory_mib = amounts[MEMORY];
        request.memory_per = MEMORY_PER_NODE;
    }
    if (!json_is_integer(json_object_get(given, "gpus"))) {
        request.gpus = (int)amounts[GPUS];
        request.gpus_per = GPUS_PER_NODE;
    }
    if (!request.time_s)
        request.time_s = amounts[TIME];
    g_free(request.application);
    request.application = g_strconcat(json_get_text(wording->template, "name"), "/",
                                      json_get_text(wording->template, "version"), NULL);
    json_t *merged = request_to_json(&request);

    if (!states_cpus && !amounts[CPUS] && !amounts[CPUS_PER_TASK]) {
        json_object_del(merged, "cpus_per_task");
        json_object_del(merged, "cpus");
    }
    return merged;
}
