/* `grid reservations`. */
#include "cli/reservations/show.h"

#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"
#include "common/units.h"

#include <stdio.h>

char *reservation_describe_parts(const json_t *reservation)
{
    g_autoptr(json_t) words = json_array();
    const json_t *part;
    size_t index;

    json_array_foreach (json_object_get(reservation, "parts"), index, part) {
        json_array_append_new(words, json_sprintf("%s:%ld", json_get_text(part, "site"),
                                                  (long)json_get_int(part, "cpus")));
    }
    return view_list(words);
}

static bool is_unenforced(const json_t *part)
{
    return g_str_equal(json_get_text(part, "enforced_by"), "federation");
}

void reservation_warn(const json_t *reservation)
{
    const json_t *part;
    size_t index;
    int64_t start, end;

    if (json_get_text(reservation, "end") &&
        parse_time(json_get_text(reservation, "start"), &start, NULL) &&
        parse_time(json_get_text(reservation, "end"), &end, NULL) &&
        end - start < json_get_int(reservation, "duration_s") * 1000)
        print_note(_("it ends %lds early, so that the next reservation can open on time"),
                   (long)(json_get_int(reservation, "duration_s") - (end - start) / 1000));
    json_array_foreach (json_object_get(reservation, "parts"), index, part) {
        if (is_unenforced(part))
            print_note(_("site \"%s\" does not enforce it: Gridspan keeps its own jobs clear, but "
                         "local users can still take the room; --insist rules that out"),
                       json_get_text(part, "site"));
    }
}

static const char *weakest_enforcer(const json_t *reservation)
{
    const json_t *parts = json_object_get(reservation, "parts");
    size_t index = 0;

    while (index + 1 < json_array_size(parts) && !is_unenforced(json_array_get(parts, index)))
        index++;
    return json_get_text(json_array_get(parts, index), "enforced_by");
}

static void add_remark(struct table *table, const json_t *object, const char *field)
{
    table_add_message(table, json_get_text(object, field) ? json_get_text(object, field) : "");
}

static void print_list(const json_t *reservations)
{
    owned(table) table = table_new((const char *const[]){_("ID"), _("NAME"), _("USER"), _("STATE"),
                                                         _("START"), _("END"), _("REPEAT"),
                                                         _("CPUS"), _("ENFORCED BY"), "", NULL});
    const json_t *reservation;
    size_t index;

    json_array_foreach (reservations, index, reservation) {
        view_cell(table, reservation, "id");
        view_cell(table, reservation, "name");
        view_cell(table, reservation, "user");
        view_state(table, json_get_text(reservation, "state"));
        view_take(table, view_time(reservation, "start"));
        view_take(table, view_time(reservation, "end"));
        view_message(table, reservation, "repeat");
        view_take(table, reservation_describe_parts(reservation));
        table_add_message(table, weakest_enforcer(reservation));
        add_remark(table, reservation, "reason");
    }
    if (json_array_size(reservations) > 0)
        table_print(table);
    else
        print_note(_("no reservations; `grid reserve` makes one"));
}

static char *describe_nodes(const json_t *nodes)
{
    enum { NODES_NAMED = 8 };
    g_autoptr(json_t) words = json_array();

    for (size_t i = 0; i < MIN(json_array_size(nodes), NODES_NAMED); i++)
        json_array_append_new(
            words, json_sprintf("%s:%ld", json_get_text(json_array_get(nodes, i), "name"),
                                (long)json_get_int(json_array_get(nodes, i), "cpus")));
    if (json_array_size(nodes) > NODES_NAMED)
        json_array_append_new(
            words, json_sprintf(translated(_("%zu more")), json_array_size(nodes) - NODES_NAMED));
    return view_list(words);
}

static void add_part(struct table *table, const json_t *part)
{
    const int64_t memory = json_get_int(part, "memory_mib");

    view_cell(table, part, "site");
    view_cell(table, part, "cpus");
    view_take(table, memory ? format_size(memory) : NULL);
    view_cell(table, part, "gpus");
    view_message(table, part, "enforced_by");
    view_take(table, describe_nodes(json_object_get(part, "nodes")));
}

static void add_window(struct table *table, const json_t *window)
{
    view_take(table, view_time(window, "start"));
    view_take(table, view_time(window, "end"));
    view_take(table, view_list(json_object_get(window, "sites")));
    add_remark(table, window, "trouble");
}

