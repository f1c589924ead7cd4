/* Reports, one at a time. Each has all that differs from what the centre has acknowledged, and is
 * made in one go on the main loop, so its `counted` flags and its counters belong together. */
#include "gateway/gateway.h"

#include "common/units.h"

enum { RETRY_AWAY_MS = 400, RETRY_REFUSED_MS = 3000, REPORT_MAX_INLINE = 64 };

/* News gathers for longer at a site with more attempts: its reports cost the centre more, and one
 * slot that stands empty meanwhile is a smaller part of it. */
enum { SOON_MS = 2, LATER_MS = 25, ATTEMPTS_PER_MS = 8, GATHER_MAX_MS = 200 };

#define NOT_DUE INT64_MAX

struct reporter {
    struct gateway *gateway;
    int64_t number;
    GHashTable *unreported; /* tokens */
    json_t *status;         /* as acknowledged in this session; NULL if that is not known */
    json_t *nodes;
    bool told_stopping;
    bool sending;
    bool cautious; /* a report was refused: one attempt at a time shows which is at fault */
    int64_t due_at;
    int64_t not_before; /* after a failure */
    guint timer;
};

struct sent {
    char token[TOKEN_LENGTH + 1];
    uint64_t version;
};

struct report {
    struct task task;
    int64_t session;
    json_t *body;
    json_t *status;
    json_t *nodes;
    GArray *sent;
    bool stopping;
};

static gboolean send_report(void *data);

static void set_timer(struct reporter *reporter)
{
    const int64_t wait = MAX(reporter->due_at, reporter->not_before) - g_get_monotonic_time();

    g_clear_handle_id(&reporter->timer, g_source_remove);
    if (!reporter->sending)
        reporter->timer = g_timeout_add((guint)(MAX(wait, 0) / 1000), send_report, reporter);
}

static void report_after(struct reporter *reporter, unsigned delay_ms)
{
    const unsigned gather_ms =
        MIN(g_hash_table_size(reporter->gateway->attempts) / ATTEMPTS_PER_MS, GATHER_MAX_MS);
    const int64_t due_at =
        g_get_monotonic_time() + MAX(delay_ms, gather_ms) * G_TIME_SPAN_MILLISECOND;

    if (due_at >= reporter->due_at)
        return;
    reporter->due_at = due_at;
    set_timer(reporter);
}

void report_soon(struct reporter *reporter)
{
    report_after(reporter, SOON_MS);
}

void report_later(struct reporter *reporter)
{
    report_after(reporter, LATER_MS);
}

void report_attempt(struct reporter *reporter, struct attempt *attempt)
{
    attempt->version++;
    g_hash_table_add(reporter->unreported, g_strdup(attempt->order->token));
    report_after(reporter, attempt->status.phase == PHASE_ENDED ? SOON_MS : LATER_MS);
}

static void forget_acknowledged(struct reporter *reporter)
{
    g_clear_pointer(&reporter->status, json_decref);
    g_clear_pointer(&reporter->nodes, json_decref);
}

void report_everything(struct reporter *reporter)
{
    g_autoptr(GList) attempts = g_hash_table_get_values(reporter->gateway->attempts);

    forget_acknowledged(reporter);
    parts_tell_again(reporter->gateway->parts);
    for (const GList *item = attempts; item; item = item->next)
        report_attempt(reporter, item->data);
    report_soon(reporter);
}

