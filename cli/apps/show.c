/* `grid app`, with its commands that list and show templates. */
#include "cli/apps/apps.h"

#include "cli/browse.h"
#include "cli/catalogue.h"
#include "cli/view.h"
#include "common/language.h"

#include <stdio.h>

/* Only the templates that come with Gridspan have translations. */
static const char *wording(const json_t *object, const char *field)
{
    return translated_in("template", json_get_text(object, field));
}

static void print_list(const json_t *templates)
{
    owned(table) table = table_new(
        (const char *const[]){_("NAME"), _("VERSION"), _("DEFAULT"), _("SITES"), _("TITLE"), NULL});
    const json_t *template;
    size_t index;

    json_array_foreach (templates, index, template) {
        view_cell(table, template, "name");
        view_cell(table, template, "version");
        table_add(table, json_get_bool(template, "default") ? translated(_("yes")) : NULL);
        view_take(table, view_list(json_object_get(template, "sites")));
        table_add(table, wording(template, "title"));
    }
    if (json_array_size(templates) > 0)
        table_print(table);
    else
        print_note(_("no applications; an operator adds one with `grid admin app add`"));
}

int app_list_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"applications", print_list};

    return browse(&browser, command, argc, argv, error);
}

/* NULL if it is absent. */
static char *value_of(const json_t *parameter, const char *field)
{
    const json_t *value = json_object_get(parameter, field);

    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "yes" : "no");
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (!json_is_real(value))
        return g_strdup(json_string_value(value));
    return g_ascii_formatd(g_malloc(G_ASCII_DTOSTR_BUF_SIZE), G_ASCII_DTOSTR_BUF_SIZE, "%.15g",
                           json_real_value(value));
}

static char *describe_values(const json_t *parameter)
{
    g_autofree char *min = value_of(parameter, "min"), *max = value_of(parameter, "max");
    g_autofree char *choices = view_list(json_object_get(parameter, "choices"));
    GString *text = g_string_new(choices ? choices : translated(json_get_text(parameter, "type")));

    if (min)
        g_string_append_printf(text, translated(_(" from %s")), min);
    if (max)
        g_string_append_printf(text, min ? translated(_(" to %s")) : translated(_(" up to %s")),
                               max);
    if (json_get_text(parameter, "unit"))
        g_string_append_printf(text, translated(_(", in %s")), json_get_text(parameter, "unit"));
    if (json_get_text(parameter, "extension"))
        g_string_append_printf(text, " (*%s)", json_get_text(parameter, "extension"));
    if (json_get_text(parameter, "pattern"))
        g_string_append_printf(text, translated(_(" like %s")),
                               json_get_text(parameter, "pattern"));
    if (json_get_bool(parameter, "repeat"))
        g_string_append(text, translated(_(", repeatable")));
    return g_string_free(text, FALSE);
}

static void print_parameters(const json_t *parameters)
{
    owned(table) table = table_new(
        (const char *const[]){_("PARAMETER"), _("DEFAULT"), _("VALUES"), _("MEANING"), NULL});
    const json_t *parameter;
    size_t index;

    json_array_foreach (parameters, index, parameter) {
        view_cell(table, parameter, "name");
        view_take(table, json_get_bool(parameter, "required")
                             ? g_strdup(translated(_("(required)")))
                             : value_of(parameter, "default"));
        view_take(table, describe_values(parameter));
        table_add(table, wording(parameter, json_get_text(parameter, "help") ? "help" : "label"));
    }
    putchar('\n');
    table_print(table);
}

static char *list_field(const json_t *items, const char *field)
{
    g_autoptr(json_t) texts = json_array();

    for (size_t i = 0; i < json_array_size(items); i++)
        json_array_append(texts, json_object_get(json_array_get(items, i), field));
    return view_list(texts);
}

static char *describe_resources(json_t *resources)
{
    g_autoptr(json_t) texts = json_array();
    const char *name;
    const json_t *amount;

    json_object_foreach (resources, name, amount)
        json_array_append_new(texts, json_sprintf("%s %s", name, json_string_value(amount)));
    return view_list(texts);
}

static void print_template(const json_t *template)
{
    owned(table) fields = view_fields_new();
    g_autofree char *sites = view_list(json_object_get(template, "sites"));

    view_field_take(
        fields, _("Application"),
        g_strdup_printf("%s/%s%s", json_get_text(template, "name"),
                        json_get_text(template, "version"),
                        json_get_bool(template, "default") ? translated(_(" (the default)")) : ""));
    view_field(fields, _("Title"), wording(template, "title"));
    view_field(fields, _("About"), wording(template, "help"));
    view_field(fields, _("Installed at"), sites ? sites : translated(_("no site")));
    view_field_take(fields, _("Resources"),
                    describe_resources(json_object_get(template, "resources")));
    view_field_take(fields, _("Licences"),
                    list_field(json_object_get(template, "licences"), "name"));
    view_field_take(fields, _("Inputs"), list_field(json_object_get(template, "inputs"), "path"));
    view_field_take(fields, _("Steps"), list_field(json_object_get(template, "steps"), "program"));
    view_field_take(fields, _("Outputs"), list_field(json_object_get(template, "outputs"), "path"));
    table_print(fields);
    if (json_array_size(json_object_get(template, "parameters")) > 0)
        print_parameters(json_object_get(template, "parameters"));
}

int app_show_run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean xml = false;
    bool json;
    const GOptionEntry options[] = {
        {"xml", 0, 0, G_OPTION_ARG_NONE, &xml, N_("Print the template as it was added")}, {NULL}};
    g_auto(GStrv) arguments = command_parse(
        command, argc, argv, &(struct command_syntax){options, 1, 1, .json = &json}, error);
    owned(client) client = arguments ? client_open(error) : NULL;
    g_autoptr(json_t) template = client ? catalogue_get(client, arguments[0], error) : NULL;

    if (!template)
        return COMMAND_FAILED;
    if (json)
        print_json(template);
    else if (xml)
        fputs(json_get_text(template, "xml"), stdout);
    else
        print_template(template);
    return EXIT_DONE;
}

const struct command app_commands[] = {
    {"list", NULL, N_("List the applications, and the sites that have each"), "grid app list",
     app_list_run},
    {"show", "NAME[/VERSION]", N_("Show an application with its parameters"),
     "grid app show calculix\ngrid app show openfoam --xml > mine.xml", app_show_run},
    {"run", "NAME[/VERSION] [PARAMETER=VALUE]...", N_("Submit a job that runs an application"),
     "grid app run calculix input=beam.inp --wait\n"
     "grid app run calculix input=load-{index}.inp --array 1-20\n"
     "grid app run mpi program=ocean arg=grid.nc data=grid.nc --nodes 4 --cpus 32 --time 6h",
     app_run_run},
    {NULL},
};
