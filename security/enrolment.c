/* Joining, for the first time or again. */
#include "common/text.h"
#include "security/grid_certificate.h"
#include "security/invitation.h"
#include "security/membership.h"
#include "security/papers.h"

#include <glib/gstdio.h>

enum { KEY_MAX_BYTES = 1 << 16, JOIN_PATIENCE_S = 3 };

struct joining {
    const struct invitation *invitation;
    const struct detour *detour;
    const char *credentials_path;
    const char *authority_path;
    char *const *configured; /* the URLs in the settings */
    const char *name;        /* whose invitation it must be; or NULL */
    const char *trusted;     /* PEM that must have one of the centre's authorities; or NULL */
};

void enrolment_free(struct enrolment *enrolment)
{
    if (!enrolment)
        return;
    g_free(enrolment->name);
    g_free(enrolment->settings);
    g_free(enrolment);
}

static char *sibling_path(const char *path, const char *ending, const char *suffix)
{
    const size_t cut = g_str_has_suffix(path, ending) ? strlen(ending) : 0;

    return g_strdup_printf("%.*s%s", (int)(strlen(path) - cut), path, suffix);
}

static struct http *dial(const struct joining *joining, const char *authority)
{
    struct http *http = http_new(joining->invitation->urls, authority, NULL);

    http_set_detour(http, joining->detour);
    http_set_patience(http, JOIN_PATIENCE_S, NULL);
    return http;
}

/* Returns only the certificate that was checked, whatever else the server sent with it. */
static char *find_pinned(const json_t *certificates, const char *pinned)
{
    for (size_t i = 0; i < json_array_size(certificates); i++) {
        const char *pem = json_string_value(json_array_get(certificates, i));
        g_autoptr(X509) certificate = pem ? certificate_from_pem(pem) : NULL;
        g_autofree char *fingerprint = certificate ? certificate_fingerprint(certificate) : NULL;

        if (g_strcmp0(fingerprint, pinned) == 0)
            return certificate_to_pem(certificate);
    }
    return NULL;
}

static char *fetch_authority(const struct joining *joining, GError **error)
{
    owned(http) http = dial(joining, NULL);
    g_autoptr(json_t) reply = http_json(http, "GET", "/v1/authority", NULL, REPEAT_SAFE, error);
    char *authority =
        find_pinned(json_object_get(reply, "trusted"), joining->invitation->fingerprint);

    if (!reply && error_code(*error) == ERR_UNREACHABLE && !joining->detour->via &&
        url_is_loopback(http_url(http)))
        error_hint(error,
                   _("If the centre is on another machine, say how to reach it with --via."));
    if (reply && !authority)
        error_set(error, ERR_INVITATION_REFUSED,
                  _("the server at %s is not the federation that made this invitation"),
                  http_url(http));
    return authority;
}

/* Endorsements lead from every earlier authority to the centre's certificate. */
static bool check_same_federation(const struct joining *joining, GError **error)
{
    owned(http) http = dial(joining, joining->trusted);
    g_autoptr(json_t) reply = http_json(http, "GET", "/v1/authority", NULL, REPEAT_SAFE, error);

    if (reply || error_code(*error) != ERR_UNAUTHENTICATED)
        return reply != NULL;
    g_clear_error(error);
    return fail(error, ERR_INVITATION_REFUSED, _("the invitation is from another federation"));
}

/* The key is on disk before the invitation is spent on it, and a second try finds it there. */
static EVP_PKEY *joining_key(const char *path, GError **error)
{
    g_autoptr(GString) kept = text_read_file(path, KEY_MAX_BYTES, NULL);
    g_autoptr(EVP_PKEY) key = kept ? key_from_pem(kept->str) : NULL;

    if (key)
        return g_steal_pointer(&key);
    key = key_generate();
    g_autofree char *pem = key_to_pem(key);

    return settings_write(path, pem, error) ? g_steal_pointer(&key) : NULL;
}

