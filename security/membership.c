/* Signing in, and keeping up with the centre: its URLs, its authority, and a certificate in date.
 */
#include "security/membership.h"

#include "common/units.h"
#include "security/grid_certificate.h"
#include "security/invitation.h"
#include "security/papers.h"

GStrv membership_configured_urls(const struct settings *settings, GError **error)
{
    g_auto(GStrv) urls = settings_list(settings, "federation.url");

    if (!urls[0])
        error_set(error, ERR_INVALID_SETTINGS, _("the setting is missing"));
    else if (centre_urls_check(urls, error))
        return g_steal_pointer(&urls);
    settings_blame(settings, "federation.url", error);
    return NULL;
}

/* NULL unless they are good. */
static GStrv urls_in(const json_t *object)
{
    struct reader in = reader_begin(object, NULL);
    g_auto(GStrv) urls = reader_strings(&in, "urls", CENTRE_MAX_URLS, SIZE_MAX);

    return centre_urls_check(urls, NULL) ? g_steal_pointer(&urls) : NULL;
}

GStrv membership_choose_urls(char *const *present, const json_t *centre)
{
    g_auto(GStrv) announced = urls_in(centre);

    for (char *const *url = present; *url; url++)
        if (names_have(announced, *url))
            return g_steal_pointer(&announced);
    return g_strdupv((char **)present);
}

/* The authority's file, and the URLs that are in use. */
struct bearings {
    struct paper authority;
    GStrv configured;
    GStrv urls;
};

static void bearings_clear(struct bearings *bearings)
{
    paper_clear(&bearings->authority);
    g_strfreev(bearings->configured);
    g_strfreev(bearings->urls);
}

#define auto_bearings __attribute__((cleanup(bearings_clear))) struct bearings

static bool read_bearings(const struct settings *settings, struct bearings *bearings,
                          GError **error)
{
    bearings->configured = membership_configured_urls(settings, error);
    if (!bearings->configured ||
        !paper_read(settings, "federation.authority", &bearings->authority, error))
        return false;
    g_autoptr(json_t) configured = json_from_strings(bearings->configured);

    if (json_equal(configured, json_object_get(bearings->authority.note, "configured")))
        bearings->urls = urls_in(bearings->authority.note);
    else
        json_object_clear(bearings->authority.note);
    if (!bearings->urls)
        bearings->urls = g_strdupv(bearings->configured);
    return true;
}

bool membership_detour(const struct settings *settings, struct detour *detour, GError **error)
{
    *detour = (struct detour){g_strdup(settings_text(settings, "federation.via")),
                              g_strdup(settings_text(settings, "federation.proxy"))};
    if (!detour_check_via(detour->via, error))
        settings_blame(settings, "federation.via", error);
    else if (!detour_check_proxy(detour->proxy, error))
        settings_blame(settings, "federation.proxy", error);
    else
        return true;
    return false;
}

/* With `credentials` in PEM, or else with `token`. */
static struct http *connect_with(const struct settings *settings, const struct bearings *bearings,
                                 const char *credentials, const char *token, GError **error)
{
    auto_detour detour = {0};

    if (!membership_detour(settings, &detour, error))
        return NULL;
    struct http *http =
        http_new(bearings->urls, bearings->authority.pem, token ? NULL : credentials);

    if (token)
        http_set_token(http, token);
    http_set_detour(http, &detour);
    http_prefer(http, json_get_text(bearings->authority.note, "preferred"));
    return http;
}

static const char *token_in(const struct paper *credentials)
{
    return json_get_text(credentials->note, "token");
}

static const char *outside_path_in(const struct paper *credentials)
{
    return json_get_text(credentials->note, "certificate");
}

struct http *membership_connect(const struct settings *settings, GError **error)
{
    auto_bearings bearings = {0};
    auto_paper credentials = {0};

    if (!read_bearings(settings, &bearings, error) ||
        !paper_read(settings, "federation.credentials", &credentials, error))
        return NULL;
    if (!outside_path_in(&credentials))
        return connect_with(settings, &bearings, credentials.pem, token_in(&credentials), error);
    g_autofree char *outside = grid_certificate_load(outside_path_in(&credentials),
                                                     json_get_text(credentials.note, "key"), error);

    return outside ? connect_with(settings, &bearings, outside, NULL, error) : NULL;
}

int64_t membership_outside_version(const struct settings *settings)
{
    auto_paper credentials = {0};

    return paper_read(settings, "federation.credentials", &credentials, NULL) &&
                   outside_path_in(&credentials)
               ? grid_certificate_written_at(outside_path_in(&credentials))
               : 0;
}

