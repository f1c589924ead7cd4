/* `grid limits`. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/view.h"
#include "common/language.h"
#include "common/units.h"

static void print_limits(const json_t *limits)
{
    g_autofree char *stored = format_bytes(json_get_int(limits, "stored_bytes"));
    g_autofree char *storage = format_size(json_get_int(limits, "max_storage_mib"));
    owned(table) fields = view_fields_new();

    view_field(fields, _("User"), json_get_text(limits, "user"));
    view_field_take(fields, _("Waiting jobs"),
                    g_strdup_printf(translated(_("%ld of %ld")),
                                    (long)json_get_int(limits, "waiting_jobs"),
                                    (long)json_get_int(limits, "max_waiting_jobs")));
    view_field_take(fields, _("Stored"),
                    g_strdup_printf(translated(_("%s of %s")), stored, storage));
    view_field_take(fields, _("Connections"),
                    g_strdup_printf(translated(_("at most %ld")),
                                    (long)json_get_int(limits, "max_connections")));
    view_field_take(fields, _("Requests"),
                    g_strdup_printf(translated(_("at most %ld a second")),
                                    (long)json_get_int(limits, "max_request_rate")));
    view_field_take(fields, _("Results kept"),
                    format_duration(json_get_int(limits, "results_kept_s")));
    table_print(fields);
}

int limits_run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *user = NULL;
    bool json;
    const GOptionEntry options[] = {
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user,
         N_("This user's in place of yours (for operators)"), "NAME"},
        {NULL},
    };
    const struct command_syntax syntax = {options, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments || (user && !text_check_name(user, error)))
        return COMMAND_FAILED;
    g_autofree char *path = g_strconcat("/v1/limits", user ? "?user=" : NULL, user, NULL);
    g_autoptr(json_t) limits = client_call("GET", path, NULL, REPEAT_SAFE, error);

    if (!limits)
        return COMMAND_FAILED;
    if (json)
        print_json(limits);
    else
        print_limits(limits);
    return EXIT_DONE;
}