/* Returns the member's name. */
static char *redeem(const struct joining *joining, bool *used_proxy, GError **error)
{
    g_autofree char *key_path = sibling_path(joining->credentials_path, ".pem", ".joining.pem");
    g_autofree char *authority = fetch_authority(joining, error);

    if (!authority || (joining->trusted && !check_same_federation(joining, error)))
        return NULL;
    owned(http) http = dial(joining, authority);
    g_autoptr(json_t) centre = http_json(http, "GET", "/v1/authority", NULL, REPEAT_SAFE, error);
    g_autoptr(EVP_PKEY) key = centre ? joining_key(key_path, error) : NULL;

    if (!key)
        return NULL;
    *used_proxy = http_used_proxy(http);
    g_auto(GStrv) urls = membership_choose_urls(joining->invitation->urls, centre);
    g_autofree char *name = paper_obtain(
        http, "/v1/enrol",
        json_pack("{s:s, s:s*}", "secret", joining->invitation->secret, "name", joining->name), key,
        joining->credentials_path, error);

    if (!name ||
        !paper_write_trust(joining->authority_path, centre, joining->configured, urls, error))
        return NULL;
    g_unlink(key_path);
    return g_steal_pointer(&name);
}

static bool check_kind(const struct invitation *invitation, enum member_kind kind, GError **error)
{
    if (invitation->kind == (enum word_kind)kind)
        return true;
    if (invitation->kind == WORD_TOKEN || invitation->kind == WORD_ADDRESS)
        return fail(error, ERR_INVITATION_REFUSED, _("this is not an invitation"));
    error_set(error, ERR_INVITATION_REFUSED,
              kind == MEMBER_USER ? _("this invitation is for a site")
                                  : _("this invitation is for a user"));
    error_hint(error, _("Give it to \"%s\"."),
               kind == MEMBER_USER ? "grid-gateway join" : "grid login");
    return false;
}

static char *federation_section(const struct joining *joining, const char *proxy)
{
    g_autofree char *urls = g_strjoinv(", ", joining->invitation->urls);
    g_autofree char *authority = g_path_get_basename(joining->authority_path);
    g_autofree char *credentials = g_path_get_basename(joining->credentials_path);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "[federation]\nurl = %s\nauthority = %s\ncredentials = %s\n", urls,
                    authority, credentials);
    if (joining->detour->via)
        g_string_append_printf(text, "via = %s\n", joining->detour->via);
    if (proxy)
        g_string_append_printf(text, "proxy = %s\n", proxy);
    return g_string_free(text, FALSE);
}

struct enrolment *membership_join(const char *text, enum member_kind kind,
                                  const struct detour *detour, const char *settings_path,
                                  GError **error)
{
    owned(invitation) invitation = invitation_parse(text, error);

    if (!invitation || !check_kind(invitation, kind, error))
        return NULL;
    g_autofree char *credentials_path = sibling_path(settings_path, ".conf", ".pem");
    g_autofree char *authority_path = sibling_path(settings_path, ".conf", ".authority.pem");
    const struct joining joining = {invitation, detour, credentials_path, authority_path,
                                    invitation->urls};
    owned(enrolment) enrolment = g_new0(struct enrolment, 1);
    const char *proxy = detour->proxy;
    bool used_proxy = false;

    enrolment->name = redeem(&joining, &used_proxy, error);
    if (!enrolment->name)
        return NULL;
    if (!proxy && kind == MEMBER_SITE && used_proxy &&
        detour_check_proxy(detour_environment_proxy(), NULL))
        proxy = detour_environment_proxy();
    enrolment->settings = federation_section(&joining, proxy);
    return g_steal_pointer(&enrolment);
}

struct http *membership_approach(const struct invitation *word, const struct detour *detour,
                                 GError **error)
{
    const struct joining joining = {word, detour};
    g_autofree char *authority = fetch_authority(&joining, error);

    return authority ? dial(&joining, authority) : NULL;
}

