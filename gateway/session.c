/* The gateway's line to the centre: a hello, then one long poll for orders after another. The poll
 * acknowledges only what the journal has on disk. */
#include "gateway/gateway.h"

#include "gateway/history.h"

enum { RETRY_AWAY_MS = 400, RETRY_REFUSED_MS = 3000 };

struct session {
    struct gateway *gateway;
    int64_t number;
    bool paused;
    int64_t history_since; /* the centre has yet to be told from then on; or 0 */
    char *outage;
    bool calling;
    guint timer;

    bool renewing;
    int64_t renewed_at; /* or when the gateway started */
    int64_t renew_at;
};

struct call {
    struct task task;
    const char *path;
    json_t *body;
    struct history *history; /* in place of those */
    int64_t session;
    json_t *reply;
    int64_t answered_at;
};

static gboolean call_next(void *data);

static void call_after(struct session *session, unsigned delay_ms)
{
    g_clear_handle_id(&session->timer, g_source_remove);
    session->timer = g_timeout_add(delay_ms, call_next, session);
}

static void set_outage(struct session *session, const GError *error)
{
    g_autofree char *outage = error ? error_summary(error) : NULL;
    const char *site = session->gateway->site;

    if (outage && !session->gateway->stopping && (!session->outage || !error_is_transient(error)) &&
        g_strcmp0(outage, session->outage) != 0)
        log_warning(NULL, site, "%s", outage);
    if (!outage && session->outage)
        log_info(NULL, site, "the centre answers again");
    g_free(session->outage);
    session->outage = g_steal_pointer(&outage);
}

void session_lose(struct session *session, int64_t number)
{
    if (session->number != number)
        return;
    session->number = 0;
    session->gateway->in_charge = false;
    clients_interrupt(session->gateway->clients, session);
}

static bool take_hello(struct session *session, const json_t *reply, GError **error)
{
    struct gateway *gateway = session->gateway;
    struct reader in = reader_begin(reply, error);

    reader_require(&in, "site");
    reader_require(&in, "session");
    reader_require(&in, "attempts");
    const char *site = reader_text(&in, "site", REPORT_MAX_TEXT);
    int64_t number = reader_int(&in, "session", 1, INT64_MAX, 0);
    bool paused = reader_bool(&in, "paused", false);
    int64_t history_since = reader_time(&in, "history_since");
    const json_t *attempts = reader_array(&in, "attempts", SIZE_MAX);
    const struct journal_position position = {reader_int(&in, "epoch", 0, INT64_MAX, 0),
                                              reader_int(&in, "after", 0, INT64_MAX, 0)};
    if (!reader_end(&in, UNKNOWN_IGNORED))
        return false;

    gateway->site = g_intern_string(site);
    session->number = number;
    session->paused = paused;
    gateway->in_charge = !paused;
    session->history_since = history_since;
    if (history_since) {
        log_warning(NULL, site, "paused: the centre was restored, and asks what has run since");
    } else if (paused) {
        log_warning(NULL, site, "paused by the centre: \"grid sites\" says why");
    } else {
        log_info(NULL, site, "connected to the centre");
        journal_move(gateway->journal, position);
        orders_compare(gateway, attempts);
    }
    report_everything(gateway->reporter);
    return true;
}

static void take_orders(struct session *session, const json_t *reply)
{
    struct gateway *gateway = session->gateway;
    struct journal_position position = journal_position(gateway->journal);
    const json_t *orders = json_object_get(reply, "orders");
    const json_t *parts = json_object_get(reply, "parts");

    if (session->paused || gateway->stopping)
        return;
    if (json_is_array(parts))
        parts_take(gateway->parts, parts);
    if (json_get_int(reply, "number") <= position.after)
        return;
    for (size_t i = 0; i < json_array_size(orders); i++)
        orders_take(gateway, json_array_get(orders, i));
    position.after = json_get_int(reply, "number");
    journal_move(gateway->journal, position);
}

static bool run_call(struct task *base, GError **error)
{
    struct call *call = (struct call *)base;

    if (call->history)
        return history_tell(call->history, call->session, error);
    call->reply =
        clients_post(base->gateway->clients, base->gateway->session, call->path, call->body, error);
    call->answered_at = g_get_monotonic_time();
    return call->reply != NULL;
}

