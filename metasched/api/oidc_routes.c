/* Signing in with an OpenID provider: a browser gets a session, and a command line a token. Each
 * handler runs twice, before and after its errand. The provider's own tokens are not kept. */
#include "common/log.h"
#include "metasched/api/browser.h"
#include "metasched/api/errands.h"
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"
#include "metasched/api/minting.h"
#include "metasched/api/providers.h"
#include "metasched/store/identities.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/providers.h"

enum { FLOW_LIFETIME_S = 900, CODE_MAX_BYTES = 8192, LOGIN_NAME_BYTES = 4 };

/* The provider's fields and those of `more`, which it takes, make the brief. */
static json_t *write_brief(const struct call *call, json_t *more, GError **error)
{
    g_autoptr(json_t) extra = more;
    g_autoptr(json_t) found = json_pack("[o]", provider_find(call->store, call->parameter, error));

    if (!found || !providers_locate(call, found, error))
        return NULL;
    json_object_update(json_array_get(found, 0), extra);
    return json_incref(json_array_get(found, 0));
}

static bool send_errand(struct call *call, errand_runner run, json_t *brief)
{
    if (brief)
        call->errand = errand_new(run, json_get_int(brief, "id"), brief);
    return brief != NULL;
}

static bool refuse(struct call *call, const char *cause, GError **error)
{
    gate_refuse(call, _("provider %s: %s"), call->parameter, cause);
    error_set(error, ERR_UNAUTHENTICATED, _("the sign-in was refused"));
    error_hint(error, _("Try again, or ask an operator to make your identity a user."));
    return false;
}

/* The causes can name the centre's neighbours and settings, so they are for the logs. */
static bool check_errand(struct call *call, GError **error)
{
    const GError *failure = call->errand->failure;

    if (!failure)
        return true;
    g_autofree char *cause = error_summary(failure);

    if (error_code(failure) == ERR_UNAUTHENTICATED)
        return refuse(call, cause, error);
    if (error_code(failure) == ERR_UNSUPPORTED) {
        g_propagate_error(error, g_error_copy(failure));
        return false;
    }
    log_warning(NULL, NULL, "provider %s: %s", call->parameter, cause);
    return fail(error, ERR_PROVIDER_FAILED, _("could not sign in with the provider \"%s\""),
                call->parameter);
}

/* Sets the caller, and describes the pass that they are due. */
static bool find_user(struct call *call, const json_t *claims, struct new_pass *pass,
                      GError **error)
{
    g_autoptr(GError) failure = NULL;
    const char *email = json_get_text(claims, "email");

    *pass = (struct new_pass){.user = &call->caller};
    if (identity_holder(call->store, ISSUER_PROVIDER, call->parameter, claims, &call->caller,
                        &pass->ancestry.identity, &failure)) {
        pass->scope = call->caller.is_operator ? SCOPE_ADMIN : SCOPE_SUBMIT;
        log_info(NULL, NULL, "%s signs in with the provider %s", call->caller.name,
                 call->parameter);
        return true;
    }
    if (error_code(failure) != ERR_UNAUTHENTICATED) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    g_autofree char *cause =
        g_strdup_printf(_("%s: subject \"%s\", verified email \"%s\""), failure->message,
                        json_get_text(claims, SUBJECT_CLAIM), email ? email : "");

    return refuse(call, cause, error);
}

static struct browser_flow flow_of(const json_t *brief)
{
    return (struct browser_flow){json_get_text(brief, "secret"),
                                 json_get_text(brief, "redirect_uri")};
}

static json_t *find_login_page(const json_t *brief, struct patience patience, GError **error)
{
    const struct browser_flow flow = flow_of(brief);
    owned(oidc) oidc = provider_open(brief, patience, error);
    g_autofree char *url = oidc ? oidc_authorization_url(oidc, &flow, error) : NULL;

    return json_string(url);
}

static bool lead_to_provider(struct call *call, GError **error)
{
    if (!call->errand) {
        auto_secret secret = secret_new();

        return send_errand(call, find_login_page,
                           write_brief(call, json_pack("{s:s}", "secret", secret.text), error));
    }
    if (!check_errand(call, error))
        return false;
    browser_set_cookie(call, COOKIE_SIGN_IN, flow_of(call->errand->brief).secret, FLOW_LIFETIME_S);
    browser_redirect(call, json_string_value(call->errand->result));
    return true;
}

static json_t *redeem_code(const json_t *brief, struct patience patience, GError **error)
{
    const struct browser_flow flow = flow_of(brief);
    owned(oidc) oidc = provider_open(brief, patience, error);

    return oidc ? oidc_redeem_code(oidc, &flow, json_get_text(brief, "code"), error) : NULL;
}

