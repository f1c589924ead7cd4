/* `grid inspect`. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/home.h"
#include "cli/view.h"
#include "common/language.h"
#include "common/units.h"

static void print_script(const struct script *script)
{
    const struct spec *spec = script->spec;
    int64_t memory = script->totals.memory_mib;
    g_autoptr(json_t) notify = notify_to_json(&spec->notify);
    owned(table) fields = view_fields_new();

    view_field(fields, _("Dialect"), dialect_names[spec->dialect]);
    view_field(fields, _("Name"), spec->name);
    view_field_take(fields, _("Request"), translate_take(request_describe(&spec->request)));
    view_field_take(fields, _("Memory in all"), memory ? format_size(memory) : NULL);
    view_field_message(fields, _("Time"),
                       script->unlimited_time ? _("unlimited; submit needs --time") : NULL);
    view_field_take(fields, _("Array"), spec->array ? indices_format(spec->array) : NULL);
    view_field_take(fields, _("At once"),
                    spec->array_limit ? g_strdup_printf("%d", spec->array_limit) : NULL);
    for (guint i = 0; i < script->dependencies->len; i++) {
        const struct dependency *each = &g_array_index(script->dependencies, struct dependency, i);

        view_field_take(fields, _("Dependency"), g_strjoin(":", each->type, each->job, NULL));
    }
    view_field(fields, _("Queue"), spec->queue);
    view_field(fields, _("Account"), spec->account);
    view_field(fields, _("Shell"), spec->shell);
    view_field(fields, _("Folder"), script->folder);
    view_field(fields, _("Stdout"), spec->stdout_name);
    view_field(fields, _("Stderr"), spec->stderr_name);
    view_field_take(fields, _("Notify"), notify_describe(notify));
    for (guint i = 0; i < script->notes->len; i++)
        view_field_message(fields, _("Note"), script->notes->pdata[i]);
    for (guint i = 0; i < script->refusals->len; i++)
        view_field_message(fields, _("Unsupported"), script->refusals->pdata[i]);
    table_print(fields);
}

/* As `submit` would, for a user who has settings. */
static bool map_names(struct script *script, GError **error)
{
    g_autofree char *path = client_settings_path();

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;

    owned(settings) settings = client_load_settings(error);
    if (!settings || !home_check(settings, error))
        return false;
    home_map_script(settings, script);
    return true;
}

int inspect_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(script) script = arguments ? script_load(arguments[0], error) : NULL;

    if (!script || !map_names(script, error))
        return COMMAND_FAILED;
    if (json) {
        g_autoptr(json_t) object = script_to_json(script);
        print_json(object);
    } else {
        print_script(script);
    }
    return EXIT_DONE;
}
