/* `grid admin`. Users and sites are managed alike, so most commands differ only in a collection. */
#include "cli/browse.h"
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

struct verb {
    const char *name;
    const char *method;
    enum change change;
    enum repeat repeat;
};

/* The last stands for all others, whose name ends their route. */
static const struct verb verbs[] = {
    {"add", "POST", CHANGE_ADD, REPEAT_UNSAFE},    {"set", "PATCH", CHANGE_SET, REPEAT_SAFE},
    {"grant", "PATCH", CHANGE_GRANT, REPEAT_SAFE}, {"remove", "DELETE", CHANGE_NONE, REPEAT_UNSAFE},
    {NULL, "POST", CHANGE_NONE, REPEAT_SAFE},
};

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

static void print_member(const struct collection *collection, const json_t *member)
{
    const char *name = json_get_text(member, "name");
    const char *state = json_get_text(member, "state");

    if (json_get_text(member, "invitation"))
        print_invitation(collection, member);
    else if (!state)
        print_note(_("%s is removed"), name);
    else if (collection->has_roles)
        print_note(_("%s is %s, with the role %s"), name, state, json_get_text(member, "role"));
    else
        print_note(_("site %s is %s"), name, state);
}

static int member_run(const struct collection *collection, const struct command *command, int argc,
                      char **argv, GError **error)
{
    const struct verb *verb = verbs;
    bool json;

    while (verb->name && !g_str_equal(verb->name, command->name))
        verb++;

    g_autoptr(json_t) body =
        parse_member(collection, verb->change, command, argc, argv, &json, error);
    if (!body)
        return COMMAND_FAILED;

    g_autofree char *name = g_strdup(json_get_text(body, "name"));
    g_autofree char *path = route(collection->name, verb->change == CHANGE_ADD ? NULL : name,
                                  verb->name ? NULL : command->name);
    if (verb->change != CHANGE_ADD)
        json_object_del(body, "name");

    g_autoptr(json_t) reply =
        client_call(verb->method, path, verb->change == CHANGE_NONE ? NULL : json_incref(body),
                    verb->repeat, error);
    if (!reply)
        return COMMAND_FAILED;
    json_object_set_new(reply, "name", json_string(name));
    if (json)
        print_json(reply);
    else
        print_member(collection, reply);
    return EXIT_DONE;
}

static int user_run(const struct command *command, int argc, char **argv, GError **error)
{
    return member_run(&users, command, argc, argv, error);
}

static int site_run(const struct command *command, int argc, char **argv, GError **error)
{
    return member_run(&sites, command, argc, argv, error);
}

static void print_users(const json_t *all)
{
    owned(table) table = table_new((const char *const[]){_("NAME"), _("ROLE"), _("STATE"),
                                                         _("ADDED"), _("DESCRIPTION"), NULL});
    const json_t *user;
    size_t index;

    json_array_foreach (all, index, user) {
        view_cell(table, user, "name");
        view_cell(table, user, "role");
        view_state(table, json_get_text(user, "state"));
        view_take(table, view_time(user, "created_at"));
        view_cell(table, user, "description");
    }
    table_print(table);
}

static int user_list(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"users", print_users};

    return browse(&browser, command, argc, argv, error);
}

static const struct command user_commands[] = {
    {"add", "NAME", N_("Add a user, and print an invitation"),
     "grid admin user add alice\ngrid admin user add bob --role operator", user_run},
    {"invite", "NAME", N_("Print another invitation, for a further machine or after a revocation"),
     "grid admin user invite alice", user_run},
    {"list", NULL, N_("List the users"), "grid admin user list", user_list},
    {"grant", "NAME ROLE", N_("Give a user the role user or operator"),
     "grid admin user grant alice operator", user_run},
    {"set", "NAME", N_("Change a user"), "grid admin user set alice --description 'Wind tunnel'",
     user_run},
    {"revoke", "NAME", N_("Revoke a user's certificates and invitations at once"),
     "grid admin user revoke alice", user_run},
    {"remove", "NAME", N_("Remove a user who has no unfinished job"),
     "grid admin user remove alice", user_run},
    {NULL},
};

static const struct command site_commands[] = {
    {"add", "NAME", N_("Add a site, and print an invitation for its gateway"),
     "grid admin site add north", site_run},
    {"invite", "NAME", N_("Print another invitation, for a gateway that replaces the present one"),
     "grid admin site invite north", site_run},
    {"list", "[NAME]", N_("List the sites, or show one"), "grid admin site list", sites_run},
    {"set", "NAME", N_("Change a site"), "grid admin site set north --description 'Building 4'",
     site_run},
    {"drain", "NAME", N_("Give a site no new work"), "grid admin site drain north", site_run},
    {"resume", "NAME", N_("End a drain or a pause"), "grid admin site resume north", site_run},
    {"abandon", "NAME", N_("Give up on a silent site's jobs, so that they may run elsewhere"),
     "grid admin site abandon north", site_run},
    {"revoke", "NAME", N_("Revoke a site's certificates and invitations at once"),
     "grid admin site revoke north", site_run},
    {"remove", "NAME", N_("Remove a site that has no job"), "grid admin site remove north",
     site_run},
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
