/* `grid admin get` and `grid admin set`. */
#include "cli/browse.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"

#include <stdio.h>

static void print_settings(const json_t *settings)
{
    owned(table) table = table_new(
        (const char *const[]){_("KEY"), _("VALUE"), _("DEFAULT"), _("DESCRIPTION"), NULL});
    const json_t *setting;
    size_t index;

    json_array_foreach (settings, index, setting) {
        view_cell(table, setting, "key");
        view_cell(table, setting, "value");
        view_cell(table, setting, "default");
        view_message(table, setting, "description");
    }
    table_print(table);
}

static void print_value(const json_t *setting)
{
    puts(json_get_text(setting, "value"));
}

int setting_get_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"settings", print_settings, print_value};

    return browse(&browser, command, argc, argv, error);
}

int setting_set_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 2, 2, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments)
        return COMMAND_FAILED;

    g_autofree char *path = route("settings", arguments[0], NULL);
    g_autoptr(json_t) setting = client_call(
        "PUT", path, json_pack("{so}", "value", json_from_text(arguments[1])), REPEAT_SAFE, error);
    if (!setting)
        return COMMAND_FAILED;
    if (json)
        print_json(setting);
    else
        print_note(_("%s is %s"), json_get_text(setting, "key"), json_get_text(setting, "value"));
    return EXIT_DONE;
}
