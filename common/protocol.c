/* Orders and attempts' statuses to and from JSON. */
#include "common/protocol.h"

#include "common/text.h"
#include "common/units.h"

const char *const order_want_names[] = {"run", "withdraw", "cancel", NULL};
const char *const phase_names[] = {"preparing", "queued", "running", "exited", "ended", NULL};

json_t *json_from_message(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    if (strlen(valid) > REPORT_MAX_TEXT)
        *g_utf8_prev_char(valid + REPORT_MAX_TEXT + 1) = '\0';
    return json_string(valid);
}

void reader_token(struct reader *in, const char *field, char token[static TOKEN_LENGTH + 1])
{
    const char *text = reader_text(in, field, TOKEN_LENGTH);

    if (text_is_hex(text, TOKEN_LENGTH))
        g_strlcpy(token, text, TOKEN_LENGTH + 1);
    else
        reader_reject(in, field, _("must be %d hex digits"), TOKEN_LENGTH);
}

void order_free(struct order *order)
{
    if (!order)
        return;
    g_free(order->user);
    g_free(order->account);
    g_free(order->queue);
    g_strfreev(order->signals);
    spec_free(order->spec);
    g_free(order->checkpoint);
    g_free(order);
}

struct order *order_from_json(const json_t *json, GError **error)
{
    static const char *const required[] = {"job", "attempt", "user", "want", "spec"};
    owned(order) order = g_new0(struct order, 1);
    struct reader in = reader_begin(json, error);

    for (size_t i = 0; i < G_N_ELEMENTS(required); i++)
        reader_require(&in, required[i]);
    const char *job = reader_text(&in, "job", JOB_ID_SIZE);
    const json_t *spec = reader_object(&in, "spec");

    reader_token(&in, "token", order->token);
    order->attempt = (int)reader_int(&in, "attempt", 1, INT_MAX, 1);
    order->user = g_strdup(reader_text(&in, "user", NAME_MAX_LENGTH));
    order->account = g_strdup(reader_text(&in, "account", NAME_MAX_LENGTH));
    order->queue = g_strdup(reader_text(&in, "queue", NAME_MAX_LENGTH));
    if (reader_any(&in, "part"))
        reader_token(&in, "part", order->part);
    order->want = reader_enum(&in, "want", order_want_names, WANT_RUN);
    order->accepted = reader_bool(&in, "accepted", false);
    order->grace_s = reader_int(&in, "grace_s", 0, DURATION_MAX_S, -1);
    order->suspend = reader_bool(&in, "suspend", false);
    order->signals = reader_strings(&in, "signals", ORDER_MAX_SIGNALS, NAME_MAX_LENGTH);
    order->follow = reader_int(&in, "follow", 0, INT64_MAX, 0);
    order->checkpoint = g_strdup(reader_text(&in, "checkpoint", HASH_LENGTH));
    if (!reader_end(&in, UNKNOWN_IGNORED) || !job_id_parse(job, &order->job, error))
        return NULL;
    order->spec = spec_from_json(spec, UNKNOWN_IGNORED, error);
    return order->spec ? g_steal_pointer(&order) : NULL;
}

bool order_has_files(const struct order *order)
{
    return order->spec->inputs || order->checkpoint;
}

void attempt_status_clear(struct attempt_status *status)
{
    g_free(status->local_id);
    g_free(status->nodes);
    g_free(status->message);
    g_free(status->checkpoint_error);
    json_decref(status->outputs);
    g_free(status->output_error);
    *status = (struct attempt_status){.exit_code = -1};
}

