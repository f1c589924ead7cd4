/* `grid logs` and `grid fetch`. */
#include "cli/commands.h"
#include "cli/files/delivery.h"
#include "cli/output.h"
#include "cli/query.h"

#include <stdlib.h>

/* JSON has no place for a NUL that every reader takes, nor for bytes that are not UTF-8. */
static json_t *json_from_output(const char *data, size_t size)
{
    g_autofree char *text = g_utf8_make_valid(data, (gssize)size);

    return json_string(text);
}

static bool print_output_json(struct client *client, const char *id, enum output_extent extent,
                              GError **error)
{
    g_autofree char *out_data = NULL;
    g_autofree char *err_data = NULL;
    size_t out_size = 0;
    size_t err_size = 0;
    FILE *out = open_memstream(&out_data, &out_size);
    FILE *err = open_memstream(&err_data, &err_size);
    bool copied = output_copy(client, id, extent, out, err, error);

    fclose(out);
    fclose(err);
    if (!copied)
        return false;

    g_autoptr(json_t) output =
        json_pack("{ss so so}", "id", id, "stdout", json_from_output(out_data, out_size), "stderr",
                  json_from_output(err_data, err_size));
    print_json(output);
    return true;
}

int logs_run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean follow = false;
    struct job_id id;
    bool json;
    const GOptionEntry options[] = {
        {"follow", 'f', 0, G_OPTION_ARG_NONE, &follow, N_("Go on until the job has finished")},
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(client) client =
        arguments && job_id_parse(arguments[0], &id, error) ? client_open(error) : NULL;

    if (!client)
        return COMMAND_FAILED;

    enum output_extent extent = follow ? OUTPUT_TO_THE_END : OUTPUT_SO_FAR;
    bool done = json ? print_output_json(client, arguments[0], extent, error)
                     : output_copy(client, arguments[0], extent, stdout, stderr, error);
    return done ? EXIT_DONE : COMMAND_FAILED;
}

static bool check_fetchable(const json_t *job, GError **error)
{
    const char *id = json_get_text(job, "id");

    if (!job_state_is_final(job_state_of(job))) {
        error_set(error, ERR_WRONG_STATE, _("job %s has not finished: it is %s"), id,
                  json_get_text(job, "state"));
        error_hint(error, _("Wait with `grid wait %1$s`, or watch with `grid logs -f %1$s`."), id);
        return false;
    }
    if (!json_get_text(job, "outputs")) {
        error_set(error, ERR_NOT_FOUND, _("job %s has no files to fetch"), id);
        error_hint(error, _("`grid show %s` says how it ended."), id);
        return false;
    }
    return true;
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
    g_autofree char *user = job && check_fetchable(job, error) ? query_user(client, error) : NULL;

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
    bool json;
    const GOptionEntry options[] = {
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &folder, N_("Into this folder, not the submit folder"),
         "DIR"},
        {"overwrite", 0, 0, G_OPTION_ARG_NONE, &overwrite,
         N_("Also replace files that the job was not sent, or that have changed")},
        {"dotfiles", 0, 0, G_OPTION_ARG_NONE, &dotfiles,
         N_("Also fetch paths with a part that begins with a dot")},
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(client) client = arguments ? client_open(error) : NULL;

    if (!client)
        return COMMAND_FAILED;
    client_catch_interrupts(client);

    const struct delivery_rules rules = {
        .dotfiles = dotfiles, .overwrite = overwrite, .named = folder != NULL};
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
