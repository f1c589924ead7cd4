/* Listening, and the life of the HTTPS server. Its own certificate is made at each start and is
 * never written down. */
#include "metasched/api/server.h"

#include "common/http.h"
#include "common/log.h"
#include "common/tree.h"
#include "metasched/api/exchange.h"
#include "metasched/api/refusals.h"
#include "security/invitation.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>

enum { TICK_MS = 200, TLS_THREADS = 2, MAX_CONNECTIONS = 20000, SPARE_DESCRIPTORS = 100 };

#define TLS_PRIORITIES "SECURE128:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

static int listen_at(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (fd >= 0 &&
        (bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0))
        fd_close(&fd);
    return fd;
}

/* A NULL host means every address. IPv6 comes last for that, and takes IPv4 as well. */
static int open_listener(const char *host, int port, GError **error)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | (host ? 0 : AI_ADDRCONFIG),
                                   .ai_socktype = SOCK_STREAM};
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *addresses;
    const int failure = getaddrinfo(host, service, &hints, &addresses);

    if (failure) {
        error_set(error, ERR_INVALID_INPUT, _("cannot listen on \"%s\": %s"), host ? host : "*",
                  gai_strerror(failure));
        return -1;
    }
    const int fd = listen_at(!host && addresses->ai_next ? addresses->ai_next : addresses);

    if (fd < 0)
        error_set_errno(error, _("cannot listen on port %d of \"%s\""), port, host ? host : "*");
    freeaddrinfo(addresses);
    return fd;
}

int server_listen(const char *url, const char *listen, GError **error)
{
    g_autoptr(GUri) uri = centre_url_parse(url, error);

    if (!uri)
        return -1;
    if (!listen)
        return open_listener(url_is_loopback(url) ? g_uri_get_host(uri) : NULL,
                             g_uri_get_port(uri) < 0 ? 443 : g_uri_get_port(uri), error);
    g_autofree char *as_url = g_strconcat("https://", listen, NULL);
    g_autoptr(GUri) given = centre_url_parse(as_url, NULL);

    if (given && g_uri_get_port(given) > 0)
        return open_listener(g_uri_get_host(given), g_uri_get_port(given), error);
    error_set(error, ERR_INVALID_INPUT, _("cannot listen on \"%s\""), listen);
    error_hint(error, _("Write HOST:PORT, such as 0.0.0.0:8443 or [::]:8443."));
    return -1;
}

static unsigned connection_limit(void)
{
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)CLAMP(files.rlim_max, 2 * SPARE_DESCRIPTORS, MAX_CONNECTIONS) -
           SPARE_DESCRIPTORS;
}

/* Paths and queries are unescaped after they are split, so that %2F and %00 are seen. */
static size_t keep_escapes(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct MHD_Connection *link,
                           char *text)
{
    return strlen(text);
}

static struct MHD_Daemon *start_daemon(struct service *service, int listener, unsigned connections)
{
    return MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TLS | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
        exchange_advance, service, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_THREAD_POOL_SIZE,
        (unsigned)TLS_THREADS, MHD_OPTION_CONNECTION_LIMIT, connections,
        MHD_OPTION_HTTPS_CERT_CALLBACK, front_present, MHD_OPTION_HTTPS_MEM_TRUST,
        authority_certificate(service->centre->authority), MHD_OPTION_HTTPS_PRIORITIES,
        TLS_PRIORITIES, MHD_OPTION_NOTIFY_CONNECTION, exchange_connection, service,
        MHD_OPTION_NOTIFY_COMPLETED, exchange_end, service, MHD_OPTION_UNESCAPE_CALLBACK,
        keep_escapes, NULL, MHD_OPTION_END);
}

bool server_run(const char *database, const struct centre *centre, struct public_files files,
                int listener, int stop, int changed, GError **error)
{
    owned(facade) facade = facade_new(centre, files, error);
    g_autofree char *urls = g_strjoinv(", ", centre->urls);
    struct pollfd ends[] = {{stop, POLLIN}, {changed, POLLIN}};

    if (!facade)
        return false;
    refusals_start(centre->refusals, database);
    const unsigned connections = connection_limit();
    struct service service = {centre, dispatcher_start(database, connections, exchange_resume),
                              deadlines_new(), facade};
    struct MHD_Daemon *daemon = start_daemon(&service, listener, connections);

    if (daemon)
        log_info(NULL, NULL, "the API serves %s", urls);
    else
        error_set(error, ERR_INTERNAL, _("could not start the HTTPS server"));
    while (daemon && poll(ends, G_N_ELEMENTS(ends), TICK_MS) <= 0) {
        dispatcher_tick(service.dispatcher);
        deadlines_enforce(service.deadlines);
        facade_refresh(facade);
    }
    if (daemon)
        MHD_quiesce_daemon(daemon); /* or it would shut the listener */
    dispatcher_stop(service.dispatcher);
    MHD_stop_daemon(daemon);
    refusals_stop(centre->refusals);
    dispatcher_free(service.dispatcher);
    deadlines_free(service.deadlines);
    return daemon != NULL;
}