static void add_event(struct table *table, const json_t *event)
{
    view_take(table, view_time(event, "at"));
    view_message(table, event, "event");
    view_cell(table, event, "actor");
    add_remark(table, event, "detail");
}

static void print_rows(const json_t *rows, void (*add)(struct table *table, const json_t *row),
                       const char *const *headings)
{
    owned(table) table = table_new(headings);

    if (json_array_size(rows) == 0)
        return;
    for (size_t i = 0; i < json_array_size(rows); i++)
        add(table, json_array_get(rows, i));
    putchar('\n');
    table_print(table);
}

static void print_one(const json_t *reservation)
{
    const char *repeat = json_get_text(reservation, "repeat");
    owned(table) fields = view_fields_new();

    view_field(fields, _("Reservation"), json_get_text(reservation, "id"));
    view_field(fields, _("Name"), json_get_text(reservation, "name"));
    view_field(fields, _("User"), json_get_text(reservation, "user"));
    view_field(fields, _("Account"), json_get_text(reservation, "account"));
    table_add_message(fields, _("State"));
    view_state(fields, json_get_text(reservation, "state"));
    view_field_message(fields, _("Reason"), json_get_text(reservation, "reason"));
    view_field_take(fields, _("Start"), view_time(reservation, "start"));
    view_field_take(fields, _("End"), view_time(reservation, "end"));
    view_field_take(fields, _("Repeats"),
                    repeat ? g_strdup_printf(translated(_("%s, by the clocks of %s")),
                                             translated(repeat), json_get_text(reservation, "zone"))
                           : NULL);
    view_field_take(fields, _("Shared with users"),
                    view_list(json_object_get(reservation, "shared_users")));
    view_field_take(fields, _("Shared with accounts"),
                    view_list(json_object_get(reservation, "shared_accounts")));
    table_print(fields);
    print_rows(json_object_get(reservation, "parts"), add_part,
               (const char *const[]){_("SITE"), _(">CPUS"), _(">MEMORY"), _(">GPUS"),
                                     _("ENFORCED BY"), _("NODES"), NULL});
    print_rows(repeat ? json_object_get(reservation, "windows") : NULL, add_window,
               (const char *const[]){_("START"), _("END"), _("SITES"), "", NULL});
    print_rows(json_object_get(reservation, "history"), add_event,
               (const char *const[]){_("WHEN"), _("EVENT"), _("BY"), "", NULL});
}

static json_t *get_all(struct client *client, bool all, GError **error)
{
    g_autoptr(json_t) list = json_array();
    g_autofree char *after = g_strdup("0");

    while (after) {
        g_autofree char *path = g_strdup_printf("/v1/reservations?all=%d&after=%s", all, after);
        g_autoptr(json_t) page = client_get(client, path, error);

        if (!page)
            return NULL;
        json_array_extend(list, json_object_get(page, "reservations"));
        g_free(after);
        after = g_strdup(json_get_text(page, "next"));
    }
    return g_steal_pointer(&list);
}

int reservations_run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean all = FALSE, timeline = FALSE;
    g_autofree char *start = NULL, *span = NULL;
    const GOptionEntry options[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, N_("Also those that are over")},
        {"timeline", 0, 0, G_OPTION_ARG_NONE, &timeline,
         N_("Draw each site's free, busy and reserved CPUs over time")},
        {"start", 0, 0, G_OPTION_ARG_FILENAME, &start, N_("Of the timeline; by default now"),
         "TIME"},
        {"span", 0, 0, G_OPTION_ARG_FILENAME, &span, N_("Of the timeline; by default 1d"),
         "DURATION"},
        {NULL}};
    bool json;
    const struct command_syntax syntax = {options, 0, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (arguments && (timeline ? all || arguments[0] : start || span)) {
        error_set(error, ERR_USAGE,
                  _("--timeline takes --start and --span, and nothing else does"));
        return COMMAND_FAILED;
    }
    owned(client) client = arguments ? client_open(error) : NULL;

    if (!client || timeline)
        return client && timeline_show(client, start, span, json, error) ? EXIT_DONE
                                                                         : COMMAND_FAILED;
    g_autofree char *path = route("reservations", arguments[0], NULL);
    g_autoptr(json_t) found =
        arguments[0] ? client_get(client, path, error) : get_all(client, all, error);

    if (!found)
        return COMMAND_FAILED;
    (json ? print_json : arguments[0] ? print_one : print_list)(found);
    return EXIT_DONE;
}