/* `http` shows the credential that `note` describes. */
static struct enrolment *settle(struct http *http, const struct invitation *word,
                                const json_t *note, const struct detour *detour,
                                const char *settings_path, GError **error)
{
    g_autoptr(json_t) caller = http_json(http, "GET", "/v1/whoami", NULL, REPEAT_SAFE, error);
    g_autoptr(json_t) centre =
        caller ? http_json(http, "GET", "/v1/authority", NULL, REPEAT_SAFE, error) : NULL;
    g_autofree char *credentials_path = sibling_path(settings_path, ".conf", ".pem");
    g_autofree char *authority_path = sibling_path(settings_path, ".conf", ".authority.pem");
    g_auto(GStrv) urls = centre ? membership_choose_urls(word->urls, centre) : NULL;

    if (!urls || !paper_write_trust(authority_path, centre, word->urls, urls, error) ||
        !paper_write(credentials_path, note, "", error))
        return NULL;
    struct enrolment *enrolment = g_new(struct enrolment, 1);

    *enrolment = (struct enrolment){
        g_strdup(json_get_text(caller, "name")),
        federation_section(&(struct joining){word, detour, credentials_path, authority_path},
                           detour->proxy)};
    return enrolment;
}

struct enrolment *membership_adopt(const struct invitation *token, const struct detour *detour,
                                   const char *settings_path, GError **error)
{
    owned(http) http = membership_approach(token, detour, error);
    g_autoptr(json_t) note = json_pack("{s:s}", "token", token->word);

    if (!http)
        return NULL;
    http_set_token(http, token->word);
    return settle(http, token, note, detour, settings_path, error);
}

struct enrolment *membership_present(const struct invitation *address, const char *certificate,
                                     const char *key, const struct detour *detour,
                                     const char *settings_path, GError **error)
{
    g_autoptr(json_t) note = json_pack("{s:s, s:s*}", "certificate", certificate, "key", key);

    if (!note || (key && !json_get_text(note, "key"))) {
        error_set(error, ERR_INVALID_INPUT, _("the path of a certificate or a key must be UTF-8"));
        return NULL;
    }
    const struct joining joining = {address, detour};
    g_autofree char *credentials = grid_certificate_load(certificate, key, error);
    g_autofree char *authority = credentials ? fetch_authority(&joining, error) : NULL;
    owned(http) http = authority ? http_new(address->urls, authority, credentials) : NULL;

    if (!http)
        return NULL;
    http_set_detour(http, detour);
    return settle(http, address, note, detour, settings_path, error);
}

char *membership_rejoin(const char *text, enum member_kind kind, const struct settings *settings,
                        GError **error)
{
    owned(invitation) invitation = invitation_parse(text, error);
    g_auto(GStrv) configured = invitation && check_kind(invitation, kind, error)
                                   ? membership_configured_urls(settings, error)
                                   : NULL;
    g_autofree char *credentials_path = settings_path(settings, "federation.credentials");
    g_autofree char *authority_path = settings_path(settings, "federation.authority");
    auto_paper credentials = {0};
    auto_paper authority = {0};
    auto_detour detour = {0};
    bool used_proxy;

    if (!configured || !membership_detour(settings, &detour, error))
        return NULL;
    if (!credentials_path || !authority_path) {
        error_set(error, ERR_INVALID_SETTINGS, _("the settings name no credentials or authority"));
        return NULL;
    }
    /* Losing these files is one reason to join again. */
    paper_read(settings, "federation.authority", &authority, NULL);
    g_autoptr(X509) earlier = paper_read(settings, "federation.credentials", &credentials, NULL)
                                  ? certificate_from_pem(credentials.pem)
                                  : NULL;
    const struct member holder = earlier ? certificate_subject(earlier) : (struct member){0};
    g_autoptr(X509) trusted = authority.pem ? certificate_from_pem(authority.pem) : NULL;
    const struct joining joining = {invitation,
                                    &detour,
                                    credentials_path,
                                    authority_path,
                                    configured,
                                    earlier ? holder.name : NULL,
                                    trusted ? authority.pem : NULL};

    return redeem(&joining, &used_proxy, error);
}
