/* The check of each connection's address. */
#include "common/url_guard.h"

#include <ifaddrs.h>
#include <netdb.h>

static bool spell(const struct sockaddr *address, char text[static NI_MAXHOST])
{
    return address && (address->sa_family == AF_INET || address->sa_family == AF_INET6) &&
           getnameinfo(address,
                       address->sa_family == AF_INET ? sizeof(struct sockaddr_in)
                                                     : sizeof(struct sockaddr_in6),
                       text, NI_MAXHOST, NULL, 0, NI_NUMERICHOST) == 0;
}

/* A service on this machine's public address may trust connections that come from the machine. */
static bool may_be_own(const char *address)
{
    const char *plain = address + (g_str_has_prefix(address, "::ffff:") ? strlen("::ffff:") : 0);
    struct ifaddrs *all;
    char text[NI_MAXHOST];
    bool own = false;

    if (getifaddrs(&all) != 0)
        return true;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        own |= spell(one->ifa_addr, text) && g_str_equal(text, plain);
    freeifaddrs(all);
    return own;
}

static curl_socket_t open_socket(void *data, G_GNUC_UNUSED curlsocktype purpose,
                                 struct curl_sockaddr *to)
{
    struct guard *guard = data;
    char address[NI_MAXHOST];

    if (!spell(&to->addr, address) ||
        !url_rules_allow_address(guard->rules, address, may_be_own(address))) {
        guard->barred_any = true;
        return CURL_SOCKET_BAD;
    }
    guard->allowed_any = true;
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

void guard_install(struct guard *guard, CURL *easy, const struct url_rules *rules)
{
    *guard = (struct guard){rules};
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, guard);

    /* Behind a proxy from the environment, only the proxy's address would be judged. */
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
}
