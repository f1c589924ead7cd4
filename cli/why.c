/* `grid why`. */
#include "cli/commands.h"
#include "cli/forecast.h"
#include "cli/query.h"

static void note_no_forecast(const json_t *answer)
{
    const char *id = json_get_text(answer, "id");

    if (job_state_of(answer) == JOB_PENDING && !json_get_bool(answer, "answered"))
        print_note(_("no scheduler answers, so nothing starts; if that lasts, tell an operator"));
    else if (job_state_of(answer) == JOB_HELD)
        print_note(_("`grid release %s` lets it start"), id);
    else
        print_note(_("`grid show %s` has its site and history"), id);
}

static void print_answer(const json_t *answer)
{
    const json_t *forecast = json_object_get(answer, "forecast");
    owned(table) fields = view_fields_new();

    view_field(fields, _("Job"), json_get_text(answer, "id"));
    table_add_message(fields, _("State"));
    view_state(fields, json_get_text(answer, "state"));
    view_field_message(fields, _("Reason"), json_get_text(answer, "reason"));
    if (json_is_object(forecast)) {
        forecast_print(forecast, fields);
    } else {
        table_print(fields);
        note_no_forecast(answer);
    }
}

int why_run(const struct command *command, int argc, char **argv, GError **error)
{
    bool json;
    const struct command_syntax syntax = {NULL, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);
    struct job_id id;

    if (!arguments || !job_id_parse(arguments[0], &id, error))
        return COMMAND_FAILED;

    g_autofree char *path = route("jobs", arguments[0], "why");
    g_autoptr(json_t) answer = client_call("GET", path, NULL, REPEAT_SAFE, error);
    if (!answer)
        return COMMAND_FAILED;
    (json ? print_json : print_answer)(answer);
    return EXIT_DONE;
}
