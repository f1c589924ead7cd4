/* A cookie named __Host- cannot be planted by a neighbouring host, or over plain HTTP. */
#include "metasched/api/browser.h"

#include "metasched/api/gate.h"

#include <microhttpd.h>

static const struct {
    const char *prefix;
    const char *same_site;
} cookies[] = {
    [COOKIE_SESSION] = {"__Host-gridspan=", "Strict"},
    [COOKIE_SIGN_IN] = {"__Host-gridspan-sign-in=", "Lax"}, /* must come back from the provider */
};

static const struct {
    const char *name;
    const char *value;
} guards[] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

char *browser_cookie(const struct call *call, enum cookie cookie)
{
    const char *header = request_header(call, "cookie");
    g_auto(GStrv) pairs = header ? g_strsplit(header, ";", -1) : NULL;

    for (char **pair = pairs; pair && *pair; pair++)
        if (g_str_has_prefix(*pair + strspn(*pair, " "), cookies[cookie].prefix))
            return g_strdup(strchr(*pair, '=') + 1);
    return NULL;
}

void browser_set_cookie(struct call *call, enum cookie cookie, const char *value,
                        int64_t lifetime_s)
{
    g_autofree char *header =
        g_strdup_printf("%s%s; Path=/; Max-Age=%ld; Secure; HttpOnly; SameSite=%s",
                        cookies[cookie].prefix, value, (long)lifetime_s, cookies[cookie].same_site);

    reply_header(call, "Set-Cookie", header);
}

/* "none" is an address that the person typed. */
bool browser_check_origin(struct call *call, GError **error)
{
    static const char *const own_sites[] = {"same-origin", "none", NULL};
    const char *site = request_header(call, "sec-fetch-site");
    const char *origin = request_header(call, "origin");
    g_autofree char *own =
        origin ? g_strconcat("https://", request_header(call, "host"), NULL) : NULL;

    if ((!site || g_strv_contains(own_sites, site)) && g_strcmp0(origin, own) == 0)
        return true;
    gate_refuse(call, _("a page of another origin made the request"));
    return fail(error, ERR_FORBIDDEN, _("another site's page may not make this request"));
}

bool browser_check_portal(struct call *call, GError **error)
{
    if (request_header(call, "gridspan-portal"))
        return true;
    gate_refuse(call, _("a browser's request lacks the portal's header"));
    return fail(error, ERR_FORBIDDEN, _("a browser's request needs the header Gridspan-Portal"));
}

void browser_redirect(struct call *call, const char *url)
{
    reply_done(call);
    call->reply_status = MHD_HTTP_SEE_OTHER;
    reply_header(call, "Location", url);
}

void browser_guard_reply(struct call *call)
{
    const guint own = call->reply_headers->len;

    for (size_t i = 0; i < G_N_ELEMENTS(guards); i++) {
        guint at = 0;

        while (at < own && g_ascii_strcasecmp(call->reply_headers->pdata[at], guards[i].name) != 0)
            at += 2;
        if (at == own)
            reply_header(call, guards[i].name, guards[i].value);
    }
}

const char *portal_url(const struct centre *centre, const struct tunables *settings)
{
    return settings->portal_url[0] ? settings->portal_url : centre->urls[0];
}
