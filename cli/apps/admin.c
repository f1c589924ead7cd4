/* `grid admin app`: adding versions, choosing the default, and removing. */
#include "cli/apps/apps.h"

#include "cli/catalogue.h"
#include "cli/collection.h"
#include "cli/view.h"

static int conclude(json_t *template, bool json)
{
    if (!template)
        return COMMAND_FAILED;
    const char *name = json_get_text(template, "name");
    g_autofree char *sites = view_list(json_object_get(template, "sites"));

    if (json)
        print_json(template);
    print_note(json_get_bool(template, "default")
                   ? _("%1$s/%2$s is the default version")
                   : _("%1$s/%2$s is there; `grid admin app set %1$s/%2$s --default` makes it the "
                       "default"),
               name, json_get_text(template, "version"));
    if (sites)
        print_note(_("it is installed at %s"), sites);
    else
        print_note(_("no site has it yet: a site's admin says so with `grid-gateway app %s`"),
                   name);
    json_decref(template);
    return EXIT_DONE;
}

static GStrv parse_with_default(const struct command *command, int argc, char **argv,
                                gboolean *make_default, bool *json, GError **error)
{
    const GOptionEntry options[] = {{"default", 0, 0, G_OPTION_ARG_NONE, make_default,
                                     N_("Make it the version for those who name none")},
                                    {NULL}};

    return command_parse(command, argc, argv, &(struct command_syntax){options, 1, 1, .json = json},
                         error);
}

static int add_run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean make_default = false;
    bool json;
    g_auto(GStrv) arguments = parse_with_default(command, argc, argv, &make_default, &json, error);
    owned(client) client = arguments ? client_open(error) : NULL;

    return client ? conclude(catalogue_add(client_http(client), arguments[0], make_default, error),
                             json)
                  : COMMAND_FAILED;
}

static int set_run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean make_default = false;
    bool json;
    g_auto(GStrv) arguments = parse_with_default(command, argc, argv, &make_default, &json, error);
    g_autofree char *path = arguments ? catalogue_route(arguments[0], error) : NULL;

    if (!path)
        return COMMAND_FAILED;
    const char *slash = strchr(arguments[0], '/');

    if (!slash || !make_default) {
        error_set(error, ERR_USAGE, _("expected NAME/VERSION --default"));
        error_hint(error, _("A version itself never changes: add a new one."));
        return COMMAND_FAILED;
    }
    path[strcspn(path, "?")] = '\0';
    return conclude(client_call("PATCH", path, json_pack("{s:s}", "default_version", slash + 1),
                                REPEAT_SAFE, error),
                    json);
}

static int remove_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    g_auto(GStrv) arguments = command_parse(
        command, argc, argv, &(struct command_syntax){NULL, 1, 1, .json = &json}, error);
    g_autofree char *path = arguments ? catalogue_route(arguments[0], error) : NULL;
    const int status = path ? collection_remove(path, arguments[0], json, error) : COMMAND_FAILED;

    if (status == EXIT_DONE && !json)
        print_note(_("jobs that were submitted with it still run"));
    return status;
}

const struct command admin_app_commands[] = {
    {"add", "FILE|calculix|openfoam|mpi", N_("Add a version of an application from its template"),
     "grid admin app add calculix\ngrid admin app add solver-2.xml --default", add_run},
    {"list", NULL, N_("List the versions, and the sites that have each"), "grid admin app list",
     app_list_run},
    {"set", "NAME/VERSION --default", N_("Choose an application's default version"),
     "grid admin app set calculix/2.20 --default", set_run},
    {"remove", "NAME[/VERSION]", N_("Remove one version, or all"),
     "grid admin app remove calculix/2.19", remove_run},
    {NULL},
};
