/* Judging schemes, hosts and addresses. An IPv4 address is held as IPv6 maps it, so that neither
 * spelling escapes a rule that was written in the other. */
#include "common/url_rules.h"

#include "common/text.h"

#include <arpa/inet.h>

enum { ADDRESS_BITS = 128, IPV4_AT = 12, ITEM_MAX_BYTES = 300 };

struct network {
    struct in6_addr address;
    unsigned bits;
};

/* Only these hold public addresses, less those below. */
static const char *const unicast[] = {"0.0.0.0/0", "2000::/3", NULL};

/* From IANA's registries of special-purpose addresses. Teredo and 6to4 wrap any IPv4 address. */
static const char *const special[] = {"0.0.0.0/8",
                                      "10.0.0.0/8",
                                      "100.64.0.0/10",
                                      "127.0.0.0/8",
                                      "169.254.0.0/16",
                                      "172.16.0.0/12",
                                      "192.0.0.0/24",
                                      "192.0.2.0/24",
                                      "192.168.0.0/16",
                                      "198.18.0.0/15",
                                      "198.51.100.0/24",
                                      "203.0.113.0/24",
                                      "224.0.0.0/3",
                                      "2001::/23",
                                      "2001:db8::/32",
                                      "2002::/16",
                                      NULL};

/* NAT64 reaches the IPv4 address at the end. */
static const char *const translated[] = {"64:ff9b::/96", NULL};

void url_rules_copy(struct url_rules *to, const struct url_rules *from)
{
    *to = (struct url_rules){g_strdupv(from->schemes), g_strdupv(from->hosts),
                             g_strdupv(from->denied_hosts), g_strdupv(from->networks),
                             g_strdupv(from->denied_networks)};
}

void url_rules_clear(struct url_rules *rules)
{
    g_strfreev(rules->schemes);
    g_strfreev(rules->hosts);
    g_strfreev(rules->denied_hosts);
    g_strfreev(rules->networks);
    g_strfreev(rules->denied_networks);
    *rules = (struct url_rules){0};
}

static void map_to_ipv6(struct in6_addr *address)
{
    memset(address->s6_addr, 0, IPV4_AT);
    address->s6_addr[IPV4_AT - 2] = address->s6_addr[IPV4_AT - 1] = 0xff;
}

static bool parse_address(const char *text, struct in6_addr *address)
{
    map_to_ipv6(address);
    return inet_pton(AF_INET, text, address->s6_addr + IPV4_AT) == 1 ||
           inet_pton(AF_INET6, text, address) == 1;
}

static bool parse_network(const char *text, struct network *network)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    const unsigned skipped = strchr(text, ':') ? 0 : IPV4_AT * 8;
    guint64 bits = ADDRESS_BITS - skipped;

    if (!parts[0] || !parse_address(parts[0], &network->address) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, bits, &bits, NULL)))
        return false;
    network->bits = skipped + (unsigned)bits;
    return true;
}

