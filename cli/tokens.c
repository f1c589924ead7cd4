/* `grid token`: signing in scripts and other programs. */
#include "cli/client.h"
#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/view.h"

#include <stdio.h>

static int token_add(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"scope", "scope", FIELD_TEXT, "SCOPE",
         N_("read (at first) or submit; for operators also monitor or admin")},
        {"lifetime", "lifetime_s", FIELD_DURATION, "DURATION",
         N_("How long it is good; at first 30d")},
        {NULL},
    };
    bool json;
    g_autoptr(json_t) body = json_object();
    g_auto(GStrv) arguments =
        fields_parse(fields, command, argc, argv,
                     (struct command_syntax){NULL, 1, 1, .json = &json}, body, error);

    if (!arguments || !text_check_name(arguments[0], error))
        return COMMAND_FAILED;
    if (json_object_get(body, "lifetime_s") && !json_get_int(body, "lifetime_s")) {
        error_set(error, ERR_USAGE, _("every token expires"));
        return COMMAND_FAILED;
    }
    json_object_set_new(body, "name", json_string(arguments[0]));
    g_autoptr(json_t) token =
        client_call("POST", "/v1/tokens", json_incref(body), REPEAT_UNSAFE, error);
    g_autofree char *expiry = view_time(token, "expires_at");

    if (!token)
        return COMMAND_FAILED;
    if (json) {
        print_json(token);
        return EXIT_DONE;
    }
    puts(json_get_text(token, "token"));
    print_note(_("this token has the scope %s, is good until %s, and is not shown again"),
               json_get_text(token, "scope"), expiry);
    return EXIT_DONE;
}

/* Reads the command line of `list` or, if it takes a `name`, of `remove`, and gives its route. */
static char *parse_route(const struct command *command, int argc, char **argv, char **name,
                         bool *json, GError **error)
{
    g_autofree char *user = NULL;
    const GOptionEntry options[] = {
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user, N_("Another user's, for operators"), "NAME"},
        {NULL},
    };
    const struct command_syntax syntax = {options, name != NULL, name != NULL, .json = json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments || (user && !text_check_name(user, error)))
        return NULL;
    g_autofree char *base = route("tokens", arguments[0], NULL);

    if (name)
        *name = g_strdup(arguments[0]);
    return g_strconcat(base, user ? "?user=" : NULL, user, NULL);
}

static void print_tokens(const json_t *tokens)
{
    owned(table) table = table_new((const char *const[]){_("NAME"), _("SCOPE"), _("STATE"),
                                                         _("EXPIRES"), _("LAST USED"), NULL});
    const json_t *token;
    size_t index;

    json_array_foreach (tokens, index, token) {
        view_cell(table, token, "name");
        view_cell(table, token, "scope");
        view_state(table, json_get_text(token, "state"));
        view_take(table, view_time(token, "expires_at"));
        view_take(table, view_time(token, "used_at"));
    }
    if (json_array_size(tokens) > 0)
        table_print(table);
    else
        print_note(_("no tokens; make one with `grid token add NAME`"));
}

static int token_list(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    g_autofree char *path = parse_route(command, argc, argv, NULL, &json, error);
    g_autoptr(json_t) reply = path ? client_call("GET", path, NULL, REPEAT_SAFE, error) : NULL;

    if (!reply)
        return COMMAND_FAILED;
    (json ? print_json : print_tokens)(json_object_get(reply, "tokens"));
    return EXIT_DONE;
}

static int token_remove(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    g_autofree char *name = NULL;
    g_autofree char *path = parse_route(command, argc, argv, &name, &json, error);

    return path ? collection_remove(path, name, json, error) : COMMAND_FAILED;
}

const struct command token_commands[] = {
    {"add", "NAME", N_("Make a token, and print it"),
     "grid token add dashboard\ngrid token add nightly --scope submit --lifetime 90d", token_add},
    {"list", NULL, N_("List your tokens"), "grid token list\ngrid token list --user alice",
     token_list},
    {"remove", "NAME", N_("End a token at once, and those that were made with it"),
     "grid token remove nightly", token_remove},
    {NULL},
};
