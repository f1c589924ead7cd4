/* `grid show`. The values of a job's variables may be secrets, so only --json has them. */
#include "cli/commands.h"
#include "cli/query.h"
#include "cli/tally.h"
#include "cli/view.h"
#include "common/language.h"
#include "common/notify.h"
#include "common/request.h"
#include "common/units.h"

#include <stdio.h>

enum { FAILURES_SHOWN = 10, INDICES_WIDTH = 200 };

static char *describe_request(const json_t *json)
{
    auto_request request = REQUEST_INIT;

    return request_from_json(json, UNKNOWN_IGNORED, &request, NULL) ? request_describe(&request)
                                                                    : NULL;
}

static char *variable_names(json_t *env)
{
    g_autoptr(json_t) names = json_array();
    const char *name;
    const json_t *value;

    json_object_foreach (env, name, value) {
        json_array_append_new(names, json_string(name));
    }
    return view_list(names);
}

static void add_urls(struct table *fields, const json_t *urls)
{
    const json_t *url;
    size_t index;

    json_array_foreach (urls, index, url) {
        const bool in = g_strcmp0(json_get_text(url, "direction"), "in") == 0;

        view_field_take(
            fields, in ? _("Stages in") : _("Stages out"),
            g_strjoin("=", json_get_text(url, "path"), json_get_text(url, "url"), NULL));
    }
}

static void add_array_fields(struct table *fields, const json_t *job)
{
    const json_t *array = json_object_get(job, "array");
    const char *indices = json_get_text(array, "indices");
    const long limit = json_get_int(array, "limit");
    const struct tally tally = tally_of(job);
    g_autofree char *counts = tally_describe(&tally);

    view_field_take(fields, _("Array"),
                    g_strdup_printf("%.*s%s", INDICES_WIDTH, indices,
                                    strlen(indices) > INDICES_WIDTH ? "..." : ""));
    view_field_take(fields, _("Elements"),
                    translate_take(g_strdup_printf("%ld: %s", (long)tally_total(&tally), counts)));
    view_field_take(fields, _("At once"),
                    limit ? g_strdup_printf(translated(_("at most %ld")), limit) : NULL);
}

static char *describe_checkpoint(const json_t *job)
{
    const json_t *checkpoint = json_object_get(job, "checkpoint");
    g_autofree char *when = view_time(job, "checkpointed_at");

    if (!json_is_object(checkpoint))
        return NULL;
    return g_strdup_printf(translated(_("number %ld of attempt %ld, stored %s")),
                           (long)json_get_int(checkpoint, "number"),
                           (long)json_get_int(checkpoint, "attempt"), when);
}

static void add_restart_fields(struct table *fields, const json_t *job)
{
    const json_t *spec = json_object_get(job, "spec");
    const int64_t abandon_after_s = json_get_int(spec, "abandon_after_s");

    view_field_take(fields, _("Abandon after"),
                    abandon_after_s ? format_duration(abandon_after_s) : NULL);
    view_field_take(fields, _("Checkpoint files"),
                    view_list(json_object_get(json_object_get(spec, "checkpoint"), "files")));
    view_field_take(fields, _("Checkpoint"), describe_checkpoint(job));
}

static void print_fields(const json_t *job)
{
    const json_t *spec = json_object_get(job, "spec");
    const json_t *request = json_object_get(job, "request");
    int priority = (int)json_get_int(job, "priority");
    int retries = (int)json_get_int(spec, "retries");
    owned(table) fields = view_fields_new();

    view_field(fields, _("Job"), json_get_text(job, "id"));
    view_field(fields, _("Name"), json_get_text(job, "name"));
    view_field(fields, _("User"), json_get_text(job, "user"));
    view_field(fields, _("Account"), json_get_text(job, "account"));
    view_field(fields, _("Queue"), json_get_text(job, "queue"));
    table_add_message(fields, _("State"));
    view_state(fields, json_get_text(job, "state"));
    view_field_message(fields, _("Reason"), json_get_text(job, "reason"));
    if (job_is_array(job))
        add_array_fields(fields, job);
    view_field_take(fields, _("Ended with"), translate_take(view_ending(job)));
    view_field(fields, _("Site"), json_get_text(job, "site"));
    view_field_take(fields, _("Command"), view_words(json_object_get(spec, "command")));
    view_field_take(fields, _("Variables"), variable_names(json_object_get(spec, "env")));
    add_urls(fields, json_object_get(spec, "urls"));
    view_field_take(fields, _("Request"), translate_take(describe_request(request)));
    view_field_take(fields, _("Only at"), view_list(json_object_get(request, "sites")));
    view_field_take(fields, _("Never at"), view_list(json_object_get(request, "exclude_sites")));
    view_field(fields, _("Reservation"), json_get_text(request, "reservation"));
    view_field_take(fields, _("Priority"), priority ? g_strdup_printf("%d", priority) : NULL);
    view_field_take(fields, _("Retries"),
                    retries ? g_strdup_printf(translated(_("up to %d")), retries) : NULL);
    add_restart_fields(fields, job);
    view_field_take(fields, _("Notify"), notify_describe(json_object_get(spec, "notify")));
    view_field(fields, _("Runs in"), json_get_text(request, "in_place"));
    view_field(fields, _("Submitted from"), json_get_text(spec, "submit_dir"));
    view_field_take(fields, _("Submitted"), view_time(job, "submitted_at"));
    view_field_take(fields, _("Started"), view_time(job, "started_at"));
    view_field_take(fields, _("Finished"), view_time(job, "finished_at"));
    view_field_take(fields, _("Run time"), view_run_time(job));
    view_field_take(fields, _("Files removed"), view_time(job, "expired_at"));
    table_print(fields);
}

