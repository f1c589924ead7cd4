/* `grid admin status`. */
#include "cli/browse.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"

#include <stdio.h>

static char *describe_database(const json_t *database)
{
    const long replicas = json_get_int(database, "replicas");
    const char *version = json_get_text(database, "version");

    if (json_get_bool(database, "synchronous"))
        return g_strdup_printf(
            translated(ngettext("PostgreSQL %s, %ld replica, synchronous",
                                "PostgreSQL %s, %ld replicas, synchronous", replicas)),
            version, replicas);
    if (replicas == 0)
        return g_strdup_printf(translated(_("PostgreSQL %s, no replica")), version);
    return g_strdup_printf(
        translated(ngettext("PostgreSQL %s, %ld replica, asynchronous",
                            "PostgreSQL %s, %ld replicas, asynchronous", replicas)),
        version, replicas);
}

static char *describe_sites(json_t *counts)
{
    GString *text = g_string_new(NULL);
    const char *state;
    const json_t *count;

    json_object_foreach (counts, state, count)
        g_string_append_printf(text, "%s%ld %s", text->len ? ", " : "",
                               (long)json_integer_value(count), translated(state));
    if (text->len == 0)
        g_string_append(text, translated(_("none")));
    return g_string_free(text, FALSE);
}

static void print_summary(const json_t *status)
{
    const json_t *database = json_object_get(status, "database");
    const char *leader = json_get_text(status, "leader");
    g_autofree char *backup = view_time(database, "backed_up_at");
    owned(table) fields = view_fields_new();

    view_field(fields, _("Leader"), leader ? leader : translated(_("none")));
    view_field_take(fields, _("URLs"), view_list(json_object_get(status, "urls")));
    view_field_take(fields, _("Database"), describe_database(database));
    view_field(fields, _("Last backup"), backup ? backup : translated(_("never")));
    view_field_take(fields, _("Sites"), describe_sites(json_object_get(status, "sites")));
    table_print(fields);
}

static void print_services(const json_t *services)
{
    owned(table) table = table_new((const char *const[]){
        _("SERVICE"), _("STATE"), _("HOST"), _(">PID"), _("RELEASE"), _("HEARD"), NULL});
    const json_t *service;
    size_t index;

    json_array_foreach (services, index, service) {
        const char *state = json_get_text(service, "state");

        view_cell(table, service, "name");
        table_add_coloured(table, g_str_equal(state, "silent") ? COLOUR_RED : COLOUR_GREEN,
                           translated(state));
        view_cell(table, service, "host");
        view_cell(table, service, "pid");
        view_cell(table, service, "version");
        view_take(table, view_time(service, "heard_at"));
    }
    table_print(table);
}

static void print_problems(const json_t *problems)
{
    owned(table) table = table_new((const char *const[]){_("UNHEALTHY"), NULL});

    for (size_t i = 0; i < json_array_size(problems); i++)
        view_message(table, json_array_get(problems, i), "message");
    if (json_array_size(problems) > 0)
        table_print(table);
    else
        puts(translated(_("All is healthy.")));
}

static void print_status(const json_t *status)
{
    print_summary(status);
    putchar('\n');
    print_services(json_object_get(status, "services"));
    putchar('\n');
    print_problems(json_object_get(status, "problems"));
}

int status_run(const struct command *command, int argc, char **argv, GError **error)
{
    return browse_object("/v1/status", print_status, command, argc, argv, error);
}
