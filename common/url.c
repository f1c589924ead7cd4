/* Taking URLs apart with the parser that will later fetch them, so that both see the same host. */
#include "common/url.h"

#include "common/text.h"

#include <curl/curl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

const char *const url_schemes[] = {"https", "http", "s3", "sftp", "ftp", "ftps", NULL};
static const int usual_ports[] = {443, 80, 0, 22, 21, 990};

static int usual_port(const char *scheme)
{
    size_t i = 0;

    while (!g_str_equal(url_schemes[i], scheme))
        i++;
    return usual_ports[i];
}

bool url_begins(const char *text)
{
    const char *scheme = g_uri_peek_scheme(text);

    return scheme && g_str_has_prefix(text + strlen(scheme), "://");
}

void url_free(struct url *url)
{
    g_free(url->scheme);
    g_free(url->host);
    g_free(url->user);
    g_free(url->password);
    g_free(url->path);
    g_free(url->query);
    g_free(url);
}

static char *get_part(CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *text = NULL;

    curl_url_get(parsed, part, &text, flags);
    char *copy = g_strdup(text);
    curl_free(text);
    return copy;
}

static bool check_text(const char *text, GError **error)
{
    if (strlen(text) > URL_MAX_BYTES)
        return fail(error, ERR_TOO_LARGE, _("a URL can have at most %d bytes"), URL_MAX_BYTES);
    if (!url_begins(text) || !g_utf8_validate(text, -1, NULL))
        return fail(error, ERR_INVALID_INPUT, _("expected a URL, such as https://HOST/PATH"));
    if (g_strv_contains(url_schemes, g_uri_peek_scheme(text)))
        return true;
    g_autofree char *known = g_strjoinv(", ", (char **)url_schemes);
    error_set(error, ERR_UNSUPPORTED, _("no site moves files by \"%.20s:\""),
              g_uri_peek_scheme(text));
    error_hint(error, _("The schemes are %s."), known);
    return false;
}

static bool is_host(const char *host)
{
    return g_regex_match_simple("^([a-z0-9_][a-z0-9_.-]{0,252}|\\[[0-9a-f:.]+\\])\\z", host, 0, 0);
}

/* libcurl would take a bucket such as "2024" for an address, and spell it 0.0.7.232. */
static char *get_host(CURLU *parsed, const char *text)
{
    g_auto(GStrv) bucket =
        g_regex_split_simple("(?i)^s3://([0-9][0-9a-fx.]*)(?=/|\\z)", text, 0, 0);

    return bucket[1] ? g_strdup(bucket[1]) : get_part(parsed, CURLUPART_HOST, 0);
}

struct url *url_parse(const char *text, GError **error)
{
    g_autoptr(CURLU) parsed = curl_url();
    owned(url) url = g_new0(struct url, 1);

    if (!check_text(text, error))
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(text, "!#$%&'()*+,/:;=?@[]{}", FALSE);
    const bool read = !curl_url_set(parsed, CURLUPART_URL, escaped, CURLU_NON_SUPPORT_SCHEME);
    g_autofree char *host = read ? get_host(parsed, text) : NULL;
    g_autofree char *port = get_part(parsed, CURLUPART_PORT, 0);

    url->host = g_ascii_strdown(host ? host : "", -1);
    if (!is_host(url->host) || strstr(text, "://")[strlen("://")] == '/') {
        error_set(error, ERR_INVALID_INPUT, _("the URL has no valid host and port"));
        error_hint(error, _("In a user's name or password, write @ / ? # as %%40 %%2F %%3F %%23."));
        return NULL;
    }
    url->scheme = g_strdup(g_uri_peek_scheme(text));
    url->port = port ? (int)g_ascii_strtoll(port, NULL, 10) : usual_port(url->scheme);
    url->user = get_part(parsed, CURLUPART_USER, CURLU_URLDECODE);
    url->password = get_part(parsed, CURLUPART_PASSWORD, CURLU_URLDECODE);
    url->path = get_part(parsed, CURLUPART_PATH, 0);
    url->query = get_part(parsed, CURLUPART_QUERY, 0);
    return g_steal_pointer(&url);
}

char *url_origin(const struct url *url)
{
    return url->port == usual_port(url->scheme)
               ? g_strdup_printf("%s://%s", url->scheme, url->host)
               : g_strdup_printf("%s://%s:%d", url->scheme, url->host, url->port);
}

char *url_public(const struct url *url)
{
    g_autofree char *origin = url_origin(url);

    return g_strconcat(origin, url->path, NULL);
}
