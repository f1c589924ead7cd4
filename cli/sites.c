/* `grid sites`. */
#include "cli/browse.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/units.h"

#include <stdio.h>

static char *format_memory(int64_t mib)
{
    return format_bytes(CLAMP(mib, 0, G_MAXINT64 >> 20) << 20);
}

static void add_room(struct table *table, const json_t *holder)
{
    int64_t memory = json_get_int(holder, "memory_mib");

    view_cell(table, holder, "cpus");
    view_cell(table, holder, "cpus_free");
    view_take(table, memory ? format_memory(memory) : NULL);
    view_take(table, memory ? format_memory(json_get_int(holder, "memory_mib_free")) : NULL);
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
    if (json_array_size(sites) > 0)
        table_print(table);
    else
        print_note(_("no sites; an operator adds one with `grid admin site add NAME`"));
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
    static const struct browser browser = {"sites", print_sites, print_site};

    return browse(&browser, command, argc, argv, error);
}
