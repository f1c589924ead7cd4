/* One request, printed as JSON or for people. */
#include "cli/browse.h"

#include "cli/client.h"

int browse(const struct browser *browser, const struct command *command, int argc, char **argv,
           GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 0, browser->print_one ? 1 : 0, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments)
        return COMMAND_FAILED;

    const char *name = browser->print_one ? arguments[0] : NULL;
    g_autofree char *path = route(browser->collection, name, NULL);
    g_autoptr(json_t) reply = client_call("GET", path, NULL, REPEAT_SAFE, error);
    if (!reply)
        return COMMAND_FAILED;

    const json_t *shown = name ? reply : json_object_get(reply, browser->collection);
    if (json)
        print_json(shown);
    else if (name)
        browser->print_one(shown);
    else
        browser->print_all(shown);
    return EXIT_DONE;
}

int browse_object(const char *path, void (*print)(const json_t *object),
                  const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {.json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autoptr(json_t) reply = arguments ? client_call("GET", path, NULL, REPEAT_SAFE, error) : NULL;

    if (!reply)
        return COMMAND_FAILED;
    (json ? print_json : print)(reply);
    return EXIT_DONE;
}
