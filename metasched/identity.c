/* The commands that make a federation and change what it is known by. They reach the database
 * directly, and so work while no one can reach the API or sign in. */
#include "common/table.h"
#include "metasched/api/command_record.h"
#include "metasched/api/invite.h"
#include "metasched/commands.h"
#include "metasched/setup.h"
#include "metasched/store/federation.h"
#include "metasched/store/members.h"
#include "security/invitation.h"

#include <glib/gstdio.h>
#include <stdio.h>

static int invite_user(struct store *store, const char *name, bool json, GError **error)
{
    owned(centre) centre = centre_load(store, error);
    struct member member;
    g_autoptr(json_t) invitation = centre && member_find(store, MEMBER_USER, name, &member, error)
                                       ? invite(store, centre, &member, error)
                                       : NULL;

    if (!invitation)
        return COMMAND_FAILED;
    if (json) {
        print_json(invitation);
        return EXIT_DONE;
    }
    printf("%s\n", json_get_text(invitation, "invitation"));
    print_note(_("This invitation is for \"%s\", and is good once. While the API runs, give it to "
                 "\"grid login\"."),
               json_get_text(invitation, "name"));
    return EXIT_DONE;
}

static bool create(struct store *store, struct setup *setup, char *const *urls, const char *name,
                   GError **error)
{
    owned(authority) authority = authority_generate();
    g_autofree char *key = authority_key(authority);
    bool written = false;

    if (!setup_write(setup, &written, error))
        return false;
    if (federation_create(store, urls,
                          &(struct new_authority){key, authority_certificate(authority)}, name,
                          error))
        return true;
    /* A federation that was already there is what the file describes. */
    if (error_code(*error) == ERR_ALREADY_EXISTS)
        error_hint(error, _("\"grid-metasched invite NAME\" prints another invitation."));
    else if (written)
        g_unlink(setup->config);
    return false;
}

int run_init(const struct command *command, int argc, char **argv, GError **error)
{
    auto_setup setup = {0};
    g_auto(GStrv) urls = NULL;
    g_autofree char *given = NULL;
    bool json;
    const GOptionEntry options[] = {
        SETUP_OPTIONS(setup),
        {"url", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &urls,
         N_("Where users and sites will reach an API; may be repeated"), "URL"},
        TEXT_OPTION("operator", &given, N_("The first operator's name (admin)"), "NAME"),
        {NULL},
    };
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){options, .json = &json}, error);
    const char *name = given ? given : "admin";

    if (arguments && (!setup.database || !urls))
        error_set(error, ERR_USAGE, _("\"%s\" needs --database and --url"), g_get_prgname());
    owned(store) store = !*error && centre_urls_check(urls, error) && text_check_name(name, error)
                             ? store_new(setup.database, error)
                             : NULL;

    if (!store || !store_connect(store, error) || !create(store, &setup, urls, name, error))
        return COMMAND_FAILED;
    if (!json)
        print_note(_("Made the federation. Its settings are in \"%s\"."), setup.config);
    owned(command_record) record = command_record_begin(store, urls, false, error);

    return record ? invite_user(store, name, json, error) : COMMAND_FAILED;
}

int run_invite(const struct command *command, int argc, char **argv, GError **error)
{
    auto_setup setup = {0};
    bool json;
    const GOptionEntry options[] = {SETUP_OPTIONS(setup), {NULL}};
    g_auto(GStrv) arguments = command_parse(
        command, argc, argv, &(struct command_syntax){options, 1, 1, .json = &json}, error);
    owned(store) store = arguments ? setup_connect(&setup, error) : NULL;
    owned(command_record) record =
        store ? command_record_begin(store, arguments, false, error) : NULL;

    return record ? invite_user(store, arguments[0], json, error) : COMMAND_FAILED;
}

/* Members learn new URLs only through one that they have. */
static bool check_bridge(char *const *present, char *const *urls, GError **error)
{
    for (; *urls; urls++)
        if (names_have(present, *urls))
            return true;
    error_set(error, ERR_WRONG_STATE, _("the new URLs keep none of the present ones"));
    error_detail(error, _("Users and sites learn of new URLs through one that they know."));
    error_hint(error,
               _("Keep %s among them until all have been in touch. If it is gone for good, "
                 "give --force, and have each edit the url in their settings."),
               present[0]);
    return false;
}

