/* `grid login` and `grid whoami`. */
#include "cli/certificate_login.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/device_login.h"
#include "cli/view.h"
#include "common/text.h"
#include "common/url.h"
#include "security/membership.h"

enum { INVITATION_MAX_BYTES = 64 * 1024 };

/* A key that still signs in cannot be made again, so it is not replaced unasked. */
static bool check_replaceable(const char *path, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return true;

    g_autoptr(json_t) caller = client_call("GET", "/v1/whoami", NULL, REPEAT_SAFE, &failure);
    if (!caller && error_code(failure) == ERR_UNAUTHENTICATED)
        return true;
    error_set(error, ERR_ALREADY_EXISTS, _("%s already exists"), path);
    if (caller)
        error_detail(error, _("It signs in %s at %s."), json_get_text(caller, "name"),
                     json_get_text(caller, "url"));
    error_hint(error, _("Name another file in GRID_CONFIG, or give up this one with --overwrite."));
    return false;
}

static int print_caller(bool json, GError **error)
{
    g_autoptr(json_t) caller = client_call("GET", "/v1/whoami", NULL, REPEAT_SAFE, error);
    g_autofree char *path = client_settings_path();
    owned(table) fields = view_fields_new();

    if (!caller)
        return COMMAND_FAILED;
    if (json) {
        print_json(caller);
        return EXIT_DONE;
    }
    view_field(fields, _("User"), json_get_text(caller, "name"));
    view_field_message(fields, _("Role"), json_get_text(caller, "role"));
    view_field(fields, _("Federation"), json_get_text(caller, "url"));
    view_field(fields, _("Settings"), path);
    if (g_strcmp0(json_get_text(caller, "credential"), "token") == 0) {
        view_field(fields, _("Token's scope"), json_get_text(caller, "scope"));
        view_field_take(fields, _("Token expires"), view_time(caller, "expires_at"));
    } else {
        view_field_take(fields, _("Certificate expires"), view_time(caller, "expires_at"));
    }
    table_print(fields);
    return EXIT_DONE;
}

static struct enrolment *sign_in(const char *text, const char *provider,
                                 const struct detour *detour, const char *path, GError **error)
{
    owned(invitation) word =
        url_begins(text) ? portal_address(text, error) : invitation_parse(text, error);

    if (!word)
        return NULL;
    if (word->kind == WORD_ADDRESS) {
        owned(invitation) token = device_login(word, provider, detour, error);

        return token ? membership_adopt(token, detour, path, error) : NULL;
    }
    if (provider) {
        error_set(error, ERR_USAGE, _("--provider goes with the federation's address"));
        return NULL;
    }
    return word->kind == WORD_TOKEN ? membership_adopt(word, detour, path, error)
                                    : membership_join(text, MEMBER_USER, detour, path, error);
}

int login_run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean overwrite = false;
    g_autofree char *provider = NULL;
    auto_detour detour = {0};
    auto_certificate_choice outside = {0};
    bool json;
    const GOptionEntry options[] = {
        {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite,
         N_("Replace the present settings and key")},
        CERTIFICATE_OPTIONS(outside),
        {"provider", 0, 0, G_OPTION_ARG_FILENAME, &provider,
         N_("The OpenID provider to sign in with, if there are several"), "NAME"},
        DETOUR_OPTIONS(&detour),
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autofree char *path = client_settings_path();

    /* Whether the file may be replaced, and whom it then signs in, is up to the file alone. */
    g_unsetenv(TOKEN_VARIABLE);
    if (!arguments || !detour_check_options(&detour, error) ||
        (!overwrite && !check_replaceable(path, error)))
        return COMMAND_FAILED;

    g_autoptr(GString) invitation = g_str_equal(arguments[0], "-")
                                        ? text_read_file("-", INVITATION_MAX_BYTES, error)
                                        : g_string_new(arguments[0]);
    owned(enrolment) enrolment =
        !invitation ? NULL
        : certificate_is_chosen(&outside)
            ? certificate_login(&outside, invitation->str, &detour, path, error)
            : sign_in(g_strstrip(invitation->str), provider, &detour, path, error);
    if (!enrolment || !settings_write(path, enrolment->settings, error))
        return COMMAND_FAILED;
    if (json)
        return print_caller(true, error);
    print_note(_("signed in as %s; the settings are in %s"), enrolment->name, path);
    print_note(_("try `grid sites`, or `grid submit --wait -- hostname`"));
    return EXIT_DONE;
}

int whoami_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {.json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    return arguments ? print_caller(json, error) : COMMAND_FAILED;
}
