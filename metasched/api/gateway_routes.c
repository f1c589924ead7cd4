/* The centre's side of the gateway protocol: reading its messages. */
#include "common/counters.h"
#include "common/http.h"
#include "common/log.h"
#include "common/part.h"
#include "common/units.h"
#include "metasched/api/handlers.h"
#include "metasched/store/comparison.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"
#include "metasched/store/orders.h"
#include "metasched/store/output.h"
#include "metasched/store/reports.h"

enum { POLLS_PER_TIMEOUT = 3 };

static struct reader begin_message(const struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "protocol");
    const int64_t version = reader_int(&in, "protocol", 0, INT_MAX, PROTOCOL_VERSION);

    if (version != PROTOCOL_VERSION) {
        error_set(error, ERR_WRONG_VERSION, _("the gateway speaks protocol %d, and the centre %d"),
                  (int)version, PROTOCOL_VERSION);
        error_hint(error, _("Upgrade the centre before its gateways."));
        in.failed = true;
    }
    return in;
}

static int64_t read_number(struct reader *in, const char *field, int64_t min)
{
    reader_require(in, field);
    return reader_int(in, field, min, INT64_MAX, min);
}

static const char *read_hex(struct reader *in, const char *field)
{
    const char *text = reader_text(in, field, TOKEN_LENGTH);

    if (!text_is_hex(text, TOKEN_LENGTH))
        reader_reject(in, field, _("must be %d hex digits"), TOKEN_LENGTH);
    return text;
}

static bool reply_message(struct call *call, json_t *message)
{
    json_object_set_new(message, "protocol", json_integer(PROTOCOL_VERSION));
    json_object_set_new(message, "time", json_from_time(time_now()));
    return reply(call, message);
}

bool gateway_hello(struct call *call, GError **error)
{
    struct reader in = begin_message(call, error);
    struct hello hello;

    reader_require(&in, "adapter");
    hello.adapter = reader_text(&in, "adapter", NAME_MAX_LENGTH);
    hello.version = reader_text(&in, "version", NAME_MAX_LENGTH);
    hello.journal = read_hex(&in, "journal");
    hello.epoch = reader_int(&in, "epoch", 0, INT64_MAX, 0);
    hello.after = reader_int(&in, "after", 0, INT64_MAX, 0);
    return reader_end(&in, UNKNOWN_IGNORED) &&
           reply_message(call, session_begin(call->store, &call->caller, &hello, error));
}

bool gateway_orders(struct call *call, GError **error)
{
    struct reader in = begin_message(call, error);
    struct order_poll poll = {.arrived = call->runs == 0};
    struct tunables settings;

    poll.session = read_number(&in, "session", 0);
    poll.after = read_number(&in, "after", 0);
    const int64_t wait_s = reader_int(&in, "wait_s", 0, HTTP_MAX_WAIT_S, 0);
    g_autoptr(json_t) orders = reader_end(&in, UNKNOWN_IGNORED)
                                   ? orders_take(call->store, &call->caller, &poll, error)
                                   : NULL;

    if (!orders)
        return false;
    if (json_get_int(orders, "number") != poll.after)
        return reply_message(call, json_incref(orders));
    if (!live_settings_load(call->store, &settings, error))
        return false;
    /* The next poll is the site's next heartbeat. */
    const int64_t wait_ms = MIN(wait_s * 1000, settings.site_timeout_s * 1000 / POLLS_PER_TIMEOUT);

    return call_park(call, TOPIC_SITE, call->caller.id, wait_ms) ||
           reply_message(call, json_incref(orders));
}

/* What to add to the site's times. */
static int64_t clock_offset(const struct call *call, int64_t site_time)
{
    const int64_t waited_ms = (g_get_monotonic_time() - call->arrived) / G_TIME_SPAN_MILLISECOND;
    const int64_t offset = time_now() - waited_ms - site_time;

    return site_time && ABS(offset) > CLOCK_TOLERANCE_MS ? offset : 0;
}

static void shift(int64_t *time, int64_t offset)
{
    if (*time)
        *time = CLAMP(*time + offset, 1, TIME_MAX);
}

static bool read_status(const json_t *json, int64_t offset, struct report *report, GError **error)
{
    __attribute__((cleanup(site_status_clear))) struct site_status status = {0};

    if (!json)
        return true;
    if (!site_status_from_json(json, &status, error))
        return false;
    for (size_t i = 0; i < status.reservations->len; i++) {
        shift(&g_array_index(status.reservations, struct site_reservation, i).start, offset);
        shift(&g_array_index(status.reservations, struct site_reservation, i).end, offset);
    }
    report->status = site_status_to_json(&status);
    return true;
}

