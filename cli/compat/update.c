/* All the changes go in one request, so either all are made or none. */
#include "cli/compat/update.h"

#include "cli/compat/allocation.h"
#include "cli/query.h"
#include "common/command.h"
#include "common/script/slurm_values.h"
#include "common/units.h"

enum kind {
    KIND_TEXT,
    KIND_NUMBER,
    KIND_NICE,
    KIND_TIME,
    KIND_MEMORY_PER_NODE,
    KIND_MEMORY_PER_CPU
};

static const struct setting {
    const char *key;
    const char *field;
    enum kind kind;
    bool of_request;
} settings[] = {
    {"Account", "account", KIND_TEXT},
    {"ArrayTaskThrottle", "array_limit", KIND_NUMBER},
    {"CPUsPerTask", "cpus_per_task", KIND_NUMBER, true},
    {"JobName", "name", KIND_TEXT},
    {"MinMemoryCPU", "memory_mib", KIND_MEMORY_PER_CPU, true},
    {"MinMemoryNode", "memory_mib", KIND_MEMORY_PER_NODE, true},
    {"Name", "name", KIND_TEXT},
    {"Nice", "priority", KIND_NICE},
    {"NumTasks", "tasks", KIND_NUMBER, true},
    {"Partition", "queue", KIND_TEXT},
    {"TimeLimit", "time_s", KIND_TIME, true},
};

static const char *value_for(const char *word, const char *key)
{
    const size_t length = strlen(key);

    return g_ascii_strncasecmp(word, key, length) == 0 && word[length] == '=' ? word + length + 1
                                                                              : NULL;
}

/* With a sign, it counts from the present limit. */
static bool read_time(const char *value, const json_t *request, int64_t *seconds, GError **error)
{
    const int sign = *value == '+' ? 1 : *value == '-' ? -1 : 0;

    if (!slurm_parse_time(value + ABS(sign), seconds, error))
        return false;
    if (sign)
        *seconds = json_get_int(request, "time_s") + sign * *seconds;
    return *seconds > 0 || fail(error, ERR_INVALID_INPUT, _("every job needs a time limit"));
}

static json_t *read_value(enum kind kind, const char *value, json_t *request, GError **error)
{
    int64_t number;

    switch (kind) {
    case KIND_TEXT:
        return json_from_text(value);
    case KIND_NUMBER:
        return parse_integer(value, 0, G_MAXINT, &number, error) ? json_integer(number) : NULL;
    case KIND_NICE:
        return parse_integer(value, -SPEC_MAX_PRIORITY, SPEC_MAX_PRIORITY, &number, error)
                   ? json_integer(-number)
                   : NULL;
    case KIND_TIME:
        return read_time(value, request, &number, error) ? json_integer(number) : NULL;
    default:
        json_object_set_new(request, "memory_per",
                            json_string(kind == KIND_MEMORY_PER_CPU ? "cpu" : "node"));
        return slurm_parse_memory(value, &number, error) ? json_integer((number + 1023) / 1024)
                                                         : NULL;
    }
}

static bool add_change(const char *word, json_t *request, json_t *changes, GError **error)
{
    for (const struct setting *it = settings; it < settings + G_N_ELEMENTS(settings); it++) {
        const char *text = value_for(word, it->key);
        json_t *value = text ? read_value(it->kind, text, request, error) : NULL;

        if (!text)
            continue;
        if (!value) {
            g_prefix_error(error, "%s: ", word);
            return false;
        }
        if (it->of_request)
            json_object_set(changes, "request", request);
        return json_object_set_new(it->of_request ? request : changes, it->field, value) == 0;
    }
    print_note("Update of this parameter is not supported: %s", word);
    print_note("Request aborted");
    return false;
}

static const char *id_in(const char *word)
{
    const char *id = value_for(word, "JobId");

    return id ? id : value_for(word, "Job");
}

bool update_job(struct client *client, char *const *words, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) changes = json_object();
    const char *id = NULL;

    for (char *const *word = words; *word && !id; word++)
        id = id_in(*word);
    if (!id)
        return fail(error, ERR_UNSUPPORTED, _("Gridspan can update only a job, given by JobId=ID"));

    g_autoptr(json_t) job = query_job(client, allocation_federation_id(id), &cause);
    if (!job) {
        if (error_code(cause) == ERR_NOT_FOUND)
            print_note("Invalid job id specified for job %s", id);
        else
            g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }

    json_t *request = json_object_get(job, "request");
    json_object_del(request, "cpus"); /* a total, which would contradict a change */
    for (; *words; words++)
        if (!id_in(*words) && !add_change(*words, request, changes, error))
            return false;

    g_autofree char *path = route("jobs", json_get_text(job, "id"), NULL);
    g_autoptr(json_t) changed =
        client_send(client, "PATCH", path, g_steal_pointer(&changes), REPEAT_SAFE, error);
    return changed != NULL;
}
