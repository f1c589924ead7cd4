/* The route, the credential and the body's declared size are judged from the headers, and a large
 * body is read only after the store has admitted its sender. The connection is suspended while a
 * worker has the call, so only one thread touches it at a time. */
#include "metasched/api/exchange.h"

#include "common/units.h"
#include "metasched/api/audit.h"
#include "metasched/api/browser.h"
#include "metasched/api/gate.h"
#include "metasched/api/outsiders.h"
#include "metasched/api/routes.h"
#include "metasched/api/traffic.h"
#include "security/outside.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>

enum {
    /* Clients send up to this much unasked, and would miss a refusal that did not wait for it. */
    EAGER_BODY_BYTES = 1 << 20,
    STRANGERS_BODY_BYTES = 64 * 1024,
    FIRST_HEADERS_S = 10,
    NEXT_HEADERS_S = 120, /* only for a connection that is counted for a member */
    TRANSFER_S = 15,
    SLOWEST_BYTES_PER_S = 16 * 1024,
    STREAM_BLOCK_BYTES = 64 * 1024,
};

enum stage { STAGE_ADMITTING, STAGE_READING, STAGE_WORKING };

/* What outlasts a request: its connection's certificate is verified once. */
struct peer {
    int socket;
    char address[INET6_ADDRSTRLEN];
    char network[INET6_ADDRSTRLEN]; /* the same, but one host has all of an IPv6 /64 */
    struct certificate *certificate;
    struct chain *chain; /* if it has shown any but a good certificate of the federation */
    struct seat seat;
    struct front *front;
};

struct exchange {
    struct call *call;
    enum stage stage;
    int64_t declared_bytes;
    const struct service *service;
};

static void note_address(struct peer *peer, const void *address)
{
    const struct sockaddr_in *four = address;

    if (four->sin_family == AF_INET) {
        inet_ntop(AF_INET, &four->sin_addr, peer->address, sizeof peer->address);
    } else {
        struct in6_addr six = ((const struct sockaddr_in6 *)address)->sin6_addr;
        const bool is_four = IN6_IS_ADDR_V4MAPPED(&six);

        inet_ntop(is_four ? AF_INET : AF_INET6, six.s6_addr + (is_four ? 12 : 0), peer->address,
                  sizeof peer->address);
        memset(six.s6_addr + 8, 0, 8);
        if (!is_four)
            inet_ntop(AF_INET6, &six, peer->network, sizeof peer->network);
    }
    if (!peer->network[0])
        g_strlcpy(peer->network, peer->address, sizeof peer->network);
}

static gnutls_session_t session_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

void exchange_connection(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_ConnectionNotificationCode code)
{
    const struct service *service = context;
    struct peer *peer = *slot;

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = peer = g_new0(struct peer, 1);
        peer->socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        note_address(
            peer,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
        peer->front = front_new(service->facade, session_of(connection));
        deadline_set(service->deadlines, peer->socket, FIRST_HEADERS_S);
        throttle_begin_connection(dispatcher_throttle(service->dispatcher), &peer->seat,
                                  peer->socket, peer->network);
    } else if (peer) {
        deadline_clear(service->deadlines, peer->socket);
        throttle_end_connection(dispatcher_throttle(service->dispatcher), &peer->seat);
        certificate_free(peer->certificate);
        chain_free(peer->chain);
        front_free(peer->front);
        g_free(peer);
    }
}

static struct peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void allow_transfer(const struct service *service, struct MHD_Connection *connection,
                           int64_t bytes)
{
    deadline_set(service->deadlines, peer_of(connection)->socket,
                 TRANSFER_S + bytes / SLOWEST_BYTES_PER_S);
}

static struct chain *read_chain(const gnutls_datum_t *certificates, unsigned count)
{
    owned(chain) chain = chain_new();

    for (unsigned i = 0; i < count; i++)
        if (!chain_add(chain, certificates[i].data, certificates[i].size))
            return NULL;
    return g_steal_pointer(&chain);
}

/* TLS has proved that the client holds the certificate's key, and nothing else. */
static bool verify_peer(struct call *call, struct MHD_Connection *connection, GError **error)
{
    struct peer *peer = peer_of(connection);
    unsigned count = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session_of(connection), &count);

    if (!chain || count == 0) {
        error_set(error, ERR_UNAUTHENTICATED,
                  _("the request came without a certificate, a session or a token"));
        error_hint(error, _("Join with \"grid login INVITATION\"."));
        return false;
    }
    if (!peer->chain && (!peer->certificate || peer->certificate->expires_at <= time_now())) {
        certificate_free(peer->certificate);
        peer->certificate =
            authority_verify(call->centre->authority, chain->data, chain->size, error);
        peer->chain = peer->certificate ? NULL : read_chain(chain, count);
    }
    call->certificate = peer->certificate;
    call->chain = peer->chain;
    if (call->chain) {
        g_clear_error(error);
        return outsider_take(call, error);
    }
    if (!call->certificate)
        gate_refuse(call, "%s", (*error)->message);
    return call->certificate && gate_take_certificate(call);
}

