/* Joining and renewing. Key and certificate share one file, so that one rename replaces both. */
#include "security/membership.h"

#include "common/text.h"
#include "common/units.h"
#include "security/authority.h"
#include "security/invitation.h"
#include "security/pem.h"

#include <glib/gstdio.h>

enum { PEM_MAX_BYTES = 1 << 20, JOIN_PATIENCE_S = 3 };

void enrolment_free(struct enrolment *enrolment)
{
    if (!enrolment)
        return;
    g_free(enrolment->name);
    g_free(enrolment->settings);
    g_free(enrolment);
}

static char *sibling_path(const char *settings_path, const char *suffix)
{
    const size_t cut = g_str_has_suffix(settings_path, ".conf") ? strlen(".conf") : 0;

    return g_strdup_printf("%.*s%s", (int)(strlen(settings_path) - cut), settings_path, suffix);
}

static struct http *dial(const struct invitation *invitation, const struct detour *detour,
                         const char *authority)
{
    struct http *http = http_new((char *[]){invitation->url, NULL}, authority, NULL);

    http_set_detour(http, detour);
    http_set_patience(http, JOIN_PATIENCE_S, NULL);
    return http;
}

/* Returns only the certificate that was checked, whatever else the server sent with it. */
static char *fetch_authority(const struct invitation *invitation, const struct detour *detour,
                             GError **error)
{
    owned(http) http = dial(invitation, detour, NULL);
    g_autoptr(json_t) reply = http_json(http, "GET", "/v1/authority", NULL, REPEAT_SAFE, error);

    if (!reply && error_code(*error) == ERR_UNREACHABLE && !detour->via &&
        url_is_loopback(invitation->url))
        error_hint(error,
                   _("If the centre is on another machine, say how to reach it with --via."));
    if (!reply)
        return NULL;
    const char *pem = json_get_text(reply, "certificate");
    g_autoptr(X509) certificate = pem ? certificate_from_pem(pem) : NULL;
    g_autofree char *fingerprint = certificate ? certificate_fingerprint(certificate) : NULL;

    if (g_strcmp0(fingerprint, invitation->fingerprint) == 0)
        return certificate_to_pem(certificate);
    error_set(error, ERR_INVITATION_REFUSED,
              _("the server at %s is not the federation that made this invitation"),
              invitation->url);
    return NULL;
}

/* The key is on disk before the invitation is spent on it, and a second try finds it there. */
static EVP_PKEY *joining_key(const char *path, GError **error)
{
    g_autoptr(GString) kept = text_read_file(path, PEM_MAX_BYTES, NULL);
    g_autoptr(EVP_PKEY) key = kept ? key_from_pem(kept->str) : NULL;

    if (key)
        return g_steal_pointer(&key);
    key = key_generate();
    g_autofree char *pem = key_to_pem(key);

    return settings_write(path, pem, error) ? g_steal_pointer(&key) : NULL;
}

/* Asks `route` for a certificate for `key` and stores both at `path`. Returns the member's name. */
static char *obtain_credentials(struct http *http, const char *route, const char *secret,
                                EVP_PKEY *key, const char *path, GError **error)
{
    g_autofree char *request = signing_request_for(key);
    g_autoptr(json_t) body = json_pack("{s:s*, s:s}", "secret", secret, "csr", request);
    g_autoptr(json_t) reply = http_json(http, "POST", route, body, REPEAT_SAFE, error);

    if (!reply)
        return NULL;
    if (!json_get_text(reply, "certificate") || !json_get_text(reply, "name")) {
        error_set(error, ERR_INTERNAL, _("the centre sent no certificate"));
        return NULL;
    }
    g_autofree char *key_pem = key_to_pem(key);
    g_autofree char *both = g_strconcat(key_pem, json_get_text(reply, "certificate"), NULL);

    return settings_write(path, both, error) ? g_strdup(json_get_text(reply, "name")) : NULL;
}

static bool check_kind(const struct invitation *invitation, enum member_kind kind, GError **error)
{
    if (invitation->kind == kind)
        return true;
    error_set(error, ERR_INVITATION_REFUSED,
              kind == MEMBER_USER ? _("this invitation is for a site")
                                  : _("this invitation is for a user"));
    error_hint(error, _("Give it to \"%s\"."),
               kind == MEMBER_USER ? "grid-gateway join" : "grid login");
    return false;
}

static char *federation_section(const char *url, const struct detour *detour,
                                const char *authority_path, const char *credentials_path)
{
    g_autofree char *authority = g_path_get_basename(authority_path);
    g_autofree char *credentials = g_path_get_basename(credentials_path);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "[federation]\nurl = %s\nauthority = %s\ncredentials = %s\n", url,
                    authority, credentials);
    if (detour->via)
        g_string_append_printf(text, "via = %s\n", detour->via);
    if (detour->proxy)
        g_string_append_printf(text, "proxy = %s\n", detour->proxy);
    return g_string_free(text, FALSE);
}

