/* `grid fetch`. */
#include "cli/commands.h"
#include "cli/files/delivery.h"
#include "cli/query.h"

static bool check_fetchable(const json_t *job, const char *states, GError **error)
{
    const char *id = json_get_text(job, "id");

    if (states)
        return job_check_array(job, error);
    if (job_state_is_final(job_state_of(job)))
        return true;
    error_set(error, ERR_WRONG_STATE, _("job %s has not finished: it is %s"), id,
              json_get_text(job, "state"));
    error_hint(error,
               job_is_array(job)
                   ? _("Wait with `grid wait %1$s`, or fetch what is done with --state completed.")
                   : _("Wait with `grid wait %1$s`, or watch with `grid logs -f %1$s`."),
               id);
    return false;
}

static const char *submit_folder(const json_t *job, bool own_job, GError **error)
{
    const char *folder = json_get_text(json_object_get(job, "spec"), "submit_dir");

    if (!own_job)
        error_set(error, ERR_INVALID_INPUT, _("job %s is another user's, who chose its folder"),
                  json_get_text(job, "id"));
    else if (folder && !g_file_test(folder, G_FILE_TEST_IS_DIR))
        error_set(error, ERR_FILE, _("the submit folder %s is not here"), folder);
    else
        return folder ? folder : ".";
    error_hint(error, _("Name a folder with --to."));
    return NULL;
}

static json_t *fetch(struct client *client, const char *id, const char *folder,
                     struct delivery_rules rules, GError **error)
{
    g_autoptr(json_t) job = query_job(client, id, error);
    g_autofree char *user =
        job && check_fetchable(job, rules.states, error) ? query_user(client, error) : NULL;

    if (!user)
        return NULL;
    if (job_last_message(job))
        print_note(_("job %s: its site says: %s"), id, job_last_message(job));
    rules.own_job = g_str_equal(user, json_get_text(job, "user"));
    if (!folder)
        folder = submit_folder(job, rules.own_job, error);
    return folder ? deliver(client, job, folder, &rules, error) : NULL;
}

int fetch_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *folder = NULL;
    gboolean overwrite = false;
    gboolean dotfiles = false;
    auto_state_choice choice = {0};
    bool json;
    const GOptionEntry options[] = {
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &folder, N_("Into this folder, not the submit folder"),
         "DIR"},
        {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite,
         N_("Also replace files that the job was not sent, or that have changed")},
        {"dotfiles", 0, 0, G_OPTION_ARG_NONE, &dotfiles,
         N_("Also fetch paths with a part that begins with a dot")},
        STATE_OPTIONS(choice, N_("Only an array's elements in these states")),
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(client) client =
        arguments && state_choice_settle(&choice, error) ? client_open(error) : NULL;

    if (!client)
        return COMMAND_FAILED;
    client_catch_interrupts(client);

    const struct delivery_rules rules = {.dotfiles = dotfiles,
                                         .overwrite = overwrite,
                                         .named = folder != NULL,
                                         .states = choice.list};
    g_autoptr(json_t) report = fetch(client, arguments[0], folder, rules, error);
    if (!report && client_interrupted(client)) {
        g_clear_error(error);
        print_note(_("interrupted; the same command fetches the rest"));
        return EXIT_SIGNALLED + client_interrupted(client);
    }
    if (report && json)
        print_json(report);
    return report && delivery_conclude(report, error) ? EXIT_DONE : COMMAND_FAILED;
}