static enum MHD_Result add_parameter(void *context, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                     const char *key, const char *value)
{
    struct call *call = context;
    g_autofree char *name = g_uri_unescape_string(key, NULL);
    g_autofree char *text = g_uri_unescape_string(value ? value : "", NULL);

    if (!name || !text || !g_utf8_validate(text, -1, NULL))
        error_set(&call->failure, ERR_INVALID_INPUT, _("the query is not escaped UTF-8"));
    else if (g_hash_table_contains(call->query, name))
        error_set(&call->failure, ERR_INVALID_INPUT, _("the query has \"%.100s\" twice"), name);
    else
        g_hash_table_insert(call->query, g_steal_pointer(&name), g_steal_pointer(&text));
    return call->failure ? MHD_NO : MHD_YES;
}

/* INT64_MAX if the headers do not tell. */
static int64_t declared_length(const struct call *call)
{
    const char *length = request_header(call, "Content-Length");
    int64_t bytes = 0;

    if (request_header(call, "Transfer-Encoding") ||
        (length && !parse_integer(length, 0, INT64_MAX, &bytes, NULL)))
        return INT64_MAX;
    return bytes;
}

static bool check_length(const struct route *route, int64_t bytes, GError **error)
{
    if ((size_t)bytes <= route_body_limit(route))
        return true;
    g_autofree char *limit = format_bytes((int64_t)route_body_limit(route));

    return fail(error, ERR_TOO_LARGE,
                bytes == INT64_MAX ? _("the request needs a Content-Length, of at most %s")
                                   : _("the request is larger than the limit of %s"),
                limit);
}

/* A secret is a stranger's until the store has known it once. Past its rate, a stranger learns
 * nothing else, and is only counted. */
static void limit_strangers(struct throttle *throttle, const struct peer *peer, struct call *call)
{
    GError *refusal = NULL;

    if (call->certificate || peer->seat.member ||
        throttle_stranger(throttle, peer->network, &refusal))
        return;
    g_clear_error(&call->failure);
    if (call->credential.kind != CREDENTIAL_NONE)
        gate_refuse(call, _("too many strangers' requests came from this address"));
    call->failure = refusal;
}

static void judge_headers(const struct service *service, struct exchange *exchange,
                          struct MHD_Connection *connection, const char *method, const char *path)
{
    struct call *call = exchange->call;
    struct peer *peer = peer_of(connection);
    struct throttle *throttle = dispatcher_throttle(service->dispatcher);

    call->address = peer->address;
    exchange->declared_bytes = declared_length(call);
    if (route_match(call, method, path, &call->failure) &&
        (call->route->roles & ROLE_NOBODY || gate_take_secret(call) ||
         verify_peer(call, connection, &call->failure)) &&
        check_length(call->route, exchange->declared_bytes, &call->failure) &&
        (call->credential.kind == CREDENTIAL_NONE ||
         throttle_begin(throttle, &peer->seat, call->credential.fingerprint,
                        exchange->declared_bytes, &call->failure)))
        MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, call);
    limit_strangers(throttle, peer, call);
}

static enum MHD_Result hand_over(const struct service *service, struct MHD_Connection *connection,
                                 struct exchange *exchange, enum task_kind kind)
{
    exchange->stage = kind == TASK_ADMIT ? STAGE_ADMITTING : STAGE_WORKING;
    exchange->call->arrived = g_get_monotonic_time();
    deadline_clear(service->deadlines, peer_of(connection)->socket);
    MHD_suspend_connection(connection);
    dispatcher_submit(service->dispatcher, exchange->call, &peer_of(connection)->seat, kind,
                      connection);
    return MHD_YES;
}

/* Only one piece of a long reply is held at a time, and a slow reader holds no worker. */
static ssize_t stream_reply(void *context, uint64_t position, char *block, size_t room)
{
    struct exchange *exchange = context;
    struct call *call = exchange->call;

    if (call->failure)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    gsize size;
    const char *piece = g_bytes_get_data(call->reply, &size);
    const size_t sent = position - (uint64_t)call->reply_offset;

    if (sent == size) {
        g_clear_pointer(&call->reply, g_bytes_unref);
        call->reply_offset = (int64_t)position;
        hand_over(exchange->service, call->connection, exchange, TASK_RUN);
        return 0;
    }
    if (sent == 0)
        allow_transfer(exchange->service, call->connection, (int64_t)size);
    memcpy(block, piece + sent, MIN(room, size - sent));
    return (ssize_t)MIN(room, size - sent);
}

