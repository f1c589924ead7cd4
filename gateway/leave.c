/* `grid-gateway leave`. The key goes last, so whatever fails on the way, it can be run again. */
#include "gateway/commands.h"

#include "adapters/batch_output.h"
#include "gateway/config.h"
#include "gateway/folder.h"
#include "gateway/journal.h"
#include "security/membership.h"

#include <stdio.h>
#include <unistd.h>

static bool tell_centre(const struct config *config, GError **error)
{
    owned(http) http = membership_connect(config->file, error);
    g_autoptr(json_t) body = json_object();
    g_autoptr(GError) cause = NULL;

    if (!http)
        return false;
    g_autoptr(json_t) reply =
        http_json(http, "POST", "/v1/gateway/leave", body, REPEAT_UNSAFE, &cause);
    if (reply)
        return true;
    if (error_code(cause) == ERR_UNAUTHENTICATED) {
        print_note(_("The centre no longer takes this site for a member: %s."), cause->message);
        return true;
    }
    if (error_code(cause) == ERR_WRONG_STATE)
        error_hint(&cause, _("Run \"grid-gateway drain\", and wait until \"grid-gateway jobs\" "
                             "shows none."));
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/* Of past parts, too, a reservation may have appeared late. */
static bool delete_listed(struct manager *manager, const struct journal *journal, GError **error)
{
    g_autoptr(GArray) reservations = site_reservation_array_new();

    if (!manager->adapter->reservations(manager, reservations, error))
        return false;
    for (unsigned i = 0; i < reservations->len; i++) {
        const char *token =
            batch_name_token(g_array_index(reservations, struct site_reservation, i).name);
        bool own = token && (json_object_get(journal_entries(journal), token) ||
                             journal_was_retired(journal, token));
        if (own && !manager->adapter->unreserve(manager, token, error))
            return false;
    }
    return true;
}

static bool delete_reservations(const struct config *config, GError **error)
{
    g_autofree char *path = g_build_filename(config->dir, FOLDER_PARTS, NULL);
    owned(journal) journal = journal_open(path, JOURNAL_READ, error);

    if (!journal)
        return false;
    if (!config->adapter->unreserve || journal_is_blank(journal))
        return true;
    owned(account) account = account_new(config->spool, config->environment);
    owned(manager) manager = manager_open(config->adapter, &config->manager, account, error);
    if (manager && delete_listed(manager, journal, error))
        return true;
    g_prefix_error(error, _("could not delete the grid's reservations: "));
    error_hint(error, _("The site has left. Run this again when the manager answers, and no job "
                        "is in them."));
    return false;
}

static bool remove_key(const struct config *config, GError **error)
{
    g_autofree char *credentials = settings_path(config->file, "federation.credentials");
    g_autofree char *settings = g_build_filename(config->dir, FOLDER_SETTINGS, NULL);
    g_autofree char *kept = g_strconcat(settings, ".left", NULL);

    return (unlink(credentials) == 0 && rename(settings, kept) == 0) ||
           fail_errno(error, _("the site has left, but could not tidy %s"), config->dir);
}

int command_leave(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *dir = command_folder(command, argc, argv, NULL, NULL, error);
    owned(config) config = dir ? config_load(dir, error) : NULL;

    if (!config || !tell_centre(config, error) || !folder_set_mark(dir, FOLDER_LEFT, true, error))
        return COMMAND_FAILED;
    command_await_end(dir);
    if (!delete_reservations(config, error) || !remove_key(config, error) ||
        !folder_reopen(dir, error))
        return COMMAND_FAILED;
    print_note(_("The site has left the federation. %s and %s can be removed."), dir,
               config->spool);
    return EXIT_DONE;
}
