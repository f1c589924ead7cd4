/* `grid notify`. */
#include "cli/browse.h"
#include "cli/client.h"
#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/view.h"

#include <stdio.h>

static void print_added(const json_t *destination)
{
    const char *name = json_get_text(destination, "name");

    print_note(_("added \"%s\"; `grid notify test %s` tries it"), name, name);
    if (!json_get_text(destination, "secret"))
        return;
    print_note(_("each call is signed with this secret, which is not shown again:"));
    puts(json_get_text(destination, "secret"));
}

static int add_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *name = NULL;
    g_autofree char *about = NULL;
    bool json;
    const GOptionEntry options[] = {
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &name, N_("By default mail or webhook"), "NAME"},
        {"about", 0, 0, G_OPTION_ARG_FILENAME, &about, N_("What it hears of; by default all"),
         "jobs|reservations|all"},
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autoptr(json_t) added =
        arguments ? client_call("POST", "/v1/destinations",
                                json_pack("{so so so}", "to", json_from_text(arguments[0]), "name",
                                          json_from_text(name), "about", json_from_text(about)),
                                REPEAT_UNSAFE, error)
                  : NULL;

    if (!added)
        return COMMAND_FAILED;
    (json ? print_json : print_added)(added);
    return EXIT_DONE;
}

static void print_destinations(const json_t *destinations)
{
    owned(table) table =
        table_new((const char *const[]){_("NAME"), _("TO"), _("ABOUT"), _("LAST FAILURE"), NULL});
    const json_t *destination;
    size_t index;

    json_array_foreach (destinations, index, destination) {
        view_cell(table, destination, "name");
        view_cell(table, destination, "to");
        view_cell(table, destination, "about");
        view_message(table, destination, "failure");
    }
    if (json_array_size(destinations) > 0)
        table_print(table);
    else
        print_note(_("no destinations; add one with `grid notify add ADDRESS`"));
}

static int list_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"destinations", print_destinations};

    return browse(&browser, command, argc, argv, error);
}

static int remove_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct collection destinations = {"destinations"};

    return collection_run(&destinations, command, argc, argv, error);
}

static int test_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autofree char *path = arguments ? route("destinations", arguments[0], "test") : NULL;
    g_autoptr(json_t) test = path ? client_call("POST", path, NULL, REPEAT_SAFE, error) : NULL;

    if (!test)
        return COMMAND_FAILED;
    const bool sent = g_strcmp0(json_get_text(test, "state"), "sent") == 0;

    if (json)
        print_json(test);
    else if (sent)
        print_note(_("sent a test to %s"), json_get_text(test, "to"));
    else if (json_get_text(test, "failure"))
        print_note(_("the test has failed: %s"), json_get_text(test, "failure"));
    else
        print_note(_("the test still waits for its turn; `grid notify log` will say how it went"));
    return sent ? EXIT_DONE : EXIT_REFUSED;
}

static void print_log(const json_t *notifications)
{
    owned(table) table = table_new((const char *const[]){
        _("TIME"), _("USER"), _("TO"), _("STATE"), _(">TRIES"), _("SUMMARY"), _("ERROR"), NULL});
    const json_t *notification;
    size_t index;

    json_array_foreach (notifications, index, notification) {
        view_take(table, view_time(notification, "created_at"));
        view_cell(table, notification, "user");
        view_cell(table, notification, "to");
        view_state(table, json_get_text(notification, "state"));
        view_cell(table, notification, "tries");
        view_message(table, notification, "summary");
        view_message(table, notification, "failure");
    }
    if (json_array_size(notifications) > 0)
        table_print(table);
    else
        print_note(_("no notifications"));
}

static int log_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *state = NULL;
    g_autofree char *user = NULL;
    g_autofree char *limit = NULL;
    bool json;
    const GOptionEntry options[] = {
        {"state", 0, 0, G_OPTION_ARG_FILENAME, &state, N_("Only those in this state"),
         "pending|sent|failed"},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user, N_("Only this user's (for operators)"),
         "NAME"},
        {"limit", 0, 0, G_OPTION_ARG_FILENAME, &limit, N_("How many, up to 1000; by default 100"),
         "N"},
        {NULL},
    };
    const struct command_syntax syntax = {options, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autoptr(GString) path = g_string_new("/v1/notifications");

    route_add_parameter(path, "state", state);
    route_add_parameter(path, "user", user);
    route_add_parameter(path, "limit", limit);
    g_autoptr(json_t) page =
        arguments ? client_call("GET", path->str, NULL, REPEAT_SAFE, error) : NULL;

    if (!page)
        return COMMAND_FAILED;
    (json ? print_json : print_log)(json_object_get(page, "notifications"));
    return EXIT_DONE;
}

const struct command notify_commands[] = {
    {"add", "ADDRESS|URL", N_("Add a mail address, or a webhook and print its secret"),
     "grid notify add ada@example.org\n"
     "grid notify add https://ci.example.org/hooks/grid --name ci --about jobs",
     add_run},
    {"list", NULL, N_("List your destinations"), "grid notify list", list_run},
    {"test", "NAME", N_("Send a test, and say whether it was accepted"), "grid notify test mail",
     test_run},
    {"log", NULL, N_("List the latest notifications, and why any has failed"),
     "grid notify log\ngrid notify log --state failed", log_run},
    {"remove", "NAME", N_("Remove a destination, with what still waits for it"),
     "grid notify remove ci", remove_run},
    {NULL},
};