static char *attempt_remarks(const json_t *attempt)
{
    g_autofree char *ending = view_ending(attempt);
    const char *unstored = json_get_text(attempt, "checkpoint_error");
    g_autofree char *checkpoint =
        unstored ? g_strdup_printf(_("a checkpoint could not be stored: %s"), unstored) : NULL;
    const char *parts[] = {ending, json_get_text(attempt, "message"),
                           json_get_text(attempt, "output_error"), checkpoint};
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i])
            g_string_append_printf(text, "%s%s", text->len ? "; " : "", parts[i]);
    }
    return g_string_free(text, false);
}

static void print_attempts(const json_t *attempts)
{
    owned(table) table =
        table_new((const char *const[]){_("ATTEMPT"), _("SITE"), _("LOCAL ID"), _("NODES"),
                                        _(">TIME"), _(">MEMORY"), _("OUTCOME"), "", NULL});
    const json_t *attempt;
    size_t index;

    json_array_foreach (attempts, index, attempt) {
        int64_t peak = json_get_int(attempt, "peak_memory_kib");

        view_cell(table, attempt, "number");
        view_cell(table, attempt, "site");
        view_cell(table, attempt, "local_id");
        view_cell(table, attempt, "nodes");
        view_take(table, view_run_time(attempt));
        view_take(table, peak ? format_bytes(MIN(peak, G_MAXINT64 / 1024) * 1024) : NULL);
        view_state(table, json_get_text(attempt, "outcome"));
        view_take(table, translate_take(attempt_remarks(attempt)));
    }
    putchar('\n');
    table_print(table);
}

static void print_dependencies(const json_t *dependencies)
{
    owned(table) table =
        table_new((const char *const[]){_("PARENT"), _("CONDITION"), _("STANDING"), "", NULL});
    const json_t *dependency;
    size_t index;

    json_array_foreach (dependencies, index, dependency) {
        view_cell(table, dependency, "job");
        view_cell(table, dependency, "type");
        view_state(table, json_get_text(dependency, "standing"));
        table_add_message(table, json_get_bool(dependency, "files") ? _("hands on its files") : "");
    }
    putchar('\n');
    table_print(table);
}

static void add_failure(const json_t *element, void *table)
{
    view_cell(table, element, "id");
    view_state(table, json_get_text(element, "state"));
    view_cell(table, element, "site");
    view_take(table, view_run_time(element));
    view_message(table, element, "reason");
}

/* With the cancelled ones where a parent may have taken only some, since their reasons name it. */
static bool print_failures(struct client *client, const json_t *job, GError **error)
{
    const struct tally tally = tally_of(job);
    const bool fallen = json_array_size(json_object_get(job, "dependencies")) > 0 &&
                        tally.counts[JOB_CANCELLED] > 0 &&
                        tally.counts[JOB_CANCELLED] < tally_total(&tally);
    const char *states = fallen ? FAILED_STATES ",cancelled" : FAILED_STATES;
    const long count = tally_failed(&tally) + (fallen ? tally.counts[JOB_CANCELLED] : 0);
    auto_job_filter filter = {.states = g_strsplit(states, ",", -1),
                              .array = g_strdup(json_get_text(job, "id")),
                              .limit = FAILURES_SHOWN};
    owned(table) table = table_new(
        (const char *const[]){_("ELEMENT"), _("STATE"), _("SITE"), _(">TIME"), _("REASON"), NULL});

    if (count == 0)
        return true;
    if (query_jobs(client, &filter, add_failure, table, error) < 0)
        return false;
    putchar('\n');
    table_print(table);
    if (count > FAILURES_SHOWN)
        printf(translated(_("and %ld more, which `grid jobs %s --state %s` lists\n")),
               count - FAILURES_SHOWN, filter.array, states);
    return true;
}

static void print_history(const json_t *history)
{
    owned(table) table =
        table_new((const char *const[]){_("WHEN"), _("EVENT"), _("STATE"), _("BY"), "", NULL});
    const json_t *event;
    size_t index;

    json_array_foreach (history, index, event) {
        const char *detail = json_get_text(event, "detail");

        view_take(table, view_time(event, "at"));
        view_message(table, event, "event");
        view_state(table, json_get_text(event, "state"));
        view_cell(table, event, "actor");
        if (detail && strchr(detail, ' '))
            table_add_message(table, detail);
        else /* a site's or a node's name */
            table_add(table, detail ? detail : "");
    }
    putchar('\n');
    table_print(table);
}

int show_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    owned(client) client = arguments ? client_open(error) : NULL;
    g_autoptr(json_t) job = client ? query_job(client, arguments[0], error) : NULL;

    if (!job)
        return COMMAND_FAILED;
    if (json) {
        print_json(job);
        return EXIT_DONE;
    }
    print_fields(job);
    if (json_array_size(json_object_get(job, "dependencies")) > 0)
        print_dependencies(json_object_get(job, "dependencies"));
    if (job_is_array(job) && !print_failures(client, job, error))
        return COMMAND_FAILED;
    if (json_array_size(json_object_get(job, "attempts")) > 0)
        print_attempts(json_object_get(job, "attempts"));
    if (json_array_size(json_object_get(job, "history")) > 0)
        print_history(json_object_get(job, "history"));
    else
        printf("\n%s\n",
               translated(_("Its history has been removed, after the time of retention.history.")));
    return EXIT_DONE;
}
