/* `grid datasets` and `grid storage`: what the sites declare, a row for each name and site. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/storage.h"
#include "cli/view.h"
#include "common/dataset.h"
#include "common/storage.h"
#include "common/units.h"

struct catalogue {
    /* Appends a row for each that the site offers. */
    void (*collect)(const json_t *site, char *const *mounts, GPtrArray *rows);
    void (*print)(const json_t *rows);
};

static int compare_rows(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;

    return strcmp(json_get_text(a, "name"), json_get_text(b, "name"));
}

static int list(const struct catalogue *catalogue, const struct command *command, int argc,
                char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 0, 0, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    g_auto(GStrv) mounts = arguments ? storage_client_mounts(error) : NULL;
    g_autoptr(json_t) reply =
        mounts ? client_call("GET", "/v1/sites", NULL, REPEAT_SAFE, error) : NULL;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(json_t) sorted = json_array();
    const json_t *site;
    size_t index;

    if (!reply)
        return COMMAND_FAILED;
    json_array_foreach (json_object_get(reply, "sites"), index, site) {
        catalogue->collect(site, mounts, rows);
    }
    g_ptr_array_sort(rows, compare_rows);
    for (size_t i = 0; i < rows->len; i++)
        json_array_append_new(sorted, rows->pdata[i]);
    (json ? print_json : catalogue->print)(sorted);
    return EXIT_DONE;
}

static void collect_datasets(const json_t *site, G_GNUC_UNUSED char *const *mounts, GPtrArray *rows)
{
    json_t *dataset;
    size_t index;

    json_array_foreach (json_object_get(json_object_get(site, "offer"), "datasets"), index,
                        dataset) {
        g_autofree char *variable = dataset_variable(json_get_text(dataset, "name"));

        json_object_set(dataset, "site", json_object_get(site, "name"));
        json_object_set_new(dataset, "variable", json_string(variable));
        g_ptr_array_add(rows, json_incref(dataset));
    }
}

static void print_datasets(const json_t *rows)
{
    owned(table) table = table_new(
        (const char *const[]){_("NAME"), _("SITE"), _(">SIZE"), _("VARIABLE"), _("FOLDER"), NULL});
    const json_t *row;
    size_t index;

    json_array_foreach (rows, index, row) {
        const int64_t mib = json_get_int(row, "size_mib");

        view_cell(table, row, "name");
        view_cell(table, row, "site");
        view_take(table, mib ? format_bytes(mib << 20) : NULL);
        view_cell(table, row, "variable");
        view_cell(table, row, "folder");
    }
    if (json_array_size(rows) > 0)
        table_print(table);
    else
        print_note(_("no datasets; a site's admin declares them in [datasets] of gateway.conf"));
}

int datasets_run(const struct command *command, int argc, char **argv, GError **error)
{
    return list(&(struct catalogue){collect_datasets, print_datasets}, command, argc, argv, error);
}

static void collect_storage(const json_t *site, char *const *mounts, GPtrArray *rows)
{
    const char *name;
    json_t *folder;

    json_object_foreach (json_object_get(json_object_get(site, "offer"), "storage"), name, folder)
        g_ptr_array_add(rows, json_pack("{s:s, s:O, s:O, s:o}", "name", name, "site",
                                        json_object_get(site, "name"), "folder", folder, "here",
                                        json_from_text(g_environ_getenv((char **)mounts, name))));
}

static void print_storage(const json_t *rows)
{
    owned(table) table = table_new(
        (const char *const[]){_("NAME"), _("SITE"), _("FOLDER THERE"), _("FOLDER HERE"), NULL});
    g_autofree char *settings = client_settings_path();
    bool unmounted = false;
    const json_t *row;
    size_t index;

    json_array_foreach (rows, index, row) {
        view_cell(table, row, "name");
        view_cell(table, row, "site");
        view_cell(table, row, "folder");
        view_cell(table, row, "here");
        unmounted |= !json_get_text(row, "here") && !storage_is_machine(json_get_text(row, "name"));
    }
    if (json_array_size(rows) > 0)
        table_print(table);
    else
        print_note(_("no shared storage; a site's admin declares it in [storage] of gateway.conf"));
    if (unmounted)
        print_note(_("for one that this machine mounts, add NAME = FOLDER to [storage] in %s"),
                   settings);
}

int storage_run(const struct command *command, int argc, char **argv, GError **error)
{
    return list(&(struct catalogue){collect_storage, print_storage}, command, argc, argv, error);
}