static bool take_code(struct call *call, GError **error)
{
    g_autofree char *secret = browser_cookie(call, COOKIE_SIGN_IN);

    if (!secret || !text_is_hex(secret, HASH_LENGTH))
        return refuse(call, _("the browser has begun no sign-in"), error);
    g_autoptr(json_t) brief = write_brief(
        call, json_pack("{s:s, s:s*}", "secret", secret, "code", query_text(call, "code")), error);

    if (!brief)
        return false;
    const struct browser_flow flow = flow_of(brief);
    g_autofree char *state = oidc_state(&flow);
    const char *complaint = query_text(call, "error");
    g_autofree char *cause =
        g_strdup_printf(_("no code came: %.100s"), complaint ? complaint : "-");

    if (g_strcmp0(query_text(call, "state"), state) != 0)
        return refuse(call, _("the browser has begun another sign-in"), error);
    browser_set_cookie(call, COOKIE_SIGN_IN, "", 0);
    return json_get_text(brief, "code") ? send_errand(call, redeem_code, g_steal_pointer(&brief))
                                        : refuse(call, cause, error);
}

static bool take_back_from_provider(struct call *call, GError **error)
{
    struct tunables settings;
    struct new_pass session;

    if (!call->errand)
        return take_code(call, error);
    if (!check_errand(call, error) || !live_settings_load(call->store, &settings, error) ||
        !find_user(call, call->errand->result, &session, error))
        return false;
    session.lifetime_s = settings.session_lifetime_s;
    if (!mint_session(call, session, error))
        return false;
    browser_redirect(call, "/#/");
    return true;
}

/* A person is looking, so a failure leads to the portal's page for it. */
static bool for_browser(struct call *call, handler step)
{
    g_autoptr(GError) failure = NULL;

    if (step(call, &failure))
        return true;
    g_autoptr(json_t) body = error_to_json(failure);
    g_autofree char *page = g_strconcat(
        "/#/sign-in-failed/", json_get_text(json_object_get(body, "error"), "code"), NULL);
    g_autofree char *cause = error_summary(failure);

    if (error_http_status(failure) >= 500 && error_code(failure) != ERR_PROVIDER_FAILED)
        log_warning(NULL, NULL, "a browser could not sign in: %s", cause);
    browser_redirect(call, page);
    return true;
}

bool begin_browser_sign_in(struct call *call, G_GNUC_UNUSED GError **error)
{
    return for_browser(call, lead_to_provider);
}

bool finish_browser_sign_in(struct call *call, G_GNUC_UNUSED GError **error)
{
    return for_browser(call, take_back_from_provider);
}

static json_t *ask_for_codes(const json_t *brief, struct patience patience, GError **error)
{
    owned(oidc) oidc = provider_open(brief, patience, error);

    return oidc ? oidc_begin_device(oidc, error) : NULL;
}

bool begin_device_sign_in(struct call *call, GError **error)
{
    if (!call->errand)
        return send_errand(call, ask_for_codes, write_brief(call, json_object(), error));
    return check_errand(call, error) && reply(call, json_incref(call->errand->result));
}

static json_t *ask_for_grant(const json_t *brief, struct patience patience, GError **error)
{
    owned(oidc) oidc = provider_open(brief, patience, error);

    return oidc ? oidc_poll_device(oidc, json_get_text(brief, "device_code"), error) : NULL;
}

/* Not a certificate, which would renew itself long after the provider has dropped its holder. */
static bool grant_token(struct call *call, const json_t *claims, GError **error)
{
    g_autofree char *suffix = text_random_hex(LOGIN_NAME_BYTES);
    g_autofree char *name = g_strconcat("login-", suffix, NULL);
    struct tunables settings;
    struct new_pass token;

    if (!live_settings_load(call->store, &settings, error) ||
        !find_user(call, claims, &token, error))
        return false;
    token.name = name;
    token.lifetime_s = settings.login_lifetime_s;
    return reply(
        call, json_pack("{s:s, s:o}", "state", "granted", "token", mint_token(call, token, error)));
}

bool finish_device_sign_in(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "device_code");
    reader_text(&in, "device_code", CODE_MAX_BYTES);
    if (!reader_end(&in, UNKNOWN_REFUSED))
        return false;
    if (!call->errand)
        return send_errand(call, ask_for_grant, write_brief(call, json_incref(call->json), error));
    const json_t *claims = json_object_get(call->errand->result, "claims");

    return check_errand(call, error) && (claims ? grant_token(call, claims, error)
                                                : reply(call, json_incref(call->errand->result)));
}
