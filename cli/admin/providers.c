/* `grid admin provider`. */
#include "cli/browse.h"
#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/view.h"

static void print_provider(const json_t *provider)
{
    owned(table) fields = view_fields_new();

    view_field(fields, _("Provider"), json_get_text(provider, "name"));
    view_field(fields, _("Title"), json_get_text(provider, "title"));
    view_field(fields, _("Issuer"), json_get_text(provider, "issuer"));
    view_field(fields, _("Client id"), json_get_text(provider, "client_id"));
    view_field(fields, _("Scopes"), json_get_text(provider, "scopes"));
    view_field(fields, _("Redirect URI"), json_get_text(provider, "redirect_uri"));
    view_field(fields, _("Address for `grid login`"), json_get_text(provider, "address"));
    table_print(fields);
}

static int provider_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"issuer", "issuer", FIELD_TEXT, "URL", N_("Exactly as the provider names itself")},
        {"client-id", "client_id", FIELD_TEXT, "ID", N_("What the provider calls this federation")},
        {"client-secret-file", "client_secret", FIELD_FILE, "FILE",
         N_("Has that client's secret; - for stdin, or none")},
        {"title", "title", FIELD_TEXT, "TEXT", N_("What the portal calls the provider")},
        {"scopes", "scopes", FIELD_TEXT, "TEXT",
         N_("What to ask for; at first 'openid email profile'")},
        {"ca-file", "authorities", FIELD_FILE, "FILE",
         N_("Verify the provider's server with these certificates; none for the system's")},
        {NULL},
    };
    static const struct collection providers = {"providers", fields, NULL, print_provider};

    return collection_run(&providers, command, argc, argv, error);
}

static void print_providers(const json_t *providers)
{
    owned(table) table =
        table_new((const char *const[]){_("NAME"), _("TITLE"), _("REDIRECT URI"), NULL});
    const json_t *provider;
    size_t index;

    json_array_foreach (providers, index, provider) {
        view_cell(table, provider, "name");
        view_cell(table, provider, "title");
        view_cell(table, provider, "redirect_uri");
    }
    if (json_array_size(providers) > 0)
        table_print(table);
    else
        print_note(_("no providers; add one with `grid admin provider add NAME`"));
}

static int provider_list(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"providers", print_providers, print_provider};

    return browse(&browser, command, argc, argv, error);
}

const struct command provider_commands[] = {
    {"add", "NAME", N_("Add an OpenID provider, after checking that it answers"),
     "grid admin provider add campus --issuer https://login.example.org --client-id gridspan"
     " --client-secret-file secret.txt",
     provider_run},
    {"list", "[NAME]", N_("List the providers, or show one"), "grid admin provider list campus",
     provider_list},
    {"set", "NAME", N_("Change a provider"),
     "grid admin provider set campus --client-secret-file -", provider_run},
    {"remove", "NAME", N_("Remove a provider with its rules, and end every sign-in through it"),
     "grid admin provider remove campus", provider_run},
    {NULL},
};
