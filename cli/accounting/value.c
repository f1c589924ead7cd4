/* `grid admin value`. The centre reads the files, so every client gets the same checks. */
#include "cli/accounting/accounting.h"
#include "cli/browse.h"
#include "cli/client.h"
#include "cli/view.h"
#include "common/csv.h"

#include <stdio.h>

enum { INDENT = 2 };

static double number_of(const json_t *object, const char *field)
{
    return json_number_value(json_object_get(object, field));
}

static void print_criteria(const json_t *criteria)
{
    owned(table) table = table_new((const char *const[]){
        _("CRITERION"), _(">WEIGHT"), _(">CONSISTENCY RATIO"), _("BETTER"), _("SOURCE"), NULL});
    const json_t *criterion;
    size_t index;

    json_array_foreach (criteria, index, criterion) {
        table_add_printf(table, "%*s%s", (int)json_get_int(criterion, "depth") * INDENT, "",
                         json_get_text(criterion, "name"));
        table_add_printf(table, "%.3f", number_of(criterion, "weight"));
        if (json_get_text(criterion, "better"))
            table_add(table, NULL);
        else
            table_add_printf(table, "%.3f", number_of(criterion, "consistency_ratio"));
        view_message(table, criterion, "better");
        view_message(table, criterion, "source");
    }
    table_print(table);
}

/* Each criterion's column has its measure, and then the score that it gives. */
static void print_users(const json_t *users)
{
    json_t *leaves = json_object_get(json_array_get(users, 0), "scores");
    g_autoptr(GPtrArray) headings = g_ptr_array_new_with_free_func(g_free);
    const char *const first[] = {_("USER"), _(">VALUE"), _(">FAVOUR")};
    const json_t *user, *score;
    const char *name;
    size_t index;

    for (size_t i = 0; i < G_N_ELEMENTS(first); i++)
        g_ptr_array_add(headings, g_strdup(first[i]));
    json_object_foreach (leaves, name, score) {
        g_autofree char *upper = g_utf8_strup(name, -1);

        g_ptr_array_add(headings, g_strconcat(">", upper, NULL));
    }
    g_ptr_array_add(headings, NULL);
    owned(table) table = table_new((const char *const *)headings->pdata);

    json_array_foreach (users, index, user) {
        const json_t *measures = json_object_get(user, "measures");

        view_cell(table, user, "name");
        table_add_printf(table, "%.3f", number_of(user, "value"));
        table_add_printf(table, "%.1f", number_of(user, "favour"));
        json_object_foreach (json_object_get(user, "scores"), name, score) {
            if (json_object_get(measures, name))
                table_add_printf(table, "%.6g (%.2f)", number_of(measures, name),
                                 json_number_value(score));
            else
                table_add(table, NULL);
        }
    }
    table_print(table);
}

static void note_gaps(const json_t *appraisal)
{
    const json_t *users = json_object_get(appraisal, "users"), *criterion;
    size_t index;

    json_array_foreach (json_object_get(appraisal, "criteria"), index, criterion) {
        const char *name = json_get_text(criterion, "name");
        bool missing = g_strcmp0(json_get_text(criterion, "source"), "import") == 0;

        for (size_t i = 0; missing && i < json_array_size(users); i++)
            missing = !json_object_get(json_object_get(json_array_get(users, i), "measures"), name);
        if (missing)
            print_note(
                _("no user has a score for \"%s\"; `grid admin value import FILE` gives them"),
                name);
    }
    if (number_of(appraisal, "weight") == 0)
        print_note(_("user value is off; `grid admin set value.weight N` turns it on"));
}

static void print_appraisal(const json_t *appraisal)
{
    if (json_array_size(json_object_get(appraisal, "criteria")) == 0) {
        print_note(_("no criteria; give them with `grid admin value criteria FILE`"));
        return;
    }
    print_criteria(json_object_get(appraisal, "criteria"));
    putchar('\n');
    print_users(json_object_get(appraisal, "users"));
    note_gaps(appraisal);
}

static int show_run(const struct command *command, int argc, char **argv, GError **error)
{
    return browse_object("/v1/value", print_appraisal, command, argc, argv, error);
}

static void print_new_criteria(const json_t *reply)
{
    print_criteria(json_object_get(reply, "criteria"));
    note_gaps(reply);
}

static void print_import(const json_t *reply)
{
    g_autofree char *imported = view_list(json_object_get(reply, "imported"));
    g_autofree char *ignored = view_list(json_object_get(reply, "ignored"));
    const size_t count = json_object_size(json_object_get(reply, "scores"));

    print_note(
        g_str_equal(json_get_text(reply, "kind"), "user")
            ? ngettext("%zu user has scores for: %s", "%zu users have scores for: %s", count)
            : ngettext("%zu account has scores for: %s", "%zu accounts have scores for: %s", count),
        count, imported);
    if (ignored)
        print_note(_("these columns are left out, since they are no criteria to import: %s"),
                   ignored);
}

static int send_run(const struct command *command, int argc, char **argv, GError **error)
{
    const bool imports = g_str_equal(command->name, "import");
    gboolean dry_run = FALSE;
    bool json;
    const GOptionEntry options[] = {
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, N_("Check the file, and change nothing")},
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_autofree char *csv = arguments ? csv_read_file(arguments[0], error) : NULL;
    g_autoptr(json_t) reply =
        csv ? client_call("PUT", imports ? "/v1/value/scores" : "/v1/value/criteria",
                          json_pack("{s:s, s:b}", "csv", csv, "dry_run", dry_run), REPEAT_SAFE,
                          error)
            : NULL;

    if (!reply)
        return COMMAND_FAILED;
    (json ? print_json : imports ? print_import : print_new_criteria)(reply);
    if (dry_run)
        print_note(_("this was a dry run, and nothing has changed"));
    return EXIT_DONE;
}

const struct command value_commands[] = {
    {"criteria", "FILE", N_("Set the criteria, from matrices of pairwise comparisons in CSV"),
     "grid admin value criteria criteria.csv", send_run},
    {"import", "FILE", N_("Replace the users' or accounts' scores for the criteria in a CSV file"),
     "grid admin value import payments.csv", send_run},
    {"show", NULL, N_("Show the criteria's weights, and each user's scores and value"),
     "grid admin value show", show_run},
    {NULL},
};