static struct detour detour_to_keep(const struct detour *detour, enum member_kind kind,
                                    const struct http *http)
{
    const char *proxy = detour->proxy;

    if (!proxy && kind == MEMBER_SITE && http_used_proxy(http) &&
        detour_check_proxy(detour_environment_proxy(), NULL))
        proxy = detour_environment_proxy();
    return (struct detour){g_strdup(detour->via), g_strdup(proxy)};
}

struct enrolment *membership_join(const char *text, enum member_kind kind,
                                  const struct detour *detour, const char *settings_path,
                                  GError **error)
{
    owned(invitation) invitation = invitation_parse(text, error);

    if (!invitation || !check_kind(invitation, kind, error))
        return NULL;
    g_autofree char *key_path = sibling_path(settings_path, ".joining.pem");
    g_autofree char *credentials_path = sibling_path(settings_path, ".pem");
    g_autofree char *authority_path = sibling_path(settings_path, ".authority.pem");
    g_autofree char *authority = fetch_authority(invitation, detour, error);
    g_autoptr(EVP_PKEY) key = authority ? joining_key(key_path, error) : NULL;

    if (!key)
        return NULL;
    owned(http) http = dial(invitation, detour, authority);
    owned(enrolment) enrolment = g_new0(struct enrolment, 1);

    enrolment->name =
        obtain_credentials(http, "/v1/enrol", invitation->secret, key, credentials_path, error);
    if (!enrolment->name || !settings_write(authority_path, authority, error))
        return NULL;
    g_unlink(key_path);
    auto_detour kept = detour_to_keep(detour, kind, http);
    enrolment->settings =
        federation_section(invitation->url, &kept, authority_path, credentials_path);
    return g_steal_pointer(&enrolment);
}

static GString *read_named_file(const struct settings *settings, const char *name, GError **error)
{
    g_autofree char *path = settings_path(settings, name);
    GString *text = path ? text_read_file(path, PEM_MAX_BYTES, error) : NULL;

    if (!path)
        error_set(error, ERR_INVALID_SETTINGS, _("the setting is missing"));
    if (!text)
        settings_blame(settings, name, error);
    return text;
}

static GStrv read_urls(const struct settings *settings, GError **error)
{
    g_auto(GStrv) urls = settings_list(settings, "federation.url");
    bool valid = urls[0] || fail(error, ERR_INVALID_SETTINGS, _("the setting is missing"));

    for (char **url = urls; valid && *url; url++) {
        g_autoptr(GUri) uri = centre_url_parse(*url, error);

        valid = uri != NULL;
        if (g_str_has_suffix(*url, "/"))
            (*url)[strlen(*url) - 1] = '\0';
    }
    if (valid)
        return g_steal_pointer(&urls);
    settings_blame(settings, "federation.url", error);
    return NULL;
}

static bool read_detour(const struct settings *settings, struct detour *detour, GError **error)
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

struct http *membership_connect(const struct settings *settings, GError **error)
{
    g_auto(GStrv) urls = read_urls(settings, error);
    g_autoptr(GString) authority =
        urls ? read_named_file(settings, "federation.authority", error) : NULL;
    g_autoptr(GString) credentials =
        authority ? read_named_file(settings, "federation.credentials", error) : NULL;
    auto_detour detour = {0};

    if (!credentials || !read_detour(settings, &detour, error))
        return NULL;
    struct http *http = http_new(urls, authority->str, credentials->str);
    http_set_detour(http, &detour);
    return http;
}

static bool is_past_half_life(const X509 *certificate)
{
    const int64_t issued =
        certificate_time(X509_get0_notBefore(certificate)) + CERTIFICATE_BACKDATE_S * 1000;

    return time_now() >= (issued + certificate_time(X509_get0_notAfter(certificate))) / 2;
}

bool membership_renew(const struct settings *settings, bool *renewed, GError **error)
{
    g_autoptr(GString) credentials = read_named_file(settings, "federation.credentials", error);
    g_autoptr(X509) certificate = credentials ? certificate_from_pem(credentials->str) : NULL;

    *renewed = false;
    if (credentials && !certificate) {
        error_set(error, ERR_INVALID_SETTINGS, _("the file holds no certificate"));
        settings_blame(settings, "federation.credentials", error);
    }
    if (!certificate || !is_past_half_life(certificate))
        return certificate != NULL;

    owned(http) http = membership_connect(settings, error);
    g_autoptr(EVP_PKEY) key = key_generate();
    g_autofree char *path = settings_path(settings, "federation.credentials");
    g_autofree char *name =
        http ? obtain_credentials(http, "/v1/renew", NULL, key, path, error) : NULL;

    *renewed = name != NULL;
    return *renewed;
}
