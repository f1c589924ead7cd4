/* Live output, sent only while someone follows it. The centre says how much it has, and each post
 * continues from there. */
#include "gateway/gateway.h"

enum { FOLLOW_INTERVAL_MS = 200, STREAMS = 2 };

static const char *const streams[STREAMS] = {SPOOL_STDOUT, SPOOL_STDERR};

struct follow_task {
    struct task task;
    struct attempt *attempt;
    int64_t follow;
    bool asked; /* the centre waits for a post, even an empty one */
    int64_t offsets[STREAMS];
    bool behind;
};

static void send_output(struct gateway *gateway, struct attempt *attempt);

static bool run(struct task *base, GError **error)
{
    struct follow_task *task = (struct follow_task *)base;
    const char *token = task->attempt->order->token;
    g_autoptr(json_t) body =
        json_pack("{s:s, s:I}", "token", token, "follow", (json_int_t)task->follow);
    bool news = task->asked;

    for (size_t i = 0; i < STREAMS; i++) {
        g_autofree char *offset_field = g_strconcat(streams[i], "_offset", NULL);
        size_t limit = CLAMP(LIVE_OUTPUT_MAX_BYTES - task->offsets[i], 0, LIVE_OUTPUT_MAX_POST);
        g_autoptr(GBytes) data =
            spool_read(base->gateway->spool, token, streams[i], task->offsets[i], limit);
        size_t size = g_bytes_get_size(data);
        json_object_set_new(body, offset_field, json_integer(task->offsets[i]));
        json_object_set_new(body, streams[i], json_from_data(g_bytes_get_data(data, NULL), size));
        news |= size > 0;
        task->behind |= size == LIVE_OUTPUT_MAX_POST;
    }
    if (!news)
        return true;
    json_object_set_new(body, "caught_up", json_boolean(!task->behind));
    g_autoptr(json_t) reply = clients_post(base->gateway->clients, task, "/v1/gateway/output",
                                           g_steal_pointer(&body), error);
    if (!reply)
        return false;
    task->offsets[0] = MAX(json_get_int(reply, "stdout_size"), 0);
    task->offsets[1] = MAX(json_get_int(reply, "stderr_size"), 0);
    return true;
}

static void finish(struct task *base, const GError *error)
{
    struct follow_task *task = (struct follow_task *)base;
    struct attempt *attempt = task->attempt;
    bool moved = memcmp(attempt->follow.offsets, task->offsets, sizeof task->offsets) != 0;

    attempt->follow.busy = false;
    gateway_touch(base->gateway, attempt);
    if (error) {
        if (!error_is_transient(error))
            attempt->follow.until = 0;
        return;
    }
    memcpy(attempt->follow.offsets, task->offsets, sizeof task->offsets);

    /* Until a post has reached the end, the centre is owed one that says so. */
    attempt->follow.answered = task->behind ? 0 : task->follow;
    if (task->behind && moved)
        send_output(base->gateway, attempt);
}

static bool is_followed(const struct gateway *gateway, const struct attempt *attempt)
{
    return !gateway->stopping && attempt->status.phase < PHASE_ENDED &&
           g_get_monotonic_time() < attempt->follow.until;
}

static void send_output(struct gateway *gateway, struct attempt *attempt)
{
    if (attempt->follow.busy || !is_followed(gateway, attempt))
        return;
    struct follow_task *task = g_new0(struct follow_task, 1);
    *task = (struct follow_task){.task = {run, finish, gateway},
                                 .attempt = attempt,
                                 .follow = attempt->order->follow,
                                 .asked = attempt->follow.answered != attempt->order->follow};
    memcpy(task->offsets, attempt->follow.offsets, sizeof task->offsets);
    attempt->follow.busy = true;
    work_add(gateway->work, LANE_FOLLOW, &task->task);
}

static gboolean send_all(void *data)
{
    struct gateway *gateway = data;
    g_autoptr(GList) attempts = g_hash_table_get_values(gateway->attempts);
    bool any = false;

    for (const GList *item = attempts; item; item = item->next) {
        any |= is_followed(gateway, item->data);
        send_output(gateway, item->data);
    }
    if (!any)
        gateway->follow_timer = 0;
    return any;
}

void follow_begin(struct gateway *gateway, struct attempt *attempt)
{
    attempt->follow.until = g_get_monotonic_time() + FOLLOW_LEASE_S * G_TIME_SPAN_SECOND;
    send_output(gateway, attempt);
    if (!gateway->follow_timer)
        gateway->follow_timer = g_timeout_add(FOLLOW_INTERVAL_MS, send_all, gateway);
}
