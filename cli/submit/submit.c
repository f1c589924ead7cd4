/* `grid submit`: its command line, and what it prints. */
#include "cli/commands.h"
#include "cli/submit/batch.h"
#include "cli/submit/launch.h"

struct invocation {
    struct options options;
    GStrv words;
    char *batch;
    char *graph;
    gboolean dry_run;
    gboolean wait;
    bool is_command;
    bool json;
};

static void invocation_clear(struct invocation *invocation)
{
    options_clear(&invocation->options);
    g_strfreev(invocation->words);
    g_free(invocation->batch);
    g_free(invocation->graph);
}

/* NULL for a lone job. */
static const char *file_of(const struct invocation *invocation)
{
    return invocation->graph ? invocation->graph : invocation->batch;
}

static bool check_usage(const struct invocation *invocation, GError **error)
{
    const char *file = file_of(invocation);
    const char *option = invocation->graph ? "graph" : "batch";

    if (invocation->batch && invocation->graph)
        error_set(error, ERR_USAGE, _("--%s and --%s exclude each other"), "batch", "graph");
    else if (file && invocation->words[0])
        error_set(error, ERR_USAGE, _("--%s takes no script or command besides its file"), option);
    else if (!file && !invocation->words[0])
        error_set(error, ERR_USAGE, _("there is nothing to submit"));
    else if (invocation->wait && (file || invocation->dry_run))
        error_set(error, ERR_USAGE, _("--%s and --%s exclude each other"), "wait",
                  file ? option : "dry-run");
    else
        return true;
    error_hint(error, _("See \"%s --help\"."), g_get_prgname());
    return false;
}

static void note_late_options(char *const *arguments, const GOptionEntry *entries)
{
    for (; *arguments; arguments++) {
        g_autofree char *name = g_strndup(*arguments, strcspn(*arguments, "="));

        for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
            if (g_str_has_prefix(name, "--") && g_str_equal(name + 2, entry->long_name))
                print_note(_("note: %s goes to the script; options of submit come before it"),
                           name);
        }
    }
}

static bool parse(const struct command *command, int argc, char **argv,
                  struct invocation *invocation, GError **error)
{
    const GOptionEntry own[] = {
        {"batch", 0, 0, G_OPTION_ARG_FILENAME, &invocation->batch,
         N_("Submit a job for each line of JSON; - is stdin"), "FILE"},
        {"graph", 0, 0, G_OPTION_ARG_FILENAME, &invocation->graph,
         N_("The same for named tasks that wait for each other"), "FILE"},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &invocation->dry_run,
         N_("Check the job and say where and when it would start")},
        {"wait", 0, 0, G_OPTION_ARG_NONE, &invocation->wait,
         N_("Show the output, fetch the files, and exit as the job does")},
        {NULL},
    };
    g_autoptr(GArray) array = options_entries(&invocation->options, FOR_SUBMIT, own);
    const GOptionEntry *entries = (const GOptionEntry *)array->data;
    const struct command_syntax syntax = {
        entries, 0, -1, OPTIONS_FIRST, &invocation->json, &invocation->is_command};

    invocation->words = command_parse(command, argc, argv, &syntax, error);
    if (!invocation->words || !check_usage(invocation, error))
        return false;
    if (file_of(invocation))
        return true;

    const char *first = invocation->words[0];
    if (!invocation->is_command)
        note_late_options(invocation->words + 1, entries);
    else if (!strchr(first, '/') && g_file_test(first, G_FILE_TEST_IS_REGULAR))
        print_note(_("note: %1$s is looked up in the site's PATH; ./%1$s runs your file"), first);
    return true;
}

static bool add_jobs(struct submission *submission, struct invocation *invocation, GError **error)
{
    struct options *options = &invocation->options;
    const struct work work = {invocation->is_command ? WORK_COMMAND : WORK_SCRIPT,
                              invocation->words};

    /* From here on, a key among the options is one line's own. */
    g_clear_pointer(&options->values[OPT_KEY], g_strfreev);
    if (invocation->graph)
        submission_as_graph(submission);
    return file_of(invocation) ? batch_load(submission, file_of(invocation), options, error)
                               : submission_add(submission, &work, options, error);
}

static int submit(struct invocation *invocation, GError **error)
{
    const struct launch how = {.file = file_of(invocation),
                               .dry_run = invocation->dry_run,
                               .wait = invocation->wait,
                               .json = invocation->json};
    owned(client) client = client_open(error);
    owned(submission) submission =
        client ? submission_new(client, options_value(&invocation->options, OPT_KEY)) : NULL;

    if (!submission || !add_jobs(submission, invocation, error))
        return launch_failure(&how, *error);
    return launch(client, submission, &how, error);
}

int submit_run(const struct command *command, int argc, char **argv, GError **error)
{
    struct invocation invocation = {0};
    int status = parse(command, argc, argv, &invocation, error) ? submit(&invocation, error)
                                                                : COMMAND_FAILED;

    invocation_clear(&invocation);
    return status;
}
