/* `grid admin recovery`. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"

#include <stdio.h>

static json_t *fetch_all(GError **error)
{
    owned(client) client = client_open(error);
    g_autoptr(json_t) all = client ? client_get(client, "/v1/recovery", error) : NULL;

    while (json_get_text(all, "next")) {
        g_autofree char *path =
            g_strconcat("/v1/recovery?after=", json_get_text(all, "next"), NULL);
        g_autoptr(json_t) page = client_get(client, path, error);

        if (!page)
            return NULL;
        json_array_extend(json_object_get(all, "runs"), json_object_get(page, "runs"));
        json_object_set(all, "next", json_object_get(page, "next"));
    }
    json_object_del(all, "next");
    return g_steal_pointer(&all);
}

static void print_summary(const json_t *recovery)
{
    const json_t *awaited = json_object_get(recovery, "awaited");
    g_autofree char *compared = view_time(recovery, "compared_at");
    owned(table) fields = view_fields_new();

    view_field_take(fields, _("State of"), view_time(recovery, "since"));
    view_field_take(fields, _("Restored"), view_time(recovery, "began_at"));
    view_field(fields, _("Compared"),
               compared ? compared : translated(_("not yet, so no job is started")));
    view_field(fields, _("First new job"), json_get_text(recovery, "first_job"));
    if (json_array_size(awaited) > 0)
        view_field_take(fields, _("Awaited"), view_list(awaited));
    table_print(fields);
    if (json_array_size(awaited) > 0)
        print_note(_("To go on without a site: grid admin site abandon NAME"));
}

static const char *explain(const char *verdict)
{
    const char *const meanings[][2] = {{"kept", _("goes on")},
                                       {"held", _("result lost; the job is held")},
                                       {"unknown_job", _("the job is not in the database")},
                                       {"superseded", _("does not count")}};

    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
        if (g_strcmp0(verdict, meanings[i][0]) == 0)
            return meanings[i][1];
    return verdict;
}

static void print_runs(const json_t *runs)
{
    owned(table) table = table_new((const char *const[]){
        _(">JOB"), _(">ATTEMPT"), _("USER"), _("SITE"), _("OUTCOME"), _("ENDED"), _("NOW"), NULL});
    const json_t *run;
    size_t index;

    json_array_foreach (runs, index, run) {
        view_cell(table, run, "job");
        view_cell(table, run, "attempt");
        view_cell(table, run, "user");
        view_cell(table, run, "site");
        view_message(table, run, "outcome");
        view_take(table, view_time(run, "finished_at"));
        table_add_message(table, explain(json_get_text(run, "verdict")));
    }
    if (json_array_size(runs) == 0)
        return;
    putchar('\n');
    table_print(table);
}

int recovery_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){.json = &json}, error);
    g_autoptr(json_t) all = arguments ? fetch_all(error) : NULL;

    if (!all)
        return COMMAND_FAILED;
    if (json) {
        print_json(all);
    } else if (json_is_null(json_object_get(all, "recovery"))) {
        print_note(_("the database has never been restored"));
    } else {
        print_summary(json_object_get(all, "recovery"));
        print_runs(json_object_get(all, "runs"));
    }
    return EXIT_DONE;
}
