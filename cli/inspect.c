/* `grid inspect`. */
#include "cli/commands.h"
#include "cli/script/script.h"
#include "cli/view.h"
#include "common/units.h"

static json_t *sentences_to_json(const GPtrArray *sentences)
{
    json_t *array = json_array();

    for (guint i = 0; i < sentences->len; i++)
        json_array_append_new(array, json_from_text(sentences->pdata[i]));
    return array;
}

static json_t *indices_to_json(const GArray *indices)
{
    json_t *array = indices ? json_array() : json_null();

    for (guint i = 0; indices && i < indices->len; i++)
        json_array_append_new(array, json_integer(g_array_index(indices, int, i)));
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

static json_t *script_to_json(const struct script *script)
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
        {"nodes", json_from_count(request->nodes)},
        {"cpus_total", json_integer(request_cpus(request))},
        {"memory_mib_total", json_from_count(script_memory_mib(script))},
        {"gpus_total", json_integer(request_gpus(request))},
        {"walltime_s", json_from_count(request->time_s)},
        {"array_indices", indices_to_json(script->array_indices)},
        {"array_limit", json_from_count(script->array_limit)},
        {"dependencies", dependencies_to_json(script->dependencies)},
        {"notes", sentences_to_json(script->notes)},
        {"unsupported", sentences_to_json(script->refusals)},
    };
    json_t *object = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(object, fields[i].name, fields[i].value);
    return object;
}

static void print_script(const struct script *script)
{
    const struct spec *spec = script->spec;
    int64_t memory = script_memory_mib(script);
    owned(table) fields = view_fields_new();

    view_field(fields, _("Dialect"), dialect_names[spec->dialect]);
    view_field(fields, _("Name"), spec->name);
    view_field_take(fields, _("Request"), request_describe(&spec->request));
    view_field_take(fields, _("Memory in all"), memory ? format_size(memory) : NULL);
    view_field(fields, _("Time"),
               script->unlimited_time ? _("unlimited; submit needs --time") : NULL);
    view_field(fields, _("Folder"), script->folder);
    view_field(fields, _("Stdout"), spec->stdout_name);
    view_field(fields, _("Stderr"), spec->stderr_name);
    for (guint i = 0; i < script->notes->len; i++)
        view_field(fields, _("Note"), script->notes->pdata[i]);
    for (guint i = 0; i < script->refusals->len; i++)
        view_field(fields, _("Unsupported"), script->refusals->pdata[i]);
    table_print(fields);
}

int inspect_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(script) script = arguments ? script_load(arguments[0], error) : NULL;

    if (!script)
        return COMMAND_FAILED;
    if (json) {
        g_autoptr(json_t) object = script_to_json(script);
        print_json(object);
    } else {
        print_script(script);
    }
    return EXIT_DONE;
}
