/* Checking and describing detours to the centre. */
#include "common/detour.h"

#define HOST "([a-z0-9._-]+|\\[[0-9a-f:.]+\\])"
#define PORT ":[1-9][0-9]{0,4}"

void detour_clear(struct detour *detour)
{
    g_free(detour->via);
    g_free(detour->proxy);
}

/* NULL unless the text has the form. A proxy without a scheme speaks HTTP. */
static GUri *parse(const char *form, const char *text)
{
    g_autofree char *url = g_strconcat(strstr(text, "://") ? "" : "http://", text, NULL);

    return g_regex_match_simple(form, text, G_REGEX_CASELESS | G_REGEX_RAW, 0)
               ? g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL)
               : NULL;
}

static GUri *parse_proxy(const char *proxy)
{
    return parse("^((https?|socks5h?)://)?([!-~]+@)?" HOST "(" PORT ")?/?\\z", proxy);
}

bool detour_check_via(const char *via, GError **error)
{
    g_autoptr(GUri) uri = via ? parse("^" HOST PORT "\\z", via) : NULL;

    if (!via || uri)
        return true;
    error_set(error, ERR_INVALID_INPUT, _("\"%.200s\" is not a host and a port"), via);
    error_hint(error, _("Write it like localhost:18443."));
    return false;
}

/* The text is not quoted, since it may hold a password. */
bool detour_check_proxy(const char *proxy, GError **error)
{
    g_autoptr(GUri) uri = proxy ? parse_proxy(proxy) : NULL;

    if (!proxy || uri)
        return true;
    error_set(error, ERR_INVALID_INPUT, _("this is not a proxy's URL"));
    error_hint(error, _("Write it like http://[USER:PASSWORD@]proxy.example.org:3128, with %%XX "
                        "for signs in the password. https, socks5 and socks5h work too."));
    return false;
}

bool detour_check_options(const struct detour *detour, GError **error)
{
    if (!detour_check_via(detour->via, error))
        g_prefix_error(error, "--via: ");
    else if (!detour_check_proxy(detour->proxy, error))
        g_prefix_error(error, "--proxy: ");
    else
        return true;
    error_recode(error, ERR_USAGE);
    return false;
}

/* In libcurl's order. */
const char *detour_environment_proxy(void)
{
    static const char *const names[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *proxy = g_getenv(names[i]);
        if (proxy && *proxy)
            return proxy;
    }
    return NULL;
}

char *detour_describe(const struct detour *detour, const char *url)
{
    GString *text = g_string_new(url);
    g_autoptr(GUri) uri = detour->proxy ? parse_proxy(detour->proxy) : NULL;
    g_autofree char *proxy = uri ? g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO) : NULL;

    if (detour->via)
        g_string_append_printf(text, _(" via %s"), detour->via);
    if (proxy)
        g_string_append_printf(text, _(" through the proxy %s"), proxy);
    return g_string_free(text, FALSE);
}
