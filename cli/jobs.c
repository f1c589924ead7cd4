/* `grid jobs` and `grid wait`. */
#include "cli/commands.h"
#include "cli/query.h"
#include "cli/view.h"
#include "common/units.h"

#include <stdio.h>

/* As text, a job takes a tenth of the memory. */
static void append_json(const json_t *job, void *context)
{
    GString *items = context;
    g_autofree char *text = json_dumps(job, 0);

    g_string_append(items, items->len ? ",\n  " : "\n  ");
    g_string_append(items, text);
}

static bool list_as_json(struct client *client, const struct job_filter *filter, GError **error)
{
    g_autoptr(GString) items = g_string_new(NULL);

    if (query_jobs(client, filter, append_json, items, error) < 0)
        return false;
    putchar('[');
    fputs(items->str, stdout);
    puts(items->len ? "\n]" : "]");
    return true;
}

static bool list_as_table(struct client *client, const struct job_filter *filter, GError **error)
{
    owned(table) table = view_jobs_new();
    long count = query_jobs(client, filter, view_job, table, error);

    if (count > 0)
        table_print(table);
    else if (count == 0 && (filter->all || filter->states))
        print_note(_("no jobs"));
    else if (count == 0)
        print_note(_("no unfinished jobs; --all lists finished ones too"));
    return count >= 0;
}

int jobs_run(const struct command *command, int argc, char **argv, GError **error)
{
    auto_job_filter filter = {0};
    bool json;
    const GOptionEntry options[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &filter.all, N_("Finished jobs too")},
        {"state", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter.states,
         N_("Only jobs in these states"), "STATE,..."},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &filter.user,
         N_("Only this user's jobs (for operators)"), "NAME"},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &filter.name, N_("Only jobs of this name"), "TEXT"},
        {"site", 0, 0, G_OPTION_ARG_FILENAME, &filter.site, N_("Only jobs at this site"), "NAME"},
        {"queue", 0, 0, G_OPTION_ARG_FILENAME, &filter.queue, N_("Only jobs in this queue"),
         "NAME"},
        {"account", 0, 0, G_OPTION_ARG_FILENAME, &filter.account,
         N_("Only jobs charged to this account"), "NAME"},
        {NULL},
    };
    const struct command_syntax syntax = {options, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(client) client = arguments ? client_open(error) : NULL;

    if (!client || !(json ? list_as_json : list_as_table)(client, &filter, error))
        return COMMAND_FAILED;
    return EXIT_DONE;
}

static void print_jobs(const json_t *jobs)
{
    owned(table) table = view_jobs_new();
    const json_t *job;
    size_t index;

    json_array_foreach (jobs, index, job) {
        view_job(job, table);
    }
    table_print(table);
}

static int conclude_wait(const json_t *jobs, const char *timeout, GError **error)
{
    const json_t *first_failure = NULL;
    const json_t *job;
    size_t index;
    int unfinished = 0;
    int failed = 0;

    json_array_foreach (jobs, index, job) {
        if (!job_state_is_final(job_state_of(job)))
            unfinished++;
        else if (job_state_of(job) != JOB_COMPLETED && failed++ == 0)
            first_failure = job;
    }
    if (unfinished) {
        error_set(error, ERR_TIMED_OUT,
                  ngettext("%d job has not finished after %s", "%d jobs have not finished after %s",
                           unfinished),
                  unfinished, timeout);
    } else if (failed) {
        error_set(error, ERR_JOB_FAILED,
                  ngettext("%d job did not complete", "%d jobs did not complete", failed), failed);
        error_hint(error, _("See `grid show %1$s` and `grid logs %1$s`."),
                   json_get_text(first_failure, "id"));
    }
    return unfinished || failed ? COMMAND_FAILED : EXIT_DONE;
}

int wait_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *timeout = NULL;
    int64_t seconds = 0;
    bool json;
    const GOptionEntry options[] = {
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout,
         N_("Give up after this long, such as 10m"), "DURATION"},
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, -1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autoptr(json_t) ids = arguments ? query_ids(arguments, error) : NULL;

    if (!ids || (timeout && !parse_duration(timeout, &seconds, error)))
        return COMMAND_FAILED;

    int64_t deadline = timeout ? g_get_monotonic_time() + seconds * G_USEC_PER_SEC : G_MAXINT64;
    owned(client) client = client_open(error);
    g_autoptr(json_t) jobs = client ? query_await(client, ids, deadline, error) : NULL;
    if (!jobs)
        return COMMAND_FAILED;
    if (json)
        print_json(jobs);
    else
        print_jobs(jobs);
    return conclude_wait(jobs, timeout, error);
}
