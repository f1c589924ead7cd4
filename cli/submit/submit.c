/* `grid submit`: its command line, and what it prints. */
#include "cli/commands.h"
#include "cli/forecast.h"
#include "cli/notes.h"
#include "cli/query.h"
#include "cli/submit/attend.h"
#include "cli/submit/batch.h"
#include "cli/view.h"

#include <stdio.h>

struct invocation {
    struct options options;
    GStrv words;
    char *batch;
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
}

static bool check_usage(const struct invocation *invocation, GError **error)
{
    if (invocation->batch && invocation->words[0])
        error_set(error, ERR_USAGE, _("--batch takes no script or command besides its file"));
    else if (!invocation->batch && !invocation->words[0])
        error_set(error, ERR_USAGE, _("there is nothing to submit"));
    else if (invocation->wait && (invocation->batch || invocation->dry_run))
        error_set(error, ERR_USAGE, _("--%s and --%s exclude each other"), "wait",
                  invocation->batch ? "batch" : "dry-run");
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
    if (invocation->batch)
        return true;

    const char *first = invocation->words[0];
    if (!invocation->is_command)
        note_late_options(invocation->words + 1, entries);
    else if (!strchr(first, '/') && g_file_test(first, G_FILE_TEST_IS_REGULAR))
        print_note(_("note: %1$s is looked up in the site's PATH; ./%1$s runs your file"), first);
    return true;
}

static json_t *send_jobs(struct client *client, struct invocation *invocation, GError **error)
{
    struct options *options = &invocation->options;
    enum submission_mode mode = invocation->dry_run ? SUBMIT_DRY_RUN : SUBMIT_FOR_REAL;
    const struct work work = {invocation->is_command ? WORK_COMMAND : WORK_SCRIPT,
                              invocation->words};
    owned(submission) submission = submission_new(client, options_value(options, OPT_KEY));

    /* From here on, a key among the options is one line's own. */
    g_clear_pointer(&options->values[OPT_KEY], g_strfreev);
    if (invocation->batch ? !batch_load(submission, invocation->batch, options, error)
                          : !submission_add(submission, &work, options, error))
        return NULL;

    json_t *reply = submission_send(submission, mode, error);
    if (reply)
        submission_explain(submission, mode, reply);
    else if (invocation->batch)
        batch_blame(submission, invocation->batch, error);
    return reply;
}

static void print_forecasts(const json_t *entries, bool numbered)
{
    const json_t *entry;
    size_t index;

    json_array_foreach (entries, index, entry) {
        const json_t *forecast = json_object_get(entry, "forecast");
        owned(table) fields = view_fields_new();

        if (!json_is_object(forecast))
            continue;
        if (index > 0)
            putchar('\n');
        view_field_take(fields, _("Job"), numbered ? g_strdup_printf("#%zu", index + 1) : NULL);
        forecast_print(forecast, fields);
    }
}

static void note_dry_run(const json_t *entries)
{
    const json_t *entry;
    size_t index;
    size_t told = 0;

    json_array_foreach (entries, index, entry) {
        told += json_is_object(json_object_get(entry, "forecast"));
    }
    if (told == 0)
        print_note(_("the checks passed, but no scheduler answers to say where and when"));
    else if (json_array_size(entries) > 1)
        print_note(_("%zu of the %zu jobs have a forecast, each as if it came alone"), told,
                   json_array_size(entries));
    print_note(_("nothing was submitted"));
}

static void note_entries(const json_t *entries)
{
    owned(notes) notes = notes_new();
    const json_t *entry;
    size_t index;

    json_array_foreach (entries, index, entry) {
        if (json_get_text(entry, "note"))
            notes_say(notes, "%s", json_get_text(entry, "note"));
        if (json_get_bool(entry, "repeated") && json_get_text(entry, "id"))
            notes_say(notes, _("job %s was submitted before with this key, and stays as it is"),
                      json_get_text(entry, "id"));
    }
}

/* The jobs are accepted by now, so an entry that cannot be filled in is printed as it is. */
static void fill_in_jobs(struct client *client, const json_t *entries)
{
    g_autoptr(json_t) ids = json_array();
    g_autoptr(json_t) by_id = json_object();
    json_t *item;
    size_t index;

    json_array_foreach (entries, index, item) {
        json_array_append(ids, json_object_get(item, "id"));
    }

    g_autoptr(json_t) jobs = query_await(client, ids, 0, NULL);
    json_array_foreach (jobs, index, item) {
        json_object_set(by_id, json_get_text(item, "id"), item);
    }
    json_array_foreach (entries, index, item) {
        json_object_update(item, json_object_get(by_id, json_get_text(item, "id")));
    }
}

static void print_entries(struct client *client, const struct invocation *invocation,
                          const json_t *entries)
{
    const json_t *entry;
    size_t index;

    if (invocation->json) {
        if (!invocation->dry_run)
            fill_in_jobs(client, entries);
        print_json(invocation->batch ? entries : json_array_get(entries, 0));
    } else if (invocation->dry_run) {
        print_forecasts(entries, invocation->batch);
    } else {
        json_array_foreach (entries, index, entry) {
            puts(json_get_text(entry, "id"));
        }
    }
}

static int submit(struct invocation *invocation, GError **error)
{
    owned(client) client = client_open(error);

    if (client && invocation->wait)
        client_set_patience(client, PATIENCE_ENDLESS);

    g_autoptr(json_t) reply = client ? send_jobs(client, invocation, error) : NULL;
    if (!reply)
        return invocation->wait && error_code(*error) != ERR_USAGE ? EXIT_OWN_FAILURE
                                                                   : COMMAND_FAILED;

    const json_t *entries = json_object_get(reply, "jobs");
    const char *id = json_get_text(json_array_get(entries, 0), "id");
    note_entries(entries);
    if (invocation->wait)
        return attend(client, id, invocation->json, error);
    print_entries(client, invocation, entries);
    if (invocation->dry_run)
        note_dry_run(entries);
    else
        print_note(_("`grid fetch %s` brings home the results, which are kept at least 30 days"),
                   invocation->batch ? "ID" : id);
    return EXIT_DONE;
}

int submit_run(const struct command *command, int argc, char **argv, GError **error)
{
    struct invocation invocation = {0};
    int status = parse(command, argc, argv, &invocation, error) ? submit(&invocation, error)
                                                                : COMMAND_FAILED;

    invocation_clear(&invocation);
    return status;
}
