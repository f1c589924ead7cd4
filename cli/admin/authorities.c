/* `grid admin authority`. */
#include "cli/admin/ca_files.h"
#include "cli/browse.h"
#include "cli/client.h"
#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"

#define COLLECTION "authorities"

static const char *explain_state(const char *state)
{
    if (g_str_equal(state, "no_crl"))
        return _("no revocation list");
    if (g_str_equal(state, "stale_crl"))
        return _("stale revocation list");
    return g_str_equal(state, "expired") ? _("expired") : _("trusted");
}

static void add_rows(struct table *table, const json_t *authority)
{
    const json_t *certificate;
    size_t index;

    json_array_foreach (json_object_get(authority, "certificates"), index, certificate) {
        const char *state = json_get_text(certificate, "state");

        view_cell(table, authority, "name");
        table_add_coloured(table, g_str_equal(state, "trusted") ? COLOUR_GREEN : COLOUR_RED,
                           translated(explain_state(state)));
        view_take(table, view_time(certificate, "expires_at"));
        view_take(table, view_time(certificate, "crl_expires_at"));
        view_cell(table, certificate, "revoked");
        table_add(table, json_is_null(json_object_get(certificate, "subjects"))
                             ? translated(_("any subject"))
                             : translated(_("by policy")));
        view_cell(table, certificate, "subject");
    }
}

static void print_authorities(const json_t *authorities)
{
    owned(table) table =
        table_new((const char *const[]){_("NAME"), _("STATE"), _("EXPIRES"), _("LIST GOOD UNTIL"),
                                        _(">REVOKED"), _("CERTIFIES"), _("SUBJECT"), NULL});

    for (size_t i = 0; i < json_array_size(authorities); i++)
        add_rows(table, json_array_get(authorities, i));
    if (json_array_size(authorities) > 0)
        table_print(table);
    else
        print_note(_("no outside authorities; add one with `grid admin authority add NAME PATH`"));
}

static int authority_list(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {COLLECTION, print_authorities};

    return browse(&browser, command, argc, argv, error);
}

/* A list that was skipped fails the command, so that cron tells of it. */
static int report(const json_t *reply, const struct ca_files *files, bool json)
{
    const json_t *certificates = json_object_get(reply, "certificates");
    const json_t *skipped = json_object_get(reply, "skipped");
    const json_t *item;
    size_t index;

    if (json)
        print_json(reply);
    json_array_foreach (skipped, index, item) {
        const size_t position = (size_t)json_get_int(item, "index");

        if (position < files->crl_sources->len)
            print_note(_("skipped the revocation list in %s: %s"),
                       (const char *)files->crl_sources->pdata[position],
                       json_get_text(item, "reason"));
    }
    json_array_foreach (certificates, index, item)
        if (!g_str_equal(json_get_text(item, "state"), "trusted"))
            print_note(_("no one can sign in by %s: %s"), json_get_text(item, "subject"),
                       explain_state(json_get_text(item, "state")));
    if (!json)
        print_note(ngettext("authority %s has %zu certificate", "authority %s has %zu certificates",
                            json_array_size(certificates)),
                   json_get_text(reply, "name"), json_array_size(certificates));
    return json_array_size(skipped) > 0 || files->unread ? EXIT_REFUSED : EXIT_DONE;
}

/* `add`, `set` and `crl`. */
static int authority_send(const struct command *command, int argc, char **argv, GError **error)
{
    const bool adds = g_str_equal(command->name, "add");
    const bool lists_only = g_str_equal(command->name, "crl");
    bool json;
    g_auto(GStrv) arguments = command_parse(
        command, argc, argv, &(struct command_syntax){NULL, 2, -1, .json = &json}, error);
    owned(ca_files) files =
        arguments ? ca_files_read(arguments + 1, lists_only ? CA_LISTS : CA_EVERYTHING, error)
                  : NULL;

    if (!files)
        return COMMAND_FAILED;
    if (json_array_size(lists_only ? files->crls : files->certificates) == 0) {
        error_set(error, ERR_INVALID_INPUT,
                  lists_only ? _("found no revocation list in %s")
                             : _("found no certificate in %s"),
                  arguments[1]);
        return COMMAND_FAILED;
    }
    g_autofree char *path =
        route(COLLECTION, adds ? NULL : arguments[0], lists_only ? "crls" : NULL);
    g_autoptr(json_t) reply = client_call(
        adds || lists_only ? "POST" : "PUT", path,
        json_pack("{s:s*, s:O*, s:O}", "name", adds ? arguments[0] : NULL, "certificates",
                  lists_only ? NULL : files->certificates, "crls", files->crls),
        adds ? REPEAT_UNSAFE : REPEAT_SAFE, error);

    if (reply && !lists_only && !json)
        print_note(_("users who have a rule sign in with: grid login %s --grid"),
                   json_get_text(reply, "address"));
    return reply ? report(reply, files, json) : COMMAND_FAILED;
}

static int authority_remove(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct collection authorities = {COLLECTION};

    return collection_run(&authorities, command, argc, argv, error);
}

const struct command authority_commands[] = {
    {"add", "NAME PATH...", N_("Trust the certificates in files or folders, with their lists"),
     "grid admin authority add igtf /etc/grid-security/certificates\n"
     "grid admin authority add campus root.pem issuing.pem root.crl issuing.crl",
     authority_send},
    {"list", NULL, N_("List the authorities' certificates, and how fresh their lists are"),
     "grid admin authority list", authority_list},
    {"set", "NAME PATH...", N_("Replace an authority's certificates and signing policies"),
     "grid admin authority set igtf /etc/grid-security/certificates", authority_send},
    {"crl", "NAME PATH...", N_("Take newer revocation lists, and change nothing else"),
     "grid admin authority crl igtf /etc/grid-security/certificates", authority_send},
    {"remove", "NAME", N_("Stop trusting an authority, and remove its identity rules"),
     "grid admin authority remove campus", authority_remove},
    {NULL},
};