/* 0 is none. */
static int64_t least_limit(int64_t a, int64_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

static json_t *current_status(const struct gateway *gateway)
{
    const struct site_view *view = survey_view(gateway->survey);
    g_autoptr(GHashTable) cached_inputs = holdings_list(gateway->holdings);
    const struct site_status status = {
        .draining = gateway->draining,
        .can_suspend = gateway->manager->can_suspend,
        .can_reserve = parts_can_reserve(gateway->parts),
        .problem = (char *)gateway_problem(gateway),
        .quarantine = (char *)quarantine_reason(gateway->quarantine),
        .memory_mib_per_cpu = view->memory_mib_per_cpu,
        .kill_grace_s = gateway->rules->kill_grace_s,
        .max_time_s = least_limit(view->max_time_s, gateway->rules->max_time_s),
        .closed = (char *)terms_closed(gateway->terms),
        .queue = view->queue,
        .cached_inputs = cached_inputs,
        .offer = *terms_offer(gateway->terms),
        .reservations = view->reservations};

    return site_status_to_json(&status);
}

static void add_nodes(const struct reporter *reporter, struct report *report)
{
    g_autoptr(json_t) changed = json_array();
    bool all = !reporter->nodes;
    const char *name;
    json_t *node;

    if (!report->nodes || report->nodes == reporter->nodes)
        return;
    json_object_foreach (reporter->nodes, name, node)
        all |= !json_object_get(report->nodes, name);
    json_object_foreach (report->nodes, name, node)
        if (all || !json_equal(node, json_object_get(reporter->nodes, name)))
            json_array_append(changed, node);
    if (all)
        json_object_set_new(report->body, "all_nodes", json_true());
    if (all || json_array_size(changed) > 0)
        json_object_set(report->body, "nodes", changed);
}

/* Those that left the counters, or their CPUs did, go first: they may not come later. */
static GQueue pending_attempts(struct reporter *reporter)
{
    GQueue pending = G_QUEUE_INIT;
    GHashTableIter tokens;
    void *token;

    g_hash_table_iter_init(&tokens, reporter->unreported);
    while (g_hash_table_iter_next(&tokens, &token, NULL)) {
        struct attempt *attempt = g_hash_table_lookup(reporter->gateway->attempts, token);
        if (!attempt || attempt->disowned || attempt->finished)
            g_hash_table_iter_remove(&tokens);
        else if (attempt->suspension.since ||
                 (attempt->reported_counted && !attempt->status.counted))
            g_queue_push_head(&pending, attempt);
        else
            g_queue_push_tail(&pending, attempt);
    }
    return pending;
}

static void add_attempts(struct reporter *reporter, struct report *report)
{
    GQueue pending = pending_attempts(reporter);
    g_autoptr(json_t) statuses = json_array();
    size_t most = reporter->cautious ? 1 : REPORT_MAX_ATTEMPTS;
    size_t with_contents = 0;

    while (pending.length > 0 && report->sent->len < most && with_contents < REPORT_MAX_INLINE) {
        struct attempt *attempt = g_queue_pop_head(&pending);
        struct sent sent = {.version = attempt->version};
        g_strlcpy(sent.token, attempt->order->token, sizeof sent.token);
        g_array_append_val(report->sent, sent);
        json_array_append_new(statuses, attempt_status_to_json(&attempt->status));
        with_contents += json_is_object(attempt->status.outputs);
        attempt->reported_counted |= attempt->status.counted;
    }
    if (pending.length > 0)
        reporter->due_at = 0;
    g_queue_clear(&pending);
    if (report->sent->len > 0)
        json_object_set(report->body, "attempts", statuses);
}

static void add_parts(const struct parts *parts, struct report *report)
{
    g_autoptr(json_t) statuses = parts_untold(parts);

    if (json_array_size(statuses) > 0)
        json_object_set(report->body, "parts", statuses);
}

static void take_acknowledgement(struct reporter *reporter, struct report *report)
{
    struct gateway *gateway = reporter->gateway;

    forget_acknowledged(reporter);
    reporter->status = g_steal_pointer(&report->status);
    reporter->nodes = g_steal_pointer(&report->nodes);
    reporter->told_stopping |= report->stopping;
    parts_told(gateway->parts, json_object_get(report->body, "parts"));
    for (unsigned i = 0; i < report->sent->len; i++) {
        const struct sent *sent = &g_array_index(report->sent, struct sent, i);
        struct attempt *attempt = g_hash_table_lookup(gateway->attempts, sent->token);
        if (!attempt || attempt->version != sent->version)
            continue;
        g_hash_table_remove(reporter->unreported, sent->token);
        attempt->reported_counted = attempt->status.counted;
        attempt->acknowledged = attempt->status.phase == PHASE_ENDED;
        gateway_touch(gateway, attempt);
    }
    reporter->cautious &= g_hash_table_size(reporter->unreported) > 0;
}

/* One job's output that the centre will not take must not hold up every other job. Returns whether
 * the next report will differ. */
static bool take_refusal(struct reporter *reporter, const struct report *report,
                         const GError *error)
{
    log_warning(NULL, reporter->gateway->site, "the centre refused a report: %s", error->message);
    if (report->sent->len != 1)
        return reporter->cautious = report->sent->len > 1;

    struct attempt *attempt = g_hash_table_lookup(
        reporter->gateway->attempts, g_array_index(report->sent, struct sent, 0).token);
    enum error_code code = error_code(error);
    if (!attempt || !attempt->status.outputs ||
        (code != ERR_INVALID_INPUT && code != ERR_TOO_LARGE && code != ERR_NOT_FOUND))
        return false;
    g_clear_pointer(&attempt->status.outputs, json_decref);
    g_free(attempt->status.output_error);
    attempt->status.output_error = error_summary(error);
    return true;
}

static bool run(struct task *base, GError **error)
{
    struct report *report = (struct report *)base;
    g_autoptr(json_t) reply = clients_post(base->gateway->clients, report, "/v1/gateway/report",
                                           json_incref(report->body), error);

    return reply != NULL;
}

static void report_clear(struct report *report)
{
    json_decref(report->body);
    json_decref(report->status);
    json_decref(report->nodes);
    g_array_unref(report->sent);
}

static void finish(struct task *base, const GError *error)
{
    struct report *report = (struct report *)base;
    struct reporter *reporter = base->gateway->reporter;
    unsigned delay_ms = error ? RETRY_AWAY_MS : 0;

    /* The centre may have taken it all the same. */
    if (error)
        forget_acknowledged(reporter);
    if (!error && report->session == session_number(base->gateway->session))
        take_acknowledgement(reporter, report);
    else if (error && error_code(error) == ERR_STALE_SESSION)
        session_lose(base->gateway->session, report->session);
    else if (error && !error_is_transient(error))
        delay_ms = take_refusal(reporter, report, error) ? 0 : RETRY_REFUSED_MS;
    reporter->told_stopping |= error && report->stopping;
    report_clear(report);
    reporter->not_before = g_get_monotonic_time() + delay_ms * G_TIME_SPAN_MILLISECOND;
    report_later(reporter); /* what failed, or was not taken in */
    reporter->sending = false;
    set_timer(reporter);
}

static gboolean send_report(void *data)
{
    struct reporter *reporter = data;
    struct gateway *gateway = reporter->gateway;
    const struct site_view *view = survey_view(gateway->survey);
    int64_t session = session_number(gateway->session);
    bool ready = terms_are_known(gateway->terms);

    reporter->timer = 0;
    reporter->due_at = NOT_DUE;
    if (!session || reporter->told_stopping || !(ready || gateway->stopping))
        return G_SOURCE_REMOVE;
    struct report report = {.task = {run, finish, gateway},
                            .session = session,
                            .body = json_object(),
                            .status = current_status(gateway),
                            .nodes = json_incref(view->nodes),
                            .sent = g_array_new(FALSE, FALSE, sizeof(struct sent)),
                            .stopping = gateway->stopping};
    if (ready && !json_equal(report.status, reporter->status))
        json_object_set(report.body, "status", report.status);
    if (report.stopping)
        json_object_set_new(report.body, "stopping", json_true());
    add_nodes(reporter, &report);
    if (gateway->in_charge) {
        add_attempts(reporter, &report);
        add_parts(gateway->parts, &report);
    }
    if (json_object_size(report.body) == 0) {
        report_clear(&report);
        return G_SOURCE_REMOVE;
    }
    json_object_update_new(report.body, json_pack("{s:I, s:I, s:o}", "session", (json_int_t)session,
                                                  "number", (json_int_t)++reporter->number, "time",
                                                  json_from_time(time_now())));
    reporter->sending = true;
    work_add(gateway->work, LANE_CONTROL, g_memdup2(&report, sizeof report));
    return G_SOURCE_REMOVE;
}

struct reporter *reporter_new(struct gateway *gateway)
{
    struct reporter *reporter = g_new0(struct reporter, 1);

    reporter->gateway = gateway;
    reporter->due_at = NOT_DUE;
    reporter->unreported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return reporter;
}

void reporter_free(struct reporter *reporter)
{
    g_clear_handle_id(&reporter->timer, g_source_remove);
    forget_acknowledged(reporter);
    g_hash_table_unref(reporter->unreported);
    g_free(reporter);
}

bool report_told_draining(const struct reporter *reporter)
{
    return json_get_bool(reporter->status, "draining");
}

bool report_told_stopping(const struct reporter *reporter)
{
    return reporter->told_stopping;
}
