/* From a job's JSON to text. No I/O. */
#include "cli/compat/job_values.h"

#include "cli/compat/notation.h"
#include "cli/compat/state.h"
#include "cli/view.h"
#include "common/hostlist.h"
#include "common/request.h"
#include "common/units.h"

#include <inttypes.h>

enum { SIGNAL_OUT_OF_MEMORY = 125 }; /* what Slurm puts in a signal's place */

static const json_t *request_of(const json_t *job)
{
    return json_object_get(job, "request");
}

static void read_request(const json_t *job, struct request *request)
{
    request_from_json(request_of(job), UNKNOWN_IGNORED, request, NULL);
}

static bool is_pending(const json_t *job)
{
    return state_of(job) == STATE_PENDING;
}

void job_take_last_attempt(json_t *row, const json_t *details)
{
    static const char *const fields[] = {"nodes", "outcome", "peak_memory_kib", "cpu_ms",
                                         "local_id"};
    const json_t *attempts = json_object_get(details, "attempts");
    const json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);

    for (size_t i = 0; last && json_get_text(row, "site") && i < G_N_ELEMENTS(fields); i++)
        json_object_set(row, fields[i], json_object_get(last, fields[i]));
}

char *job_number_text(int64_t number)
{
    return g_strdup_printf("%" PRId64, number);
}

static int64_t start_of(const json_t *job)
{
    return is_pending(job) ? 0 : view_read_time(job, "started_at");
}

/* Between whole seconds, so that it agrees with the start and end that are shown. */
int64_t job_elapsed_s(const json_t *job)
{
    const int64_t end = view_read_time(job, "finished_at");

    return start_of(job) ? MAX((end ? end : time_now()) / 1000 - start_of(job) / 1000, 0) : 0;
}

int64_t job_requested(const json_t *job, const char *field)
{
    return json_get_int(request_of(job), field);
}

int64_t job_limit_s(const json_t *job)
{
    return job_requested(job, "time_s");
}

int64_t job_cpu_count(const json_t *job)
{
    return job_requested(job, "tasks") * job_requested(job, "cpus_per_task");
}

char *job_array_id(const json_t *job)
{
    const char *id = json_get_text(job, "id");

    return g_strndup(id, strcspn(id, "_"));
}

char *job_task_id(const json_t *job)
{
    const char *element = strchr(json_get_text(job, "id"), '_');
    const char *tasks = json_get_text(job, "tasks");

    return g_strdup(tasks || !element ? tasks : element + 1);
}

char *job_state_name(const json_t *job)
{
    return g_strdup(state_name(state_of(job)));
}

char *job_state_code(const json_t *job)
{
    return g_strdup(state_code(state_of(job)));
}

char *job_reason(const json_t *job)
{
    return g_strdup(state_reason(job));
}

char *job_exit_code(const json_t *job)
{
    const int code = (int)json_get_int(job, "exit_code");
    const int signal = (int)json_get_int(job, "signal");

    switch (state_of(job)) {
    case STATE_OUT_OF_MEMORY:
        return g_strdup_printf("0:%d", SIGNAL_OUT_OF_MEMORY);
    case STATE_FAILED:
        return g_strdup_printf("%d:%d", signal ? 0 : MAX(code, 1), signal);
    default:
        return g_strdup("0:0");
    }
}

char *job_elapsed(const json_t *job)
{
    return notation_duration(job_elapsed_s(job));
}

char *job_limit(const json_t *job)
{
    return notation_duration(job_limit_s(job));
}

char *job_submitted(const json_t *job)
{
    return notation_time(view_read_time(job, "submitted_at"), NULL);
}

char *job_start(const json_t *job)
{
    return notation_time(start_of(job), NULL);
}

char *job_end(const json_t *job)
{
    const int64_t end = view_read_time(job, "finished_at");

    return notation_time(end || !start_of(job) ? end : start_of(job) + job_limit_s(job) * 1000,
                         NULL);
}

char *job_cpus(const json_t *job)
{
    return job_number_text(job_cpu_count(job));
}

