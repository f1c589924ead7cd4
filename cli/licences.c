/* `grid licences` and `grid admin licence`. */
#include "cli/browse.h"
#include "cli/collection.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"

static void print_licences(const json_t *licences)
{
    owned(table) table =
        table_new((const char *const[]){_("NAME"), _(">TOTAL"), _(">USED"), _(">FREE"),
                                        _(">WAITING"), _(">WANTED"), _("SITES"), "", NULL});
    const json_t *licence;
    size_t index;

    json_array_foreach (licences, index, licence) {
        const char *description = json_get_text(licence, "description");
        g_autofree char *sites = view_list(json_object_get(licence, "sites"));

        view_cell(table, licence, "name");
        view_cell(table, licence, "total");
        view_cell(table, licence, "used");
        view_cell(table, licence, "free");
        view_cell(table, licence, "waiting");
        view_cell(table, licence, "wanted");
        table_add(table, sites ? sites : translated(_("all")));
        table_add(table, description ? description : "");
    }
    if (json_array_size(licences) > 0)
        table_print(table);
    else
        print_note(_("no licences; an operator adds one with `grid admin licence add`"));
}

int licences_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct browser browser = {"licences", print_licences};

    return browse(&browser, command, argc, argv, error);
}

static void print_changed(const json_t *licence)
{
    g_autoptr(json_t) one = json_pack("[O]", licence);

    print_licences(one);
    if (json_get_int(licence, "used") > json_get_int(licence, "total"))
        print_note(_("running jobs keep theirs; no other gets one until enough have ended"));
}

static int licence_run(const struct command *command, int argc, char **argv, GError **error)
{
    static const struct field fields[] = {
        {"total", "total", FIELD_NUMBER, "N", N_("How many all jobs together may hold")},
        {"site", "sites", FIELD_NAMES, "NAME,...", N_("It can be used only at these sites")},
        {"description", "description", FIELD_TEXT, "TEXT", N_("What it is for")},
        {NULL},
    };
    static const struct collection licences = {"licences", fields, NULL, print_changed};

    return collection_run(&licences, command, argc, argv, error);
}

const struct command licence_commands[] = {
    {"add", "NAME", N_("Add a pool of licences"),
     "grid admin licence add matlab --total 20\n"
     "grid admin licence add ansys@server --total 8 --site north,south",
     licence_run},
    {"list", NULL, N_("List the licences"), "grid admin licence list", licences_run},
    {"set", "NAME", N_("Change a licence; `--site none` lets every site use it"),
     "grid admin licence set matlab --total 30", licence_run},
    {"remove", "NAME", N_("Remove a licence that no unfinished job needs"),
     "grid admin licence remove matlab", licence_run},
    {NULL},
};
