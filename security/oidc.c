/* Nothing is cached. Sign-ins are rare, and so a key that the provider adds or withdraws counts
 * from the next one on. */
#include "security/oidc.h"

#include "common/text.h"
#include "common/units.h"
#include "security/base64url.h"
#include "security/id_token.h"

#include <openssl/sha.h>

enum { USUAL_INTERVAL_S = 5, LONGEST_INTERVAL_S = 60, LONGEST_DEVICE_WAIT_S = 3600 };

#define USUAL_SCOPES "openid email profile"

struct oidc {
    struct provider provider;
    struct web *web;
    json_t *metadata;
};

void oidc_free(struct oidc *oidc)
{
    web_free(oidc->web);
    json_decref(oidc->metadata);
    g_free(oidc);
}

struct oidc *oidc_open(const struct provider *provider, struct patience patience, GError **error)
{
    owned(oidc) oidc = g_new(struct oidc, 1);
    const char *issuer = provider->issuer;
    g_autofree char *url = g_strconcat(issuer, g_str_has_suffix(issuer, "/") ? "" : "/",
                                       ".well-known/openid-configuration", NULL);

    *oidc = (struct oidc){*provider, web_new(provider->authorities, patience)};
    oidc->metadata = web_send(oidc->web, &(struct web_request){url}, error);
    const char *claimed = json_get_text(oidc->metadata, "issuer");

    if (g_strcmp0(claimed, issuer) == 0)
        return g_steal_pointer(&oidc);
    if (claimed)
        error_set(error, ERR_PROVIDER_FAILED, _("the provider says that its issuer is \"%.300s\""),
                  claimed);
    else if (oidc->metadata)
        error_set(error, ERR_PROVIDER_FAILED, _("%.300s describes no OpenID provider"), url);
    return NULL;
}

static bool is_web_address(const char *url)
{
    return url && g_regex_match_simple("^https://[!-~]+\\z", url, G_REGEX_RAW, 0);
}

static const char *endpoint(const struct oidc *oidc, const char *name, GError **error)
{
    const char *url = json_get_text(oidc->metadata, name);

    if (is_web_address(url))
        return url;
    error_set(error, ERR_PROVIDER_FAILED, _("the provider has no %s with HTTPS"), name);
    return NULL;
}

static json_t *fetch_keys(struct oidc *oidc, GError **error)
{
    const char *url = endpoint(oidc, "jwks_uri", error);
    g_autoptr(json_t) set = url ? web_send(oidc->web, &(struct web_request){url}, error) : NULL;

    if (id_token_keys_usable(json_object_get(set, "keys")))
        return json_incref(json_object_get(set, "keys"));
    if (set)
        error_set(error, ERR_PROVIDER_FAILED,
                  _("the provider publishes no RSA key of 2048 bits, ECDSA key or Ed25519 key"));
    return NULL;
}

bool oidc_check_keys(struct oidc *oidc, GError **error)
{
    g_autoptr(json_t) keys = fetch_keys(oidc, error);

    return keys != NULL;
}

static bool takes_basic_authentication(const struct oidc *oidc)
{
    struct reader in = reader_begin(oidc->metadata, NULL);
    g_auto(GStrv) methods =
        reader_strings(&in, "token_endpoint_auth_methods_supported", SIZE_MAX, SIZE_MAX);

    return names_empty(methods) || names_have(methods, "client_secret_basic");
}

static char *basic_authentication(const struct provider *provider)
{
    g_autofree char *id = g_uri_escape_string(provider->client_id, NULL, FALSE);
    g_autofree char *secret = g_uri_escape_string(provider->client_secret, NULL, FALSE);
    g_autofree char *both = g_strconcat(id, ":", secret, NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)both, strlen(both));

    return g_strconcat("Basic ", encoded, NULL);
}

/* Takes `fields`. */
static json_t *post_as_client(struct oidc *oidc, const char *name, json_t *fields, GError **error)
{
    g_autoptr(json_t) form = fields;
    const struct provider *provider = &oidc->provider;
    const char *url = endpoint(oidc, name, error);
    g_autofree char *basic = provider->client_secret && takes_basic_authentication(oidc)
                                 ? basic_authentication(provider)
                                 : NULL;

    json_object_update_new(form,
                           json_pack("{s:s, s:s*}", "client_id", provider->client_id,
                                     "client_secret", basic ? NULL : provider->client_secret));
    return url ? web_send(oidc->web, &(struct web_request){url, form, basic}, error) : NULL;
}

static bool check_granted(const json_t *reply, GError **error)
{
    static const char *const refusals[] = {"access_denied", "expired_token", "invalid_grant", NULL};
    const char *code = json_get_text(reply, "error");

    if (!code)
        return reply != NULL;
    error_set(error, g_strv_contains(refusals, code) ? ERR_UNAUTHENTICATED : ERR_PROVIDER_FAILED,
              _("the provider answers %.100s"), code);
    if (json_get_text(reply, "error_description"))
        error_detail(error, "%.300s", json_get_text(reply, "error_description"));
    return false;
}

/* Many providers let people enter any address. */
static void drop_unverified_email(json_t *claims)
{
    if (!json_get_bool(claims, "email_verified") &&
        g_strcmp0(json_get_text(claims, "email_verified"), "true") != 0)
        json_object_del(claims, "email");
}

/* A provider may tell all but the subject only here. Without its answer fewer rules fit. */
static void add_user_info(struct oidc *oidc, const char *access_token, json_t *claims)
{
    const char *url = endpoint(oidc, "userinfo_endpoint", NULL);
    g_autofree char *bearer = g_strconcat("Bearer ", access_token, NULL);
    g_autoptr(json_t) more =
        url && access_token ? web_send(oidc->web, &(struct web_request){url, NULL, bearer}, NULL)
                            : NULL;

    if (!json_equal(json_object_get(more, "sub"), json_object_get(claims, "sub")))
        return;
    drop_unverified_email(more);
    json_object_update_missing(claims, more);
}

