/* `grid admin`. Users and sites are managed alike, so most commands differ only in a collection. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/text.h"

#include <stdio.h>

struct collection {
    const char *name;    /* in routes */
    const char *joining; /* the command that takes its invitations */
    bool has_roles;
};

static const struct collection users = {"users", "grid login", true};
static const struct collection sites = {"sites", "grid-gateway join", false};

enum change { CHANGE_NONE, CHANGE_ADD, CHANGE_SET, CHANGE_GRANT };

static bool check_utf8(const char *text, GError **error)
{
    return !text || g_utf8_validate(text, -1, NULL) ||
           fail(error, ERR_INVALID_INPUT, _("\"%s\" is not UTF-8"), text);
}

/* Returns {"name"} and whichever of "description" and "role" were given. */
static json_t *parse_member(const struct collection *collection, enum change change,
                            const struct command *command, int argc, char **argv, bool *json,
                            GError **error)
{
    g_autofree char *description = NULL;
    g_autofree char *role = NULL;
    g_autofree char *account = NULL;
    g_autofree char *queue = NULL;
    GOptionEntry options[] = {
        {"description", 0, 0, G_OPTION_ARG_FILENAME, &description, N_("Such as a contact address"),
         "TEXT"},
        {"role", 0, 0, G_OPTION_ARG_FILENAME, &role, N_("user or operator"), "ROLE"},
        {"account", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &account},
        {"queue", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &queue},
        {NULL},
    };

    if (!collection->has_roles)
        options[1] = (GOptionEntry){NULL};

    const struct command_syntax syntax = {change == CHANGE_NONE ? NULL : options, 1,
                                          change == CHANGE_GRANT ? 2 : 1, .json = json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    if (!arguments || !text_check_name(arguments[0], error))
        return NULL;

    const char *granted = arguments[1] ? arguments[1] : role;
    if (account || queue)
        error_set(error, ERR_UNSUPPORTED, _("--%s is not supported"),
                  account ? "account" : "queue");
    else if (change == CHANGE_GRANT && !granted)
        error_set(error, ERR_USAGE, _("\"%s\" needs %s"), g_get_prgname(), command->arguments);
    else if (change == CHANGE_SET && !granted && !description)
        error_set(error, ERR_USAGE, _("no option says what to change"));
    else if (check_utf8(description, error) && check_utf8(granted, error))
        return json_pack("{ss ss* ss*}", "name", arguments[0], "description", description, "role",
                         granted);
    return NULL;
}

static void print_invitation(const struct collection *collection, const json_t *reply)
{
    g_autofree char *expiry = view_time(reply, "expires_at");

    puts(json_get_text(reply, "invitation"));
    print_note(_("this lets %s join once, until %s, with `%s INVITATION`; pass it on privately"),
               json_get_text(reply, "name"), expiry, collection->joining);
}

static int print_member(const struct collection *collection, const json_t *reply, bool json)
{
    const char *name = json_get_text(reply, "name");

    if (!reply)
        return COMMAND_FAILED;
    if (json)
        print_json(reply);
    else if (json_get_text(reply, "invitation"))
        print_invitation(collection, reply);
    else if (collection->has_roles)
        print_note(_("%s is %s, with the role %s"), name, json_get_text(reply, "state"),
                   json_get_text(reply, "role"));
    else
        print_note(_("site %s is %s"), name, json_get_text(reply, "state"));
    return EXIT_DONE;
}

static int change_member(const struct collection *collection, enum change change,
                         const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    json_t *body = parse_member(collection, change, command, argc, argv, &json, error);
    bool adding = change == CHANGE_ADD;

    if (!body)
        return COMMAND_FAILED;

    g_autofree char *path = adding ? g_strconcat("/v1/", collection->name, NULL)
                                   : route(collection->name, json_get_text(body, "name"), NULL);
    if (!adding)
        json_object_del(body, "name");

    g_autoptr(json_t) reply = client_call(adding ? "POST" : "PATCH", path, body,
                                          adding ? REPEAT_UNSAFE : REPEAT_SAFE, error);
    return print_member(collection, reply, json);
}

/* The command's name is the last part of its route. */
static int act_on_member(const struct collection *collection, const struct command *command,
                         int argc, char **argv, GError **error)
{
    bool json;
    g_autoptr(json_t) member =
        parse_member(collection, CHANGE_NONE, command, argc, argv, &json, error);

    if (!member)
        return COMMAND_FAILED;

    g_autofree char *path = route(collection->name, json_get_text(member, "name"), command->name);
    g_autoptr(json_t) reply = client_call("POST", path, NULL, REPEAT_SAFE, error);
    return print_member(collection, reply, json);
}

static int remove_member(const struct collection *collection, const struct command *command,
                         int argc, char **argv, GError **error)
{
    bool json;
    g_autoptr(json_t) member =
        parse_member(collection, CHANGE_NONE, command, argc, argv, &json, error);

    if (!member)
        return COMMAND_FAILED;

    g_autofree char *path = route(collection->name, json_get_text(member, "name"), NULL);
    g_autoptr(json_t) reply = client_call("DELETE", path, NULL, REPEAT_UNSAFE, error);
    if (!reply)
        return COMMAND_FAILED;
    if (json)
        print_json(member);
    else
        print_note(_("%s is removed"), json_get_text(member, "name"));
    return EXIT_DONE;
}

static int user_add(const struct command *command, int argc, char **argv, GError **error)
{
    return change_member(&users, CHANGE_ADD, command, argc, argv, error);
}

static int user_set(const struct command *command, int argc, char **argv, GError **error)
{
    return change_member(&users, CHANGE_SET, command, argc, argv, error);
}

static int user_grant(const struct command *command, int argc, char **argv, GError **error)
{
    return change_member(&users, CHANGE_GRANT, command, argc, argv, error);
}

static int user_act(const struct command *command, int argc, char **argv, GError **error)
{
    return act_on_member(&users, command, argc, argv, error);
}

static int user_remove(const struct command *command, int argc, char **argv, GError **error)
{
    return remove_member(&users, command, argc, argv, error);
}

static int site_add(const struct command *command, int argc, char **argv, GError **error)
{
    return change_member(&sites, CHANGE_ADD, command, argc, argv, error);
}

static int site_set(const struct command *command, int argc, char **argv, GError **error)
{
    return change_member(&sites, CHANGE_SET, command, argc, argv, error);
}

static int site_act(const struct command *command, int argc, char **argv, GError **error)
{
    return act_on_member(&sites, command, argc, argv, error);
}

static int site_remove(const struct command *command, int argc, char **argv, GError **error)
{
    return remove_member(&sites, command, argc, argv, error);
}

static int user_list(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {.json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autoptr(json_t) reply =
        arguments ? client_call("GET", "/v1/users", NULL, REPEAT_SAFE, error) : NULL;
    owned(table) table = table_new((const char *const[]){_("NAME"), _("ROLE"), _("STATE"),
                                                         _("ADDED"), _("DESCRIPTION"), NULL});
    const json_t *user;
    size_t index;

    if (!reply)
        return COMMAND_FAILED;
    json_array_foreach (json_object_get(reply, "users"), index, user) {
        view_cell(table, user, "name");
        view_cell(table, user, "role");
        view_state(table, json_get_text(user, "state"));
        view_take(table, view_time(user, "created_at"));
        view_cell(table, user, "description");
    }
    if (json)
        print_json(json_object_get(reply, "users"));
    else
        table_print(table);
    return EXIT_DONE;
}

static const struct command user_commands[] = {
    {"add", "NAME", N_("Add a user, and print an invitation"),
     "grid admin user add alice\ngrid admin user add bob --role operator", user_add},
    {"invite", "NAME", N_("Print another invitation, for a further machine or after a revocation"),
     "grid admin user invite alice", user_act},
    {"list", NULL, N_("List the users"), "grid admin user list", user_list},
    {"grant", "NAME ROLE", N_("Give a user the role user or operator"),
     "grid admin user grant alice operator", user_grant},
    {"set", "NAME", N_("Change a user"), "grid admin user set alice --description 'Wind tunnel'",
     user_set},
    {"revoke", "NAME", N_("Revoke a user's certificates and invitations at once"),
     "grid admin user revoke alice", user_act},
    {"remove", "NAME", N_("Remove a user who has no unfinished job"),
     "grid admin user remove alice", user_remove},
    {NULL},
};

static const struct command site_commands[] = {
    {"add", "NAME", N_("Add a site, and print an invitation for its gateway"),
     "grid admin site add north", site_add},
    {"invite", "NAME", N_("Print another invitation, for a gateway that replaces the present one"),
     "grid admin site invite north", site_act},
    {"list", "[NAME]", N_("List the sites, or show one"), "grid admin site list", sites_run},
    {"set", "NAME", N_("Change a site"), "grid admin site set north --description 'Building 4'",
     site_set},
    {"drain", "NAME", N_("Give a site no new work"), "grid admin site drain north", site_act},
    {"resume", "NAME", N_("End a drain or a pause"), "grid admin site resume north", site_act},
    {"abandon", "NAME", N_("Give up on a silent site's jobs, so that they may run elsewhere"),
     "grid admin site abandon north", site_act},
    {"revoke", "NAME", N_("Revoke a site's certificates and invitations at once"),
     "grid admin site revoke north", site_act},
    {"remove", "NAME", N_("Remove a site that has no job"), "grid admin site remove north",
     site_remove},
    {NULL},
};

const struct command admin_commands[] = {
    {"user", NULL, N_("Manage users"), "grid admin user add alice", .children = user_commands},
    {"site", NULL, N_("Manage sites"), "grid admin site add north", .children = site_commands},
    {"get", "[KEY]", N_("Show the live settings, or one"),
     "grid admin get\ngrid admin get job.default_time", setting_get_run},
    {"set", "KEY VALUE", N_("Change a live setting"), "grid admin set job.default_time 2h",
     setting_set_run},
    {NULL},
};
