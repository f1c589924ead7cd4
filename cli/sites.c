/* `grid sites`. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/units.h"

#include <stdio.h>

static void add_room(struct table *table, const json_t *holder)
{
    int64_t memory = json_get_int(holder, "memory_mib");

    view_cell(table, holder, "cpus");
    view_cell(table, holder, "cpus_free");
    view_take(table, memory ? format_bytes(memory << 20) : NULL);
    view_take(table, memory ? format_bytes(json_get_int(holder, "memory_mib_free") << 20) : NULL);
    view_cell(table, holder, "gpus");
    view_cell(table, holder, "gpus_free");
}

static void print_sites(const json_t *sites)
{
    owned(table) table = table_new((const char *const[]){
        _("NAME"), _("ADAPTER"), _("STATE"), _(">NODES"), _(">CPUS"), _(">FREE"), _(">MEMORY"),
        _(">FREE"), _(">GPUS"), _(">FREE"), _(">JOBS"), "", NULL});
    const json_t *site;
    size_t index;

    json_array_foreach (sites, index, site) {
        const char *reason = json_get_text(site, "reason");

        view_cell(table, site, "name");
        view_cell(table, site, "adapter");
        view_state(table, json_get_text(site, "state"));
        view_cell(table, site, "node_count");
        add_room(table, site);
        view_cell(table, site, "jobs");
        table_add(table, reason ? reason : "");
    }
    table_print(table);
}

static void print_nodes(const json_t *nodes)
{
    owned(table) table =
        table_new((const char *const[]){_("NODE"), _("STATE"), _(">CPUS"), _(">FREE"), _(">MEMORY"),
                                        _(">FREE"), _(">GPUS"), _(">FREE"), NULL});
    const json_t *node;
    size_t index;

    json_array_foreach (nodes, index, node) {
        view_cell(table, node, "name");
        view_state(table, json_get_text(node, "state"));
        add_room(table, node);
    }
    putchar('\n');
    table_print(table);
}

static void print_reservations(const json_t *reservations)
{
    owned(table) table = table_new((const char *const[]){_("RESERVATION"), _("START"), _("END"),
                                                         _(">CPUS"), _("NODES"), NULL});
    const json_t *reservation;
    size_t index;

    json_array_foreach (reservations, index, reservation) {
        view_cell(table, reservation, "name");
        view_take(table, view_time(reservation, "start"));
        view_take(table, view_time(reservation, "end"));
        view_cell(table, reservation, "cpus");
        view_cell(table, reservation, "nodes");
    }
    putchar('\n');
    table_print(table);
}

static void print_site(const json_t *site)
{
    const json_t *queue = json_object_get(site, "local_queue");
    int64_t memory = json_get_int(site, "memory_mib_per_cpu");
    int64_t limit = json_get_int(site, "max_time_s");
    owned(table) fields = view_fields_new();

    view_field(fields, _("Site"), json_get_text(site, "name"));
    view_field(fields, _("Description"), json_get_text(site, "description"));
    view_field(fields, _("Adapter"), json_get_text(site, "adapter"));
    table_add(fields, _("State"));
    view_state(fields, json_get_text(site, "state"));
    view_field(fields, _("Reason"), json_get_text(site, "reason"));
    view_field_take(fields, _("Memory for each CPU"), memory ? format_size(memory) : NULL);
    view_field_take(fields, _("Longest job"), limit ? format_duration(limit) : NULL);
    view_field_take(fields, _("Shared folders"),
                    view_list(json_object_get(site, "shared_folders")));
    table_add(fields, _("Grid jobs"));
    view_cell(fields, site, "jobs");
    view_field_take(fields, _("Local users' jobs"),
                    g_strdup_printf(_("%d running, %d waiting"),
                                    (int)json_get_int(queue, "running_jobs"),
                                    (int)json_get_int(queue, "waiting_jobs")));
    view_field_take(fields, _("Last report"), view_time(site, "reported_at"));
    table_print(fields);
    if (json_array_size(json_object_get(site, "nodes")) > 0)
        print_nodes(json_object_get(site, "nodes"));
    if (json_array_size(json_object_get(site, "reservations")) > 0)
        print_reservations(json_object_get(site, "reservations"));
}

int sites_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 0, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments)
        return COMMAND_FAILED;

    g_autofree char *path =
        arguments[0] ? route("sites", arguments[0], NULL) : g_strdup("/v1/sites");
    g_autoptr(json_t) reply = client_call("GET", path, NULL, REPEAT_SAFE, error);
    if (!reply)
        return COMMAND_FAILED;

    const json_t *sites = json_object_get(reply, "sites");
    if (json)
        print_json(sites ? sites : reply);
    else if (!sites)
        print_site(reply);
    else if (json_array_size(sites) > 0)
        print_sites(sites);
    else
        print_note(_("no sites; an operator adds one with `grid admin site add NAME`"));
    return EXIT_DONE;
}
