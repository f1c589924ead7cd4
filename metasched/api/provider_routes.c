/* Managing OpenID providers. A client's secret goes in, and never comes out. */
#include "metasched/api/browser.h"
#include "metasched/api/errands.h"
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"
#include "metasched/api/providers.h"
#include "metasched/store/identities.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/providers.h"
#include "security/invitation.h"
#include "security/pem.h"

enum { TITLE_MAX_BYTES = 200, FIELD_MAX_BYTES = 1000, AUTHORITIES_MAX_BYTES = 64 * 1024 };

static const char *unless_empty(const json_t *fields, const char *name)
{
    const char *text = json_get_text(fields, name);

    return text && *text ? text : NULL;
}

struct oidc *provider_open(const json_t *fields, struct patience patience, GError **error)
{
    const struct provider provider = {
        json_get_text(fields, "issuer"), json_get_text(fields, "client_id"),
        unless_empty(fields, "client_secret"), unless_empty(fields, "scopes"),
        unless_empty(fields, "authorities")};

    return oidc_open(&provider, patience, error);
}

bool providers_locate(const struct call *call, json_t *providers, GError **error)
{
    struct tunables settings;
    json_t *provider;
    size_t index;

    if (!live_settings_load(call->store, &settings, error))
        return false;
    json_array_foreach (providers, index, provider) {
        g_autofree char *base = g_strconcat(portal_url(call->centre, &settings), "/v1/providers/",
                                            json_get_text(provider, "name"), NULL);

        json_object_update_new(provider, json_pack("{s:s+, s:s+}", "sign_in_url", base, "/sign-in",
                                                   "redirect_uri", base, "/callback"));
    }
    return true;
}

bool list_providers(struct call *call, GError **error)
{
    g_autoptr(json_t) providers = providers_list(call->store, error);

    return providers && providers_locate(call, providers, error) &&
           reply(call, json_pack("{s:O, s:o}", "providers", providers, "address",
                                 centre_address(call->centre)));
}

static bool reply_provider(struct call *call, const char *name, GError **error)
{
    g_autoptr(json_t) found = json_pack("[o]", provider_find(call->store, name, error));
    json_t *provider = json_array_get(found, 0);

    if (!provider || !providers_locate(call, found, error))
        return false;
    json_object_set_new(provider, "address", centre_address(call->centre));
    json_object_set_new(provider, "has_client_secret",
                        json_boolean(json_get_text(provider, "client_secret")));
    json_object_del(provider, "client_secret");
    json_object_del(provider, "id");
    return reply(call, json_incref(provider));
}

bool show_provider(struct call *call, GError **error)
{
    return reply_provider(call, call->parameter, error);
}

/* Ends the reading. */
static bool check_changeable(struct reader *in)
{
    const char *scopes = reader_text(in, "scopes", FIELD_MAX_BYTES);
    const char *authorities = reader_text(in, "authorities", AUTHORITIES_MAX_BYTES);
    g_autoptr(X509) first = authorities ? certificate_from_pem(authorities) : NULL;

    reader_text(in, "title", TITLE_MAX_BYTES);
    reader_text(in, "client_secret", FIELD_MAX_BYTES);
    if (g_strcmp0(reader_text(in, "client_id", FIELD_MAX_BYTES), "") == 0)
        reader_reject(in, "client_id", _("is empty"));
    if (scopes && *scopes && !g_regex_match_simple("(^| )openid( |$)", scopes, 0, 0))
        reader_reject(in, "scopes", _("must be separated by spaces, and include openid"));
    if (authorities && *authorities && (!first || strstr(authorities, "PRIVATE KEY")))
        reader_reject(in, "authorities", _("must be certificates in PEM, and no key"));
    return reader_end(in, UNKNOWN_REFUSED);
}

static bool check_new(const struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "name");
    reader_require(&in, "issuer");
    reader_require(&in, "client_id");
    const char *name = reader_text(&in, "name", SIZE_MAX);
    const char *issuer = reader_text(&in, "issuer", FIELD_MAX_BYTES);

    if (issuer && !g_regex_match_simple("^https://[^\\s?#@]+\\z", issuer, 0, 0))
        reader_reject(&in, "issuer", _("must be a URL like https://login.example.org/realm"));
    return check_changeable(&in) && text_check_name(name, error);
}

static json_t *try_provider(const json_t *fields, struct patience patience, GError **error)
{
    owned(oidc) oidc = provider_open(fields, patience, error);

    return oidc && oidc_check_keys(oidc, error) ? json_object() : NULL;
}

/* Whoever chooses a provider's server or client decides who its people are. */
bool add_provider(struct call *call, GError **error)
{
    if (!gate_check_lasting(call, error) || !check_new(call, error))
        return false;
    if (!call->errand) {
        call->errand = errand_new(try_provider, 0, json_incref(call->json));
        return true;
    }
    if (call->errand->failure) {
        g_propagate_error(error, g_steal_pointer(&call->errand->failure));
        error_recode(error, ERR_INVALID_INPUT);
        return false;
    }
    return provider_add(call->store, call->json, error) &&
           reply_provider(call, json_get_text(call->json, "name"), error);
}

bool change_provider(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    if (!gate_check_lasting(call, error))
        return false;
    if (reader_any(&in, "issuer"))
        reader_reject(&in, "issuer", _("cannot be changed; add another provider"));
    return check_changeable(&in) &&
           provider_change(call->store, call->parameter, call->json, error) &&
           show_provider(call, error);
}

bool remove_provider(struct call *call, GError **error)
{
    return issuer_remove(call->store, ISSUER_PROVIDER, call->parameter, error) && reply_done(call);
}
