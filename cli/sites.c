/* `grid sites`. */
#include "cli/browse.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"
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
        table_add_message(table, reason ? reason : "");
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

static char *describe_cap(const json_t *offer, const char *field)
{
    return json_get_int(offer, field) ? g_strdup_printf("%ld", (long)json_get_int(offer, field))
                                      : NULL;
}

static char *describe_counter(const json_t *counter)
{
    return g_strdup_printf(json_get_int(counter, "total") ? translated(_("%s: %ld of %ld free"))
                                                          : translated(_("%s: %ld free")),
                           json_get_text(counter, "name"), (long)json_get_int(counter, "free"),
                           (long)json_get_int(counter, "total"));
}

static char *describe_partition(const json_t *partition)
{
    GString *text = g_string_new(json_get_text(partition, "name"));
    g_autofree char *longest = format_duration(json_get_int(partition, "max_time_s"));
    g_autofree char *queues = view_list(json_object_get(partition, "queues"));

    if (json_get_int(partition, "max_time_s"))
        g_string_append_printf(text, translated(_("; up to %s")), longest);
    if (json_get_int(partition, "max_nodes"))
        g_string_append_printf(text, translated(_("; nodes: %ld")),
                               (long)json_get_int(partition, "max_nodes"));
    if (json_get_int(partition, "max_cpus"))
        g_string_append_printf(text, translated(_("; CPUs: %ld")),
                               (long)json_get_int(partition, "max_cpus"));
    if (queues)
        g_string_append_printf(text, translated(_("; for %s")), queues);
    return g_string_free(text, FALSE);
}

static char *describe_dataset(const json_t *dataset)
{
    const int64_t mib = json_get_int(dataset, "size_mib");
    g_autofree char *size = format_memory(mib);

    return g_strdup_printf(mib ? translated(_("%s in %s; %s")) : translated(_("%s in %s")),
                           json_get_text(dataset, "name"), json_get_text(dataset, "folder"), size);
}

static void add_offer(struct table *fields, const json_t *offer)
{
    const json_t *urls = json_object_get(offer, "urls");
    const json_t *item;
    const char *name;
    size_t index;

    view_field_take(fields, _("Most grid jobs"), describe_cap(offer, "max_jobs"));
    view_field_take(fields, _("Most grid CPUs"), describe_cap(offer, "max_cpus"));
    view_field_take(fields, _("Places in its queue"), describe_cap(offer, "max_waiting"));
    view_field_take(fields, _("Open to users"), view_list(json_object_get(offer, "users")));
    view_field_take(fields, _("Open to accounts"), view_list(json_object_get(offer, "accounts")));
    view_field_take(fields, _("Features"), view_list(json_object_get(offer, "features")));
    view_field_take(fields, _("URL schemes"), view_list(json_object_get(urls, "schemes")));
    view_field_take(fields, _("URLs only of"), view_list(json_object_get(urls, "hosts")));
    view_field_take(fields, _("No URLs of"), view_list(json_object_get(urls, "denied_hosts")));
    json_array_foreach (json_object_get(offer, "counters"), index, item) {
        view_field_take(fields, _("Counter"), describe_counter(item));
    }
    json_object_foreach (json_object_get(offer, "storage"), name, item) {
        view_field_take(fields, _("Shared storage"),
                        g_strdup_printf(translated(_("%s at %s")), name, json_string_value(item)));
    }
    json_array_foreach (json_object_get(offer, "datasets"), index, item) {
        view_field_take(fields, _("Dataset"), describe_dataset(item));
    }
    json_array_foreach (json_object_get(offer, "partitions"), index, item) {
        view_field_take(fields, _("Partition"), describe_partition(item));
    }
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
    table_add_message(fields, _("State"));
    view_state(fields, json_get_text(site, "state"));
    view_field_message(fields, _("Reason"), json_get_text(site, "reason"));
    view_field_take(fields, _("Memory for each CPU"), memory ? format_size(memory) : NULL);
    view_field_take(fields, _("Longest job"), limit ? format_duration(limit) : NULL);
    view_field_message(fields, _("Enforces reservations"),
                       json_get_bool(site, "can_reserve") ? _("yes") : _("no"));
    add_offer(fields, json_object_get(site, "offer"));
    table_add_message(fields, _("Grid jobs"));
    view_cell(fields, site, "jobs");
    view_field_take(fields, _("Local users' jobs"),
                    g_strdup_printf(translated(_("%d running, %d waiting")),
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
