/* `grid admin identity`. */
#include "cli/browse.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/view.h"

static void print_identities(const json_t *rules)
{
    owned(table) table = table_new((const char *const[]){
        _(">ID"), _("USER"), _("PROVIDER"), _("AUTHORITY"), _("CLAIM"), _("VALUE"), NULL});
    static const char *const columns[] = {"id", "user", "provider", "authority", "claim", "value"};
    const json_t *rule;
    size_t index;

    json_array_foreach (rules, index, rule) {
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
            view_cell(table, rule, columns[i]);
    }
    if (json_array_size(rules) > 0)
        table_print(table);
    else
        print_note(_("no rules; add one with `grid admin identity add USER`"));
}

/* Turns --claim NAME=VALUE into the API's two fields. */
static bool complete_rule(json_t *rule, GError **error)
{
    const char *claim = json_get_text(rule, "claim");
    g_auto(GStrv) halves = claim ? g_strsplit(claim, "=", 2) : NULL;

    if (!json_object_get(rule, "provider") == !json_object_get(rule, "authority"))
        return fail(error, ERR_USAGE, _("give either --provider or --authority"));
    if (!claim == !json_object_get(rule, "value"))
        return fail(error, ERR_USAGE, _("give either --subject or --claim"));
    if (claim && g_strv_length(halves) != 2)
        return fail(error, ERR_USAGE, _("--claim takes NAME=VALUE, such as email=ada@example.org"));
    if (claim)
        json_object_update_new(rule,
                               json_pack("{s:s, s:s}", "claim", halves[0], "value", halves[1]));
    return true;
}

static int identity_add(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"provider", "provider", FIELD_TEXT, "NAME",
         N_("The OpenID provider that vouches for them")},
        {"authority", "authority", FIELD_TEXT, "NAME",
         N_("The outside authority that issues their certificate")},
        {"subject", "value", FIELD_TEXT, "TEXT", N_("What that provider or authority calls them")},
        {"claim", "claim", FIELD_TEXT, "NAME=VALUE", N_("Something else that the provider says")},
        {NULL},
    };
    bool json;
    g_autoptr(json_t) body = json_object();
    g_auto(GStrv) arguments =
        fields_parse(fields, command, argc, argv,
                     (struct command_syntax){NULL, 1, 1, .json = &json}, body, error);

    if (!arguments || !text_check_name(arguments[0], error) || !complete_rule(body, error))
        return COMMAND_FAILED;
    json_object_set_new(body, "user", json_string(arguments[0]));
    g_autoptr(json_t) rule =
        client_call("POST", "/v1/identities", json_incref(body), REPEAT_UNSAFE, error);

    if (!rule)
        return COMMAND_FAILED;
    if (json)
        print_json(rule);
    else
        print_note(_("by rule %s, %s signs in as %s"), json_get_text(rule, "id"),
                   json_get_text(rule, "value"), arguments[0]);
    return EXIT_DONE;
}

static int identity_list(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"identities", print_identities};

    return browse(&browser, command, argc, argv, error);
}

static int identity_remove(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autofree char *path = arguments ? route("identities", arguments[0], NULL) : NULL;
    g_autoptr(json_t) reply = path ? client_call("DELETE", path, NULL, REPEAT_UNSAFE, error) : NULL;

    if (!reply)
        return COMMAND_FAILED;
    if (json)
        print_json(reply);
    else
        print_note(_("the rule is removed"));
    return EXIT_DONE;
}

const struct command identity_commands[] = {
    {"add", "USER", N_("Let an outside identity sign in as a user"),
     "grid admin identity add alice --provider campus --subject 248289761001\n"
     "grid admin identity add alice --provider campus --claim email=alice@example.org",
     identity_add},
    {"import", "FILE", N_("Add a rule for each line of a grid-mapfile"),
     "grid admin identity import /etc/grid-security/grid-mapfile --authority igtf",
     identity_import_run},
    {"list", NULL, N_("List the rules"), "grid admin identity list", identity_list},
    {"remove", "ID", N_("Remove a rule, and end every sign-in that came of it"),
     "grid admin identity remove 7", identity_remove},
    {NULL},
};