json_t *attempt_status_to_json(const struct attempt_status *status)
{
    json_t *json = json_pack("{s:s, s:s, s:b, s:b, s:o, s:o, s:o}", "token", status->token, "phase",
                             phase_names[status->phase], "counted", status->counted, "suspended",
                             status->suspended, "local_id", json_from_message(status->local_id),
                             "nodes", json_from_message(status->nodes), "started_at",
                             json_from_time(status->started_at));

    if (status->checkpoint.number)
        json_object_set_new(json, "checkpoint",
                            json_pack("{s:i, s:s}", "number", status->checkpoint.number, "files",
                                      status->checkpoint.files));
    if (status->checkpoint_error)
        json_object_set_new(json, "checkpoint_error", json_from_message(status->checkpoint_error));
    if (status->message || status->phase == PHASE_ENDED)
        json_object_set_new(json, "message", json_from_message(status->message));
    if (status->phase == PHASE_ENDED)
        json_object_update_new(
            json, json_pack("{s:s, s:o, s:o, s:o, s:I, s:I, s:O?, s:o}", "outcome",
                            outcome_names[status->outcome], "exit_code",
                            status->exit_code < 0 ? json_null() : json_integer(status->exit_code),
                            "signal", json_from_count(status->signal), "finished_at",
                            json_from_time(status->finished_at), "peak_memory_kib",
                            (json_int_t)status->peak_memory_kib, "cpu_ms",
                            (json_int_t)status->cpu_ms, "outputs", status->outputs, "output_error",
                            json_from_message(status->output_error)));
    return json;
}

/* Figures come from the spool, where the job can write. One that makes no sense is dropped, since
 * a refusal would hold up the site's whole report for ever. */
static int64_t sensible_int(const json_t *json, const char *field, int64_t max, int64_t fallback)
{
    struct reader alone = reader_begin(json, NULL);

    return reader_int(&alone, field, 0, max, fallback);
}

static int64_t sensible_time(const json_t *json, const char *field)
{
    struct reader alone = reader_begin(json, NULL);

    return reader_time(&alone, field);
}

static struct stored_checkpoint sensible_checkpoint(const json_t *json)
{
    struct stored_checkpoint checkpoint = {0};
    const char *files = json_get_text(json, "files");

    if (text_is_hex(files, HASH_LENGTH)) {
        checkpoint.number = (int)sensible_int(json, "number", INT32_MAX, 0);
        g_strlcpy(checkpoint.files, files, sizeof checkpoint.files);
    }
    return checkpoint;
}

bool attempt_status_from_json(const json_t *json, struct attempt_status *status, GError **error)
{
    struct reader in = reader_begin(json, error);

    *status = (struct attempt_status){0};
    reader_token(&in, "token", status->token);
    reader_require(&in, "phase");
    status->phase = reader_enum(&in, "phase", phase_names, PHASE_PREPARING);
    status->counted = reader_bool(&in, "counted", false);
    status->suspended = reader_bool(&in, "suspended", false);
    status->local_id = g_strdup(reader_text(&in, "local_id", REPORT_MAX_TEXT));
    status->nodes = g_strdup(reader_text(&in, "nodes", REPORT_MAX_TEXT));
    status->started_at = sensible_time(json, "started_at");
    if (status->phase == PHASE_ENDED)
        reader_require(&in, "outcome");
    status->outcome = reader_enum(&in, "outcome", outcome_names, OUTCOME_COMPLETED);
    status->exit_code = (int)sensible_int(json, "exit_code", UINT8_MAX, -1);
    status->signal = (int)sensible_int(json, "signal", INT8_MAX, 0);
    status->message = g_strdup(reader_text(&in, "message", REPORT_MAX_TEXT));
    status->finished_at = sensible_time(json, "finished_at");
    status->peak_memory_kib = sensible_int(json, "peak_memory_kib", INT64_MAX, 0);
    status->cpu_ms = sensible_int(json, "cpu_ms", INT64_MAX, 0);
    status->checkpoint = sensible_checkpoint(json_object_get(json, "checkpoint"));
    status->checkpoint_error = g_strdup(reader_text(&in, "checkpoint_error", REPORT_MAX_TEXT));
    status->outputs = json_incref(reader_any(&in, "outputs"));
    status->output_error = g_strdup(reader_text(&in, "output_error", REPORT_MAX_TEXT));
    return reader_end(&in, UNKNOWN_IGNORED);
}
