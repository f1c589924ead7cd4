/* What a script asks for, as `grid inspect` and the API show it. */
#include "common/script/script.h"

static json_t *sentences_to_json(const GPtrArray *sentences)
{
    json_t *array = json_array();

    for (guint i = 0; i < sentences->len; i++)
        json_array_append_new(array, json_from_text(sentences->pdata[i]));
    return array;
}

static json_t *indices_to_json(const struct indices *indices)
{
    json_t *array = indices ? json_array() : json_null();

    for (int32_t rank = 0; indices && rank < indices_count(indices); rank++)
        json_array_append_new(array, json_integer(indices_at(indices, rank)));
    return array;
}

static json_t *dependencies_to_json(const GArray *dependencies)
{
    json_t *array = json_array();

    for (guint i = 0; i < dependencies->len; i++) {
        const struct dependency *dependency = &g_array_index(dependencies, struct dependency, i);

        json_array_append_new(
            array, json_pack("{ss ss?}", "type", dependency->type, "job", dependency->job));
    }
    return array;
}

json_t *script_to_json(const struct script *script)
{
    const struct spec *spec = script->spec;
    const struct request *request = &spec->request;
    const struct {
        const char *name;
        json_t *value;
    } fields[] = {
        {"file", json_from_text(script->path)},
        {"dialect", json_from_text(spec->dialect ? dialect_names[spec->dialect] : NULL)},
        {"name", json_from_text(spec->name)},
        {"nodes", json_from_count(script->totals.nodes)},
        {"cpus_total", json_integer(script->totals.cpus)},
        {"memory_mib_total", json_from_count(script->totals.memory_mib)},
        {"gpus_total", json_integer(script->totals.gpus)},
        {"walltime_s", json_from_count(request->time_s)},
        {"array_indices", indices_to_json(spec->array)},
        {"array_limit", json_from_count(spec->array_limit)},
        {"dependencies", dependencies_to_json(script->dependencies)},
        {"request", request_to_json(request)},
        {"queue", json_from_text(spec->queue)},
        {"account", json_from_text(spec->account)},
        {"folder", json_from_text(script->folder)},
        {"unlimited_time", json_boolean(script->unlimited_time)},
        {"stdout", json_from_text(spec->stdout_name)},
        {"stderr", json_from_text(spec->stderr_name)},
        {"notify", notify_to_json(&spec->notify)},
        {"notes", sentences_to_json(script->notes)},
        {"unsupported", sentences_to_json(script->refusals)},
    };
    json_t *object = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(object, fields[i].name, fields[i].value);
    return object;
}
