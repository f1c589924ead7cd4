/* `grid-gateway window`: the admin's maintenance windows. A running gateway reads them within a
 * second, and the centre need not be there. */
#include "gateway/commands.h"

#include "common/calendar.h"
#include "common/language.h"
#include "common/table.h"
#include "common/units.h"
#include "gateway/folder.h"
#include "gateway/windows.h"

#include <stdio.h>

struct span_options {
    char *start;
    char *end;
    char *duration;
};

static char *enter_folder(const char *option, GError **error)
{
    g_autofree char *dir = folder_resolve(option);

    return folder_check_joined(dir, error) && folder_become_owner(dir, error)
               ? g_steal_pointer(&dir)
               : NULL;
}

static bool read_span(const struct span_options *options, int64_t *start, int64_t *end,
                      GError **error)
{
    g_autoptr(GTimeZone) zone = zone_find(NULL, error);
    int64_t now = time_now();
    int64_t seconds;

    if (!options->start || !options->end == !options->duration)
        return fail(error, ERR_USAGE, _("a window needs --start, and either --end or --duration"));
    if (!zone || !parse_moment(options->start, zone, now, start, error))
        return false;
    if (options->end && !parse_moment(options->end, zone, now, end, error))
        return false;
    if (options->duration && !parse_duration(options->duration, &seconds, error))
        return false;
    if (options->duration)
        *end = *start + seconds * 1000;
    if (*end <= *start)
        return fail(error, ERR_INVALID_INPUT, _("a window must end after it starts"));
    if (*end > TIME_MAX)
        return fail(error, ERR_INVALID_INPUT, _("the window ends too far ahead"));
    return *end > now || fail(error, ERR_INVALID_INPUT, _("the window is in the past"));
}

static int command_add(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *option = NULL;
    g_autofree char *start_text = NULL;
    g_autofree char *end_text = NULL;
    g_autofree char *duration = NULL;
    g_autofree char *nodes = NULL;
    g_autofree char *reason = NULL;
    const GOptionEntry entries[] = {
        {"start", 0, 0, G_OPTION_ARG_FILENAME, &start_text,
         N_("now, +2h, or ISO 8601, which is local unless it has a zone"), "TIME"},
        {"end", 0, 0, G_OPTION_ARG_FILENAME, &end_text, N_("When it ends"), "TIME"},
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &duration, N_("In place of --end"), "DURATION"},
        {"nodes", 0, 0, G_OPTION_ARG_FILENAME, &nodes, N_("Such as n1,n[5-8] (default: all)"),
         "LIST"},
        {"reason", 0, 0, G_OPTION_ARG_FILENAME, &reason,
         N_("What the grid's users see (default: maintenance)"), "TEXT"},
        DIR_OPTION(&option),
        {NULL}};
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){entries}, error);
    int64_t start;
    int64_t end;

    if (!arguments ||
        !read_span(&(struct span_options){start_text, end_text, duration}, &start, &end, error))
        return COMMAND_FAILED;
    g_autofree char *dir = enter_folder(option, error);
    int64_t id =
        dir ? windows_add(dir, start, end, nodes, reason && *reason ? reason : "maintenance", error)
            : 0;
    if (!id)
        return COMMAND_FAILED;

    g_autofree char *from = format_local_time(start);
    g_autofree char *until = format_local_time(end);
    printf("%ld\n", (long)id);
    print_note(_("The grid keeps off %s from %s to %s. Jobs that run already go on."),
               nodes ? nodes : _("all nodes"), from, until);
    return EXIT_DONE;
}

static void print_windows(const GArray *windows)
{
    owned(table) table =
        table_new((const char *[]){_(">ID"), _("START"), _("END"), _("NODES"), _("REASON"), NULL});

    for (unsigned i = 0; i < windows->len; i++) {
        const struct window *window = &g_array_index(windows, struct window, i);
        g_autofree char *start = format_local_time(window->start);
        g_autofree char *end = format_local_time(window->end);
        table_add_printf(table, "%ld", (long)window->id);
        table_add(table, start);
        table_add(table, end);
        table_add(table, window->nodes ? window->nodes : translated(_("all")));
        table_add(table, window->reason);
    }
    table_print(table);
}

static int command_list(const struct command *command, int argc, char **argv, GError **error)
{
    bool json = false;
    g_autofree char *dir = command_folder(command, argc, argv, NULL, &json, error);
    g_autoptr(GArray) windows = dir ? windows_load(dir, error) : NULL;

    if (!windows)
        return COMMAND_FAILED;
    g_autoptr(json_t) list = windows_to_json(windows);
    if (json)
        print_json(list);
    else
        print_windows(windows);
    return EXIT_DONE;
}

static int command_remove(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *option = NULL;
    const GOptionEntry entries[] = {DIR_OPTION(&option), {NULL}};
    g_auto(GStrv) arguments =
        command_parse(command, argc, argv, &(struct command_syntax){entries, 1, 1}, error);
    g_autofree char *dir = arguments ? enter_folder(option, error) : NULL;
    int64_t id;

    return dir && parse_integer(arguments[0], 1, INT32_MAX, &id, error) &&
                   windows_remove(dir, id, error)
               ? EXIT_DONE
               : COMMAND_FAILED;
}

const struct command window_commands[] = {
    {"add", NULL, N_("Keep the grid's jobs and reservations out of a time, and print its id"),
     "grid-gateway window add --start 2027-03-01T08:00 --duration 4h\n"
     "grid-gateway window add --start now --end +2d --nodes 'n[01-16]' --reason 'new disks'",
     command_add},
    {"list", NULL, N_("List the windows that have yet to end"), NULL, command_list},
    {"remove", "ID", N_("Remove a window, also one that has begun"), NULL, command_remove},
    {NULL},
};