/* Its URLs or its authority may have been replaced since it was made, but hardly both. */
static bool is_from_here(const struct invitation *token, const struct bearings *bearings)
{
    for (char **url = token->urls; *url; url++)
        if (names_have(bearings->urls, *url) || names_have(bearings->configured, *url))
            return true;
    for (const char *pem = bearings->authority.pem; (pem = strstr(pem, "-----BEGIN")); pem++) {
        g_autoptr(X509) authority = certificate_from_pem(pem);
        g_autofree char *fingerprint = authority ? certificate_fingerprint(authority) : NULL;

        if (g_strcmp0(fingerprint, token->fingerprint) == 0)
            return true;
    }
    return false;
}

struct http *membership_connect_as(const struct settings *settings, const struct invitation *token,
                                   GError **error)
{
    auto_bearings bearings = {0};

    if (!read_bearings(settings, &bearings, error))
        return NULL;
    if (is_from_here(token, &bearings))
        return connect_with(settings, &bearings, NULL, token->word, error);
    error_set(error, ERR_UNAUTHENTICATED, _("the token is for %s, and the settings are for %s"),
              token->urls[0], bearings.urls[0]);
    return NULL;
}

void membership_prefer(const struct settings *settings, const char *url)
{
    g_autofree char *path = settings_path(settings, "federation.authority");
    auto_bearings bearings = {0};

    if (!read_bearings(settings, &bearings, NULL))
        return;
    json_object_update_new(bearings.authority.note,
                           json_pack("{s:s, s:o}", "preferred", url, "configured",
                                     json_from_strings(bearings.configured)));
    paper_write(path, bearings.authority.note, bearings.authority.pem, NULL);
}

static bool replace_credentials(const struct settings *settings, struct http *http, GError **error)
{
    g_autoptr(EVP_PKEY) key = key_generate();
    g_autofree char *path = settings_path(settings, "federation.credentials");
    g_autofree char *name = paper_obtain(http, "/v1/renew", json_object(), key, path, error);

    return name != NULL;
}

/* Leaves `certificate` NULL for a token or an outside certificate, which are never renewed. */
static bool read_certificate(const struct settings *settings, X509 **certificate, GError **error)
{
    auto_paper credentials = {0};

    if (!paper_read(settings, "federation.credentials", &credentials, error))
        return false;
    if (token_in(&credentials) || outside_path_in(&credentials) ||
        (*certificate = certificate_from_pem(credentials.pem)))
        return true;
    error_set(error, ERR_INVALID_SETTINGS, _("the file holds no certificate"));
    settings_blame(settings, "federation.credentials", error);
    return false;
}

bool membership_renew(const struct settings *settings, bool *renewed, GError **error)
{
    g_autoptr(X509) certificate = NULL;

    *renewed = false;
    if (!read_certificate(settings, &certificate, error))
        return false;
    if (!certificate)
        return true;
    const int64_t expires_at = certificate_time(X509_get0_notAfter(certificate));

    if (time_now() < (certificate_issued_at(certificate) + expires_at) / 2)
        return true;
    owned(http) http = membership_connect(settings, error);

    *renewed = http && replace_credentials(settings, http, error);
    return *renewed;
}

static bool is_issued_by(const X509 *certificate, const char *authority_pem)
{
    g_autoptr(X509) authority = authority_pem ? certificate_from_pem(authority_pem) : NULL;

    return authority &&
           X509_NAME_cmp(X509_get_issuer_name(certificate), X509_get_subject_name(authority)) == 0;
}

bool membership_follow(const struct settings *settings, const char *stamp, bool *changed,
                       GError **error)
{
    g_autofree char *path = settings_path(settings, "federation.authority");
    auto_bearings bearings = {0};

    *changed = false;
    if (!stamp)
        return true;
    if (!read_bearings(settings, &bearings, error))
        return false;
    if (g_strcmp0(stamp, json_get_text(bearings.authority.note, "stamp")) == 0)
        return true;
    g_autoptr(X509) certificate = NULL;
    owned(http) http = read_certificate(settings, &certificate, error)
                           ? membership_connect(settings, error)
                           : NULL;
    g_autoptr(json_t) centre =
        http ? http_json(http, "GET", "/v1/authority", NULL, REPEAT_SAFE, error) : NULL;

    /* The stamp is written last, so that what fails is tried again. */
    if (!centre ||
        (certificate && !is_issued_by(certificate, json_get_text(centre, "certificate")) &&
         !replace_credentials(settings, http, error)))
        return false;
    g_auto(GStrv) urls = membership_choose_urls(bearings.urls, centre);

    *changed = paper_write_trust(path, centre, bearings.configured, urls, error);
    return *changed;
}