static bool read_nodes(const json_t *list, int64_t offset, struct report *report, GError **error)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct node node;

        if (!node_from_json(json_array_get(list, i), &node, error))
            return false;
        for (size_t u = 0; node.uses && u < node.uses->len; u++) {
            shift(&g_array_index(node.uses, struct node_use, u).from, offset);
            shift(&g_array_index(node.uses, struct node_use, u).until, offset);
        }
        json_array_append_new(report->nodes, node_to_json(&node));
        node_clear(&node);
    }
    return true;
}

static bool read_attempts(const json_t *list, int64_t offset, struct report *report, GError **error)
{
    g_array_set_size(report->attempts, (guint)json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct attempt_status *status = &g_array_index(report->attempts, struct attempt_status, i);

        if (!attempt_status_from_json(json_array_get(list, i), status, error))
            return false;
        shift(&status->started_at, offset);
        shift(&status->finished_at, offset);
    }
    return true;
}

static bool read_parts(const json_t *list, struct report *report, GError **error)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct part_status status;

        if (!part_status_from_json(json_array_get(list, i), &status, error))
            return false;
        json_array_append_new(report->parts, part_status_to_json(&status));
    }
    return true;
}

static void report_clear(struct report *report)
{
    json_decref(report->status);
    json_decref(report->nodes);
    json_decref(report->parts);
    g_array_unref(report->attempts);
}

bool gateway_report(struct call *call, GError **error)
{
    struct reader in = begin_message(call, error);
    __attribute__((cleanup(report_clear))) struct report report = {
        .nodes = json_array(), .parts = json_array(), .attempts = status_array_new()};
    const int64_t offset = clock_offset(call, reader_time(&in, "time"));
    const json_t *status = reader_object(&in, "status");
    const json_t *nodes = reader_array(&in, "nodes", SITE_MAX_NODES);
    const json_t *attempts = reader_array(&in, "attempts", REPORT_MAX_ATTEMPTS);
    const json_t *parts = reader_array(&in, "parts", (size_t)2 * SITE_MAX_PARTS);

    report.session = read_number(&in, "session", 0);
    report.number = read_number(&in, "number", 1);
    report.stopping = reader_bool(&in, "stopping", false);
    report.all_nodes = reader_bool(&in, "all_nodes", false);
    return reader_end(&in, UNKNOWN_IGNORED) && read_status(status, offset, &report, error) &&
           read_nodes(nodes, offset, &report, error) && read_parts(parts, &report, error) &&
           read_attempts(attempts, offset, &report, error) &&
           report_apply(call->store, &call->caller, &report, error) && reply_done(call);
}

bool gateway_history(struct call *call, GError **error)
{
    struct reader in = begin_message(call, error);
    g_autoptr(GArray) runs = g_array_new(FALSE, TRUE, sizeof(struct past_run));
    const json_t *list = reader_array(&in, "runs", HISTORY_MAX_RUNS);
    const int64_t session = read_number(&in, "session", 0);
    const bool last = reader_bool(&in, "last", false);

    if (!reader_end(&in, UNKNOWN_IGNORED))
        return false;
    g_array_set_size(runs, (guint)json_array_size(list));
    for (size_t i = 0; i < runs->len; i++)
        if (!past_run_from_json(json_array_get(list, i), &g_array_index(runs, struct past_run, i),
                                error))
            return false;
    return comparison_hear(call->store, &call->caller, session, runs, last, error) &&
           reply_done(call);
}

bool gateway_output(struct call *call, GError **error)
{
    struct reader in = begin_message(call, error);
    g_autoptr(GBytes) out = reader_bytes(&in, "stdout", LIVE_OUTPUT_MAX_POST);
    g_autoptr(GBytes) err = reader_bytes(&in, "stderr", LIVE_OUTPUT_MAX_POST);
    struct output_post post = {.data = {out, err}};
    int64_t sizes[STREAM_COUNT];

    post.token = read_hex(&in, "token");
    post.follow = read_number(&in, "follow", 0);
    post.caught_up = reader_bool(&in, "caught_up", false);
    post.offsets[STREAM_STDOUT] = reader_int(&in, "stdout_offset", 0, INT64_MAX / 2, 0);
    post.offsets[STREAM_STDERR] = reader_int(&in, "stderr_offset", 0, INT64_MAX / 2, 0);
    return reader_end(&in, UNKNOWN_IGNORED) &&
           output_append(call->store, &call->caller, &post, sizes, error) &&
           reply(call, json_pack("{s:I, s:I}", "stdout_size", (json_int_t)sizes[STREAM_STDOUT],
                                 "stderr_size", (json_int_t)sizes[STREAM_STDERR]));
}

bool gateway_leave(struct call *call, GError **error)
{
    if (!member_remove(call->store, &call->caller, error))
        return false;
    log_info(NULL, call->caller.name, "the site has left");
    return reply_done(call);
}
