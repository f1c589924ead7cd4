/* `grid logs`. */
#include "cli/commands.h"
#include "cli/query.h"
#include "cli/transcript.h"

/* Gathers each job's output in turn, as {"id", "stdout", "stderr"}. */
struct collector {
    json_t *outputs;
    char *id; /* of the job in hand; or NULL */
    GString *out;
    GString *err;
};

/* JSON has no place for a NUL that every reader takes, nor for bytes that are not UTF-8. */
static json_t *take_text(GString *data)
{
    g_autofree char *text = g_utf8_make_valid(data->str, (gssize)data->len);

    g_string_truncate(data, 0);
    return json_string(text);
}

static void close_entry(struct collector *collector)
{
    if (collector->id)
        json_array_append_new(collector->outputs, json_pack("{ss so so}", "id", collector->id,
                                                            "stdout", take_text(collector->out),
                                                            "stderr", take_text(collector->err)));
    g_clear_pointer(&collector->id, g_free);
}

static bool collect(const char *id, enum file_kind stream, GBytes *data, void *context,
                    G_GNUC_UNUSED GError **error)
{
    struct collector *collector = context;

    if (g_strcmp0(id, collector->id) != 0) {
        close_entry(collector);
        collector->id = g_strdup(id);
    }
    g_string_append_len(stream == FILE_STDOUT ? collector->out : collector->err,
                        g_bytes_get_data(data, NULL), (gssize)g_bytes_get_size(data));
    return true;
}

static bool print_as_json(struct client *client, const json_t *job, const char *states,
                          enum output_extent extent, GError **error)
{
    const char *id = json_get_text(job, "id");
    const bool array = job_is_array(job);
    g_autoptr(json_t) outputs = json_array();
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) err = g_string_new(NULL);
    struct collector collector = {outputs, array ? NULL : g_strdup(id), out, err};
    const struct output_sink sink = {collect, &collector};
    const bool done = array ? transcript_read(client, job, states, extent, &sink, error)
                            : output_read(client, id, extent, &sink, error);

    close_entry(&collector);
    if (done)
        print_json(array ? outputs : json_array_get(outputs, 0));
    return done;
}

static bool print_as_is(struct client *client, const json_t *job, const char *states,
                        enum output_extent extent, GError **error)
{
    return job_is_array(job)
               ? transcript_copy(client, job, states, extent, stdout, stderr, error)
               : output_copy(client, json_get_text(job, "id"), extent, stdout, stderr, error);
}

int logs_run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean follow = false;
    auto_state_choice choice = {0};
    bool json;
    const GOptionEntry options[] = {
        {"follow", 'f', 0, G_OPTION_ARG_NONE, &follow, N_("Go on until the job has finished")},
        STATE_OPTIONS(choice, N_("Only an array's elements in these states")),
        {NULL},
    };
    const struct command_syntax syntax = {options, 1, 1, .json = &json};
    g_auto(GStrv) arguments = command_parse(command, argc, argv, &syntax, error);

    if (!arguments || !state_choice_settle(&choice, error))
        return COMMAND_FAILED;
    if (follow && choice.list) {
        error_set(error, ERR_USAGE, _("--%s and --%s exclude each other"), "follow",
                  choice.failed ? "failed" : "state");
        return COMMAND_FAILED;
    }

    owned(client) client = client_open(error);
    if (client && follow)
        client_set_patience(client, PATIENCE_ENDLESS);

    g_autoptr(json_t) job = client ? query_job(client, arguments[0], error) : NULL;
    if (!job || (choice.list && !job_check_array(job, error)))
        return COMMAND_FAILED;
    return (json ? print_as_json : print_as_is)(client, job, choice.list,
                                                follow ? OUTPUT_TO_THE_END : OUTPUT_SO_FAR, error)
               ? EXIT_DONE
               : COMMAND_FAILED;
}