static json_t *read_grant(struct oidc *oidc, const json_t *grant, const char *nonce, GError **error)
{
    g_autoptr(json_t) keys = check_granted(grant, error) ? fetch_keys(oidc, error) : NULL;
    const char *token = json_get_text(grant, "id_token");
    const struct expectation expected = {keys, oidc->provider.issuer, oidc->provider.client_id,
                                         nonce, time_now() / 1000};

    if (keys && !token)
        error_set(error, ERR_PROVIDER_FAILED, _("the provider has sent no ID token"));
    json_t *claims = keys && token ? id_token_verify(token, &expected, error) : NULL;

    if (claims) {
        drop_unverified_email(claims);
        add_user_info(oidc, json_get_text(grant, "access_token"), claims);
    }
    return claims;
}

static char *digest(const char *text)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];

    return base64url_encode(SHA256((const unsigned char *)text, strlen(text), hash), sizeof hash);
}

/* The redirect URI is each provider's own, so what one has seen is of no use at another. */
static char *derive(const struct browser_flow *flow, const char *purpose)
{
    g_autofree char *text = g_strjoin(" ", purpose, flow->redirect_uri, flow->secret, NULL);

    return digest(text);
}

char *oidc_state(const struct browser_flow *flow)
{
    return derive(flow, "state");
}

static const char *scopes_of(const struct oidc *oidc)
{
    return oidc->provider.scopes ? oidc->provider.scopes : USUAL_SCOPES;
}

char *oidc_authorization_url(const struct oidc *oidc, const struct browser_flow *flow,
                             GError **error)
{
    const char *url = endpoint(oidc, "authorization_endpoint", error);
    g_autofree char *state = oidc_state(flow);
    g_autofree char *nonce = derive(flow, "nonce");
    g_autofree char *verifier = derive(flow, "verifier");
    g_autofree char *challenge = digest(verifier);
    g_autoptr(json_t) fields =
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s}", "response_type", "code", "client_id",
                  oidc->provider.client_id, "redirect_uri", flow->redirect_uri, "scope",
                  scopes_of(oidc), "state", state, "nonce", nonce, "code_challenge", challenge,
                  "code_challenge_method", "S256");
    g_autofree char *query = web_encode(fields);

    return url ? g_strconcat(url, strchr(url, '?') ? "&" : "?", query, NULL) : NULL;
}

json_t *oidc_redeem_code(struct oidc *oidc, const struct browser_flow *flow, const char *code,
                         GError **error)
{
    g_autofree char *nonce = derive(flow, "nonce");
    g_autofree char *verifier = derive(flow, "verifier");
    g_autoptr(json_t) grant = post_as_client(
        oidc, "token_endpoint",
        json_pack("{s:s, s:s, s:s, s:s}", "grant_type", "authorization_code", "code", code,
                  "redirect_uri", flow->redirect_uri, "code_verifier", verifier),
        error);

    return read_grant(oidc, grant, nonce, error);
}

static json_int_t read_seconds(const json_t *reply, const char *field, int usual, int most)
{
    const int64_t seconds = json_get_int(reply, field);

    return seconds > 0 ? MIN(seconds, most) : usual;
}

json_t *oidc_begin_device(struct oidc *oidc, GError **error)
{
    /* The last is Google's name for the second. */
    static const char *const pages[] = {"verification_uri_complete", "verification_uri",
                                        "verification_url"};
    const char *url = NULL;

    if (!endpoint(oidc, "device_authorization_endpoint", NULL)) {
        error_set(error, ERR_UNSUPPORTED, _("the provider cannot sign in a command line"));
        error_hint(error, _("Ask an operator for an invitation."));
        return NULL;
    }
    g_autoptr(json_t) reply = post_as_client(oidc, "device_authorization_endpoint",
                                             json_pack("{s:s}", "scope", scopes_of(oidc)), error);

    if (!check_granted(reply, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(pages) && !is_web_address(url); i++)
        url = json_get_text(reply, pages[i]);
    json_t *begun = json_pack(
        "{s:s, s:s, s:s, s:I, s:I}", "device_code", json_get_text(reply, "device_code"),
        "user_code", json_get_text(reply, "user_code"), "url", is_web_address(url) ? url : NULL,
        "lifetime_s",
        read_seconds(reply, "expires_in", LONGEST_DEVICE_WAIT_S, LONGEST_DEVICE_WAIT_S),
        "interval_s", read_seconds(reply, "interval", USUAL_INTERVAL_S, LONGEST_INTERVAL_S));

    if (!begun)
        error_set(error, ERR_PROVIDER_FAILED, _("the provider has sent no code and page for it"));
    return begun;
}

json_t *oidc_poll_device(struct oidc *oidc, const char *device_code, GError **error)
{
    g_autoptr(json_t) grant = post_as_client(
        oidc, "token_endpoint",
        json_pack("{s:s, s:s}", "grant_type", "urn:ietf:params:oauth:grant-type:device_code",
                  "device_code", device_code),
        error);
    const char *code = json_get_text(grant, "error");

    if (g_strcmp0(code, "authorization_pending") == 0)
        return json_pack("{s:s}", "state", "pending");
    if (g_strcmp0(code, "slow_down") == 0)
        return json_pack("{s:s}", "state", "slow_down");
    return json_pack("{s:o}", "claims", read_grant(oidc, grant, NULL, error));
}