static void finish_call(struct task *base, const GError *error)
{
    struct call *call = (struct call *)base;
    struct session *session = base->gateway->session;
    g_autoptr(json_t) reply = call->reply;
    g_autoptr(GError) misread = NULL;

    session->calling = false;
    if (call->history && !error)
        session->history_since = 0;
    g_clear_pointer(&call->history, history_free);
    if (error && error_code(error) == ERR_STALE_SESSION)
        session_lose(session, call->session);
    if (call->session != session->number) {
        call_after(session, RETRY_AWAY_MS / 4);
        return;
    }
    if (reply) {
        struct reader in = reader_begin(reply, NULL);
        clocks_hear_centre(&base->gateway->clocks, reader_time(&in, "time"), call->answered_at);
        quarantine_hear_resumes(base->gateway->quarantine, json_get_int(reply, "resumes"));
    }
    if (reply && call->session)
        take_orders(session, reply);
    else if (reply && !take_hello(session, reply, &misread))
        error = misread;
    set_outage(session, error);
    if (error) {
        /* The site's admin may have joined it again. */
        clients_reload(base->gateway->clients);
        call_after(session, error_is_transient(error) ? RETRY_AWAY_MS : RETRY_REFUSED_MS);
    } else {
        call_after(session, gateway_commit(base->gateway) ? 0 : RETRY_REFUSED_MS);
    }
}

static gboolean call_next(void *data)
{
    struct session *session = data;
    struct gateway *gateway = session->gateway;
    struct journal_position position = journal_position(gateway->journal);

    session->timer = 0;
    if (gateway->stopping || gateway->offline || session->calling)
        return G_SOURCE_REMOVE;
    struct call *call = g_new0(struct call, 1);
    call->task = (struct task){run_call, finish_call, gateway};
    call->session = session->number;
    if (session->number && session->history_since) {
        call->history = history_new(gateway, session->history_since);
    } else if (session->number) {
        /* After an outage it asks for an answer at once, to learn that the centre is back. */
        call->path = "/v1/gateway/orders";
        call->body =
            json_pack("{s:I, s:I, s:i}", "session", (json_int_t)session->number, "after",
                      (json_int_t)position.after, "wait_s", session->outage ? 0 : HTTP_MAX_WAIT_S);
    } else {
        call->path = "/v1/gateway/hello";
        call->body =
            json_pack("{s:s, s:s, s:s, s:I, s:I}", "adapter", gateway->config->adapter->name,
                      "version", GRIDSPAN_VERSION, "journal", journal_id(gateway->journal), "epoch",
                      (json_int_t)position.epoch, "after", (json_int_t)position.after);
    }
    session->calling = true;
    work_add(gateway->work, LANE_CONTROL, &call->task);
    return G_SOURCE_REMOVE;
}

struct renewal {
    struct task task;
    bool renewed;
};

static bool run_renewal(struct task *base, GError **error)
{
    return clients_renew(base->gateway->clients, &((struct renewal *)base)->renewed, error);
}

/* Checking at a tenth of the certificate's age is soon enough, whatever its lifetime. */
static void finish_renewal(struct task *base, const GError *error)
{
    struct session *session = base->gateway->session;
    int64_t now = g_get_monotonic_time();

    if (error && !session->outage)
        log_warning(NULL, base->gateway->site, "could not renew the certificate: %s",
                    error->message);
    if (((struct renewal *)base)->renewed) {
        log_info(NULL, base->gateway->site, "renewed the certificate");
        session->renewed_at = now;
    }
    session->renewing = false;
    session->renew_at = now + MIN((now - session->renewed_at) / 10, 10 * G_TIME_SPAN_MINUTE);
}

void session_tick(struct session *session)
{
    if (session->renewing || (g_get_monotonic_time() < session->renew_at &&
                              !clients_have_news(session->gateway->clients)))
        return;
    struct renewal *renewal = g_new0(struct renewal, 1);
    renewal->task = (struct task){run_renewal, finish_renewal, session->gateway};
    session->renewing = true;
    work_add(session->gateway->work, LANE_CONTROL, &renewal->task);
}

struct session *session_new(struct gateway *gateway)
{
    struct session *session = g_new0(struct session, 1);

    session->gateway = gateway;
    session->renewed_at = g_get_monotonic_time();
    call_after(session, 0);
    return session;
}

void session_free(struct session *session)
{
    g_clear_handle_id(&session->timer, g_source_remove);
    g_free(session->outage);
    g_free(session);
}

int64_t session_number(const struct session *session)
{
    return session->number;
}

bool session_is_paused(const struct session *session)
{
    return session->paused;
}

const char *session_outage(const struct session *session)
{
    return session->outage;
}
