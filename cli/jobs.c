/* `grid jobs`. */
#include "cli/commands.h"
#include "cli/query.h"
#include "cli/view.h"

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

static bool choose_array(struct client *client, const char *id, struct job_filter *filter,
                         GError **error)
{
    g_autoptr(json_t) job = query_job(client, id, error);

    if (!job || !job_check_array(job, error))
        return false;
    filter->array = g_strdup(json_get_text(job, "id"));
    filter->all = true;
    return true;
}

int jobs_run(const struct command *command, int argc, char **argv, GError **error)
{
    auto_job_filter filter = {0};
    auto_state_choice choice = {0};
    bool json;
    const GOptionEntry options[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &filter.all, N_("Finished jobs too")},
        STATE_OPTIONS(choice, N_("Only jobs in these states")),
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
    const struct command_syntax syntax = {options, 0, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(client) client =
        arguments && state_choice_settle(&choice, error) ? client_open(error) : NULL;

    if (!client || (arguments[0] && !choose_array(client, arguments[0], &filter, error)))
        return COMMAND_FAILED;
    if (choice.list)
        filter.states = g_strsplit(choice.list, ",", -1);
    return (json ? list_as_json : list_as_table)(client, &filter, error) ? EXIT_DONE
                                                                         : COMMAND_FAILED;
}