char *job_tasks(const json_t *job)
{
    return job_number_text(job_requested(job, "tasks"));
}

char *job_cpus_per_task(const json_t *job)
{
    return job_number_text(job_requested(job, "cpus_per_task"));
}

char *job_nice(const json_t *job)
{
    return job_number_text(-json_get_int(job, "priority"));
}

static GPtrArray *hosts_of(const json_t *job)
{
    const char *nodes = is_pending(job) ? NULL : json_get_text(job, "nodes");

    return hostlist_expand(nodes ? nodes : "");
}

char *job_nodes(const json_t *job)
{
    g_autoptr(GPtrArray) hosts = hosts_of(job);

    return hosts->len ? hostlist_shorten(hosts) : NULL;
}

char *job_first_node(const json_t *job)
{
    g_autoptr(GPtrArray) hosts = hosts_of(job);

    return hosts->len ? g_strdup(hosts->pdata[0]) : NULL;
}

static int64_t count_nodes(const json_t *job)
{
    g_autoptr(GPtrArray) hosts = hosts_of(job);

    return hosts->len ? hosts->len : MAX(job_requested(job, "nodes"), 1);
}

char *job_node_count(const json_t *job)
{
    return job_number_text(count_nodes(job));
}

char *job_min_memory(const json_t *job)
{
    return notation_size(job_requested(job, "memory_mib") * 1024, 0);
}

char *job_memory_in(const json_t *job, char unit)
{
    auto_request request;

    read_request(job, &request);
    return notation_size(request_memory_mib(&request) * 1024, unit);
}

char *job_gres(const json_t *job)
{
    auto_request request;

    read_request(job, &request);
    return request.gpus && request.gpus_per == GPUS_PER_NODE
               ? g_strdup_printf("gres:gpu:%d", request.gpus)
               : NULL;
}

char *job_resources(const json_t *job)
{
    GString *text = g_string_new(NULL);
    g_autofree char *memory = job_memory_in(job, 0);
    auto_request request;

    read_request(job, &request);
    g_string_printf(text, "cpu=%" PRId64, request_cpus(&request));
    if (request.gpus)
        g_string_append_printf(text, ",gres/gpu=%" PRId64, request_gpus(&request));
    if (request.memory_mib)
        g_string_append_printf(text, ",mem=%s", memory);
    g_string_append_printf(text, ",node=%" PRId64, count_nodes(job));
    return g_string_free(text, FALSE);
}

char *job_folder(const json_t *job)
{
    return g_strdup(json_get_text(request_of(job), "in_place"));
}

char *job_reservation(const json_t *job)
{
    return g_strdup(json_get_text(request_of(job), "reservation"));
}

/* NULL if it is empty. */
static char *finish_list(GString *text)
{
    return g_string_free(text, text->len == 0);
}

char *job_features(const json_t *job)
{
    GString *text = g_string_new(NULL);
    const json_t *feature;
    size_t index;

    json_array_foreach (json_object_get(request_of(job), "features"), index, feature) {
        g_string_append_printf(text, "%s%s", index ? "&" : "", json_string_value(feature));
    }
    return finish_list(text);
}

char *job_licences(const json_t *job)
{
    GString *text = g_string_new(NULL);
    const json_t *count;
    const char *name;

    json_object_foreach (json_object_get(request_of(job), "licences"), name, count) {
        g_string_append_printf(text, "%s%s:%" PRId64, text->len ? "," : "", name,
                               (int64_t)json_integer_value(count));
    }
    return finish_list(text);
}

char *job_dependencies(const json_t *job)
{
    GString *text = g_string_new(NULL);
    const json_t *dependency;
    size_t index;

    json_array_foreach (json_object_get(job, "dependencies"), index, dependency) {
        if (is_pending(job) && !dependency_is_met(dependency))
            g_string_append_printf(text, "%s%s:%s(unfulfilled)", text->len ? "," : "",
                                   json_get_text(dependency, "type"),
                                   json_get_text(dependency, "job"));
    }
    return finish_list(text);
}