static bool contains(const struct network *network, const struct in6_addr *address)
{
    for (unsigned bit = 0; bit < network->bits; bit++)
        if ((network->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

static bool is_among(const struct in6_addr *address, const char *const *networks)
{
    struct network network;

    for (; networks && *networks; networks++)
        if (parse_network(*networks, &network) && contains(&network, address))
            return true;
    return false;
}

bool url_rules_allow_address(const struct url_rules *rules, const char *address, bool own)
{
    struct in6_addr parsed;

    if (!parse_address(address, &parsed))
        return false;
    if (is_among(&parsed, translated))
        map_to_ipv6(&parsed);
    return !is_among(&parsed, (const char *const *)rules->denied_networks) &&
           (is_among(&parsed, (const char *const *)rules->networks) ||
            (!own && is_among(&parsed, unicast) && !is_among(&parsed, special)));
}

/* A name is the same with a dot at its end. */
static bool is_named(const struct url *url, char *const *patterns)
{
    g_autofree char *host =
        g_strndup(url->host, strlen(url->host) - g_str_has_suffix(url->host, "."));
    g_autofree char *with_port = g_strdup_printf("%s:%d", host, url->port);

    for (; patterns && *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, host) || g_pattern_match_simple(*patterns, with_port))
            return true;
    return false;
}

/* What other names stand for is known only where they are looked up. */
static bool is_barred_address(const struct url_rules *rules, const char *host)
{
    g_autofree char *bare = *host == '[' ? g_strndup(host + 1, strlen(host) - 2) : g_strdup(host);
    struct in6_addr address;

    return parse_address(bare, &address) && !url_rules_allow_address(rules, bare, false);
}

char *url_rules_refusal(const struct url_rules *rules, const char *text)
{
    owned(url) url = url_parse(text, NULL);

    if (!url)
        return g_strdup(_("it allows no such URL"));
    if (!names_have(rules->schemes, url->scheme))
        return g_strdup_printf(_("it allows no %s:// URLs"), url->scheme);
    if (is_named(url, rules->denied_hosts) ||
        (!names_empty(rules->hosts) && !is_named(url, rules->hosts)))
        return g_strdup_printf(_("it allows no URLs of %s:%d"), url->host, url->port);
    if (is_barred_address(rules, url->host))
        return g_strdup_printf(_("it allows no connections to %s"), url->host);
    return NULL;
}

static bool check_item(enum url_list kind, const char *item, GError **error)
{
    static const char host[] =
        "^((\\*\\.)?[a-z0-9_-]+(\\.[a-z0-9_-]+)*|\\*|\\[[0-9a-f:]+\\])(:[1-9][0-9]{0,4})?$";
    struct network network;

    if (kind == URL_NETWORKS)
        return parse_network(item, &network) ||
               fail(error, ERR_INVALID_INPUT,
                    _("\"%.100s\" is not an address or a network, such as 10.1.0.0/16"), item);
    if (kind == URL_HOSTS)
        return (strlen(item) <= ITEM_MAX_BYTES && g_regex_match_simple(host, item, 0, 0)) ||
               fail(error, ERR_INVALID_INPUT,
                    _("\"%.100s\" is not a host, such as data.example.org:8443 or *.example.org"),
                    item);
    g_autofree char *known = g_strjoinv(", ", (char **)url_schemes);
    return g_strv_contains(url_schemes, item) ||
           fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not among %s"), item, known);
}

bool url_rules_parse(enum url_list kind, const char *text, GStrv *list, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    const bool none = kind == URL_SCHEMES && g_str_equal(lower, "none");
    g_auto(GStrv) items = g_strsplit_set(none ? "" : lower, ";, \t", -1);
    g_autoptr(GStrvBuilder) checked = g_strv_builder_new();

    for (char **item = items; *item; item++) {
        if (**item && !check_item(kind, *item, error))
            return false;
        if (**item)
            g_strv_builder_add(checked, *item);
    }
    g_strfreev(*list);
    *list = g_strv_builder_end(checked);
    return none || (**list && g_strv_length(*list) <= URL_RULES_MAX_ITEMS) ||
           fail(error, ERR_INVALID_INPUT, _("it must have from 1 to %d items"),
                URL_RULES_MAX_ITEMS);
}

json_t *url_rules_to_json(const struct url_rules *rules)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "schemes", json_from_strings(rules->schemes),
                     "hosts", json_from_strings(rules->hosts), "denied_hosts",
                     json_from_strings(rules->denied_hosts), "networks",
                     json_from_strings(rules->networks), "denied_networks",
                     json_from_strings(rules->denied_networks));
}

bool url_rules_from_json(const json_t *json, struct url_rules *rules, GError **error)
{
    *rules = (struct url_rules){0};
    if (!json)
        return true;
    struct reader in = reader_begin(json, error);

    rules->schemes = reader_strings(&in, "schemes", URL_RULES_MAX_ITEMS, ITEM_MAX_BYTES);
    rules->hosts = reader_strings(&in, "hosts", URL_RULES_MAX_ITEMS, ITEM_MAX_BYTES);
    rules->denied_hosts = reader_strings(&in, "denied_hosts", URL_RULES_MAX_ITEMS, ITEM_MAX_BYTES);
    rules->networks = reader_strings(&in, "networks", URL_RULES_MAX_ITEMS, ITEM_MAX_BYTES);
    rules->denied_networks =
        reader_strings(&in, "denied_networks", URL_RULES_MAX_ITEMS, ITEM_MAX_BYTES);
    return reader_end(&in, UNKNOWN_IGNORED);
}
