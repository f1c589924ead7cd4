/* `grid app run`. */
#include "cli/apps/apps.h"

#include "cli/submit/app_job.h"
#include "cli/submit/launch.h"
#include "cli/view.h"

static void note_steps(const json_t *recipe)
{
    const json_t *step;
    size_t index;

    json_array_foreach (json_object_get(recipe, "steps"), index, step) {
        g_autofree char *words = view_words(json_object_get(step, "command"));

        print_note(_("would run: %s"), words);
    }
}

static bool add_job(struct client *client, struct submission *submission, char *const *words,
                    const struct options *options, const struct launch *how, GError **error)
{
    owned(app_job) job = app_job_new(client, words, options, error);

    if (!job)
        return false;
    if (how->dry_run)
        note_steps(job->recipe);
    return submission_add_spec(submission, job->spec,
                               &(struct spec_extras){job->paths, .states_cpus = job->states_cpus},
                               error);
}

int app_run_run(const struct command *command, int argc, char **argv, GError **error)
{
    auto_options options = {0};
    gboolean dry_run = false, wait = false;
    struct launch how = {0};
    const GOptionEntry own[] = {
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run,
         N_("Check the job and say what would run, where and when")},
        {"wait", 0, 0, G_OPTION_ARG_NONE, &wait,
         N_("Show the output, fetch the files, and exit as the job does")},
        {NULL},
    };
    g_autoptr(GArray) entries = options_entries(&options, FOR_SUBMIT, own);
    const struct command_syntax syntax = {(const GOptionEntry *)entries->data, 1, -1,
                                          .json = &how.json};
    g_auto(GStrv) words = command_parse(command, argc, argv, &syntax, error);

    if (words && wait && dry_run)
        error_set(error, ERR_USAGE, _("--%s and --%s exclude each other"), "wait", "dry-run");
    if (*error)
        return COMMAND_FAILED;
    how.dry_run = dry_run;
    how.wait = wait;

    owned(client) client = client_open(error);
    owned(submission) submission =
        client ? submission_new(client, options_value(&options, OPT_KEY)) : NULL;

    if (!submission || !add_job(client, submission, words, &options, &how, error))
        return launch_failure(&how, *error);
    return launch(client, submission, &how, error);
}