int run_url(const struct command *command, int argc, char **argv, GError **error)
{
    auto_setup setup = {0};
    gboolean force = false;
    bool json;
    const GOptionEntry options[] = {
        SETUP_OPTIONS(setup),
        {"force", 0, 0, G_OPTION_ARG_NONE, &force, N_("Even if none of the present ones is kept")},
        {NULL}};
    g_auto(GStrv) urls = command_parse(
        command, argc, argv, &(struct command_syntax){options, 0, -1, .json = &json}, error);
    owned(store) store =
        urls && (!urls[0] || centre_urls_check(urls, error)) ? setup_connect(&setup, error) : NULL;
    owned(centre) centre = store ? centre_load(store, error) : NULL;
    owned(command_record) record =
        centre && urls[0] ? command_record_begin(store, urls, force, error) : NULL;

    if (!centre || (urls[0] && !(record && (force || check_bridge(centre->urls, urls, error)) &&
                                 federation_set_urls(store, urls, error))))
        return COMMAND_FAILED;
    g_autoptr(json_t) list = json_from_strings(urls[0] ? urls : centre->urls);

    if (json)
        print_json(list);
    for (size_t i = 0; !json && i < json_array_size(list); i++)
        puts(json_string_value(json_array_get(list, i)));
    return EXIT_DONE;
}

static char *join_holders(const json_t *authority)
{
    struct reader in = reader_begin(authority, NULL);
    g_auto(GStrv) holders = reader_strings(&in, "holders", SIZE_MAX, SIZE_MAX);

    return holders[0] ? g_strjoinv(", ", holders) : NULL;
}

static int print_authorities(struct store *store, bool json, GError **error)
{
    g_autoptr(json_t) list = authorities_list(store, error);
    owned(table) table = table_new((const char *const[]){_(">NUMBER"), _("MADE"), _("STATE"),
                                                         _(">HOLDERS"), _("YET TO MOVE"), NULL});

    if (!list)
        return COMMAND_FAILED;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *authority = json_array_get(list, i);
        g_autofree char *holders = i + 1 < json_array_size(list) ? join_holders(authority) : NULL;

        table_add_printf(table, "%d", (int)json_get_int(authority, "number"));
        table_add_printf(table, "%.10s", json_get_text(authority, "created_at"));
        table_add_message(table, json_get_text(authority, "state"));
        table_add_printf(table, "%zu", json_array_size(json_object_get(authority, "holders")));
        table_add(table, holders);
    }
    if (json)
        print_json(list);
    else
        table_print(table);
    return EXIT_DONE;
}

/* `force` is NULL for a command without that option. */
static struct store *begin_authority_command(const struct command *command, int argc, char **argv,
                                             bool *json, gboolean *force, GError **error)
{
    auto_setup setup = {0};
    const GOptionEntry options[] = {SETUP_OPTIONS(setup),
                                    {force ? "force" : NULL, 0, 0, G_OPTION_ARG_NONE, force,
                                     N_("Shut out those who have yet to move")},
                                    {NULL}};
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){options, .json = json}, error);

    return arguments ? setup_connect(&setup, error) : NULL;
}

int run_authority_list(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    owned(store) store = begin_authority_command(command, argc, argv, &json, NULL, error);

    return store ? print_authorities(store, json, error) : COMMAND_FAILED;
}

int run_authority_replace(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    owned(store) store = begin_authority_command(command, argc, argv, &json, NULL, error);
    owned(centre) centre = store ? centre_load(store, error) : NULL;
    owned(command_record) record = centre ? command_record_begin(store, NULL, false, error) : NULL;

    if (!record)
        return COMMAND_FAILED;
    owned(authority) successor = authority_generate();
    g_autofree char *key = authority_key(successor);
    g_autofree char *endorsement = authority_endorse(centre->authority, successor);
    const struct new_authority made = {key, authority_certificate(successor), endorsement};

    if (!authority_replace(store, centre->authority_number, &made, error))
        return COMMAND_FAILED;
    print_note(_("Users and sites move to the new authority at their next request. Make a backup "
                 "now, and when all have moved, run \"grid-metasched authority retire\"."));
    return print_authorities(store, json, error);
}

static bool check_all_moved(struct store *store, GError **error)
{
    g_autoptr(json_t) list = authorities_list(store, error);

    for (size_t i = 0; i + 1 < json_array_size(list); i++) {
        g_autofree char *holders = join_holders(json_array_get(list, i));

        if (!holders)
            continue;
        error_set(error, ERR_WRONG_STATE, _("some have yet to move to the new authority"));
        error_detail(error, _("They are: %s."), holders);
        error_hint(error, _("Any request moves them. With --force they need a new invitation."));
        return false;
    }
    return list != NULL;
}

int run_authority_retire(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean force = false;
    bool json;
    owned(store) store = begin_authority_command(command, argc, argv, &json, &force, error);
    owned(command_record) record = store ? command_record_begin(store, NULL, force, error) : NULL;

    if (!record || !(force || check_all_moved(store, error)) || !authorities_retire(store, error))
        return COMMAND_FAILED;
    return print_authorities(store, json, error);
}
