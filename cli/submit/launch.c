/* What is printed once jobs are accepted, or have passed a dry run. */
#include "cli/submit/launch.h"

#include "cli/forecast.h"
#include "cli/notes.h"
#include "cli/query.h"
#include "cli/submit/attend.h"
#include "cli/submit/batch.h"
#include "cli/view.h"
#include "common/command.h"
#include "common/units.h"

#include <stdio.h>

static void print_forecasts(const json_t *entries, bool numbered)
{
    const json_t *entry;
    size_t index;
    size_t told = 0;

    json_array_foreach (entries, index, entry) {
        const json_t *forecast = json_object_get(entry, "forecast");
        owned(table) fields = view_fields_new();

        if (!json_is_object(forecast))
            continue;
        if (told++ > 0)
            putchar('\n');
        if (json_get_text(entry, "name"))
            view_field(fields, _("Task"), json_get_text(entry, "name"));
        else if (numbered)
            view_field_take(fields, _("Job"), g_strdup_printf("#%zu", index + 1));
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

static void print_entries(struct client *client, const struct launch *how, const json_t *entries)
{
    const json_t *entry;
    size_t index;

    if (how->json) {
        if (!how->dry_run)
            fill_in_jobs(client, entries);
        print_json(how->file ? entries : json_array_get(entries, 0));
    } else if (how->dry_run) {
        print_forecasts(entries, how->file);
    } else {
        json_array_foreach (entries, index, entry) {
            if (json_get_text(entry, "name"))
                printf("%s\t%s\n", json_get_text(entry, "id"), json_get_text(entry, "name"));
            else
                puts(json_get_text(entry, "id"));
        }
    }
}

static void note_results(const char *id, int64_t kept_s)
{
    const long day_s = G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND, days = kept_s / day_s;
    g_autofree char *kept = kept_s % day_s
                                ? format_duration(kept_s)
                                : g_strdup_printf(ngettext("%ld day", "%ld days", days), days);

    print_note(_("`grid fetch %s` brings home the results, which are kept %s"), id, kept);
}

int launch_failure(const struct launch *how, const GError *error)
{
    return how->wait && error_code(error) != ERR_USAGE ? EXIT_OWN_FAILURE : COMMAND_FAILED;
}

int launch(struct client *client, struct submission *submission, const struct launch *how,
           GError **error)
{
    const enum submission_mode mode = how->dry_run ? SUBMIT_DRY_RUN : SUBMIT_FOR_REAL;

    if (how->wait)
        client_set_patience(client, PATIENCE_ENDLESS);

    g_autoptr(json_t) reply = submission_send(submission, mode, error);
    if (!reply) {
        if (how->file)
            batch_blame(submission, how->file, error);
        return launch_failure(how, *error);
    }

    const json_t *entries = json_object_get(reply, "jobs");
    g_autofree char *id = g_strdup(json_get_text(json_array_get(entries, 0), "id"));
    submission_explain(submission, mode, reply);
    note_entries(entries);
    if (how->wait)
        return attend(client, id, how->json, error);
    print_entries(client, how, entries);
    if (how->dry_run)
        note_dry_run(entries);
    else
        note_results(how->file ? "ID" : id, json_get_int(reply, "results_kept_s"));
    return EXIT_DONE;
}