static enum MHD_Result respond(const struct service *service, struct MHD_Connection *connection,
                               struct exchange *exchange)
{
    struct call *call = exchange->call;

    if (call->failure) {
        g_clear_pointer(&call->reply, g_bytes_unref);
        reply(call, error_to_json(call->failure));
    }
    struct seat *seat = &peer_of(connection)->seat;
    gsize size;
    const void *data = g_bytes_get_data(call->reply, &size);
    struct MHD_Response *response =
        call->reply_length > (int64_t)size && !call->failure
            ? MHD_create_response_from_callback((uint64_t)call->reply_length, STREAM_BLOCK_BYTES,
                                                stream_reply, exchange, NULL)
            : MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_PERSISTENT);

    MHD_add_response_header(response, "Content-Type", call->reply_type);
    MHD_add_response_header(response, STAMP_HEADER, service->centre->stamp);
    if (call->failure && error_code(call->failure) == ERR_UNAUTHENTICATED)
        reply_header(call, "WWW-Authenticate", "Bearer");
    if (front_is_public(peer_of(connection)->front))
        reply_header(call, "Strict-Transport-Security", "max-age=31536000");
    browser_guard_reply(call);
    for (guint i = 0; i < call->reply_headers->len; i += 2)
        MHD_add_response_header(response, call->reply_headers->pdata[i],
                                call->reply_headers->pdata[i + 1]);
    if (call->failure && error_code(call->failure) == ERR_RATE_LIMITED) {
        MHD_add_response_header(response, "Retry-After", "1");
        /* A connection that is not counted for its user does not stay. */
        if (!seat->holder)
            MHD_add_response_header(response, "Connection", "close");
    }
    throttle_add_reply(dispatcher_throttle(service->dispatcher), seat, (int64_t)size);
    allow_transfer(service, connection, (int64_t)size);
    const unsigned status = call->failure ? error_http_status(call->failure) : call->reply_status;

    audit_reply(call);
    traffic_note(service->centre->traffic, call->route, status, call->worked_us);
    const enum MHD_Result queued = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return queued;
}

void exchange_resume(void *connection)
{
    MHD_resume_connection(connection);
}

static enum MHD_Result begin_body(const struct service *service, struct MHD_Connection *connection,
                                  struct exchange *exchange)
{
    if (exchange->call->failure && exchange->declared_bytes > EAGER_BODY_BYTES)
        return respond(service, connection, exchange);
    exchange->stage = STAGE_READING;
    allow_transfer(service, connection, exchange->declared_bytes);
    return MHD_YES;
}

/* Anyone can make up a secret, so no large body is held for one that the store has yet to know. */
static bool needs_admission(const struct exchange *exchange)
{
    const bool is_unproven = exchange->call->credential.kind != CREDENTIAL_NONE &&
                             !peer_of(exchange->call->connection)->seat.member;

    return exchange->declared_bytes > (is_unproven ? STRANGERS_BODY_BYTES : EAGER_BODY_BYTES);
}

enum MHD_Result exchange_advance(void *context, struct MHD_Connection *connection, const char *path,
                                 const char *method, G_GNUC_UNUSED const char *version,
                                 const char *data, size_t *size, void **slot)
{
    const struct service *service = context;
    struct exchange *exchange = *slot;

    if (!exchange) {
        *slot = exchange = g_new0(struct exchange, 1);
        exchange->call = call_new(service->centre, connection);
        exchange->service = service;
        judge_headers(service, exchange, connection, method, path);
        if (!exchange->call->failure && needs_admission(exchange))
            return hand_over(service, connection, exchange, TASK_ADMIT);
    }
    if (exchange->stage == STAGE_ADMITTING)
        return begin_body(service, connection, exchange);
    if (*size > 0) {
        if (!exchange->call->failure)
            g_byte_array_append(exchange->call->body, (const guint8 *)data, (guint)*size);
        *size = 0;
        return MHD_YES;
    }
    if (exchange->stage == STAGE_READING && !exchange->call->failure) {
        if (route_needs_store(exchange->call->route))
            return hand_over(service, connection, exchange, TASK_RUN);
        route_run(exchange->call, &exchange->call->failure);
    }
    return respond(service, connection, exchange);
}

void exchange_end(void *context, struct MHD_Connection *connection, void **slot,
                  G_GNUC_UNUSED enum MHD_RequestTerminationCode code)
{
    const struct service *service = context;
    g_autofree struct exchange *exchange = g_steal_pointer(slot);
    struct peer *peer = peer_of(connection);

    if (exchange)
        call_free(exchange->call);
    throttle_end_request(dispatcher_throttle(service->dispatcher), &peer->seat);
    deadline_set(service->deadlines, peer->socket,
                 peer->seat.holder ? NEXT_HEADERS_S : FIRST_HEADERS_S);
}
