/* Nothing is remembered here: each request finds its credential in the store anew. */
#include "metasched/api/gate.h"

#include "metasched/api/browser.h"
#include "metasched/api/minting.h"
#include "metasched/api/outsiders.h"
#include "metasched/api/routes.h"
#include "metasched/store/credentials.h"

#define BEARER "Bearer "

void gate_refuse(struct call *call, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_free(call->refusal);
    call->refusal = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static bool take(struct call *call, enum credential_kind kind, const char *secret)
{
    g_autofree char *hash = secret_hash(secret);

    call->credential.kind = kind;
    g_strlcpy(call->credential.fingerprint, hash, sizeof call->credential.fingerprint);
    return true;
}

/* Any other scheme of authorization is a token that nobody has. */
bool gate_take_secret(struct call *call)
{
    const char *header = request_header(call, "authorization");

    if (header) {
        const bool is_bearer = g_ascii_strncasecmp(header, BEARER, strlen(BEARER)) == 0;
        g_autofree char *token = g_strdup(is_bearer ? header + strlen(BEARER) : "");

        return take(call, CREDENTIAL_TOKEN, g_strstrip(token));
    }
    g_autofree char *cookie = browser_cookie(call, COOKIE_SESSION);

    return cookie && take(call, CREDENTIAL_SESSION, cookie);
}

bool gate_take_certificate(struct call *call)
{
    call->credential.kind = CREDENTIAL_CERTIFICATE;
    g_strlcpy(call->credential.fingerprint, call->certificate->fingerprint,
              sizeof call->credential.fingerprint);
    return true;
}

/* Whoever holds its key may know that it is revoked. */
static bool identify_certificate(struct call *call, GError **error)
{
    const struct certificate *certificate = call->certificate;
    const struct presented presented = {certificate->fingerprint, certificate->subject,
                                        certificate->issued_at, certificate->expires_at};

    call->credential.scope = SCOPE_ADMIN;
    call->credential.expires_at = certificate->expires_at;
    if (certificate_holder(call->store, certificate->fingerprint, &call->caller, error))
        return true;
    if (error_code(*error) != ERR_UNAUTHENTICATED)
        return false;
    g_clear_error(error);
    if (certificate_recover(call->store, &presented, error) &&
        certificate_holder(call->store, certificate->fingerprint, &call->caller, error))
        return true;
    if (error_code(*error) == ERR_UNAUTHENTICATED)
        gate_refuse(call, _("the certificate of %s has been revoked"), certificate->subject.name);
    return false;
}

bool gate_check_pass(struct call *call, enum pass_kind kind, const struct pass *pass,
                     GError **error)
{
    static const struct {
        const char *message, *hint, *unknown;
    } words[] = {
        [PASS_LINK] = {N_("the sign-in link is wrong, used or expired"),
                       N_("\"grid portal\" prints a new one."),
                       N_("the sign-in link is unknown, or has been used")},
        [PASS_SESSION] = {N_("the session has ended"), N_("Sign in again."),
                          N_("the session is unknown, or has been ended")},
        [PASS_TOKEN] = {N_("the token is wrong, expired or revoked"),
                        N_("Make a new one with \"grid token add\", or run \"grid login\" again."),
                        N_("the token is unknown, or has been ended")},
    };
    g_autofree char *cause = NULL;

    if (pass->standing == PASS_GOOD && pass->has_certificate &&
        !outsider_review(call, pass, &cause, error))
        return false;
    if (pass->standing == PASS_GOOD && !cause)
        return true;
    if (cause)
        gate_refuse(call, _("it came of an outside certificate of %s: %s"), pass->user.name, cause);
    else if (pass->standing == PASS_EXPIRED)
        gate_refuse(call,
                    kind == PASS_LINK      ? _("the sign-in link of %s has expired")
                    : kind == PASS_SESSION ? _("the session of %s has expired")
                                           : _("the token of %s has expired"),
                    pass->user.name);
    else
        gate_refuse(call, "%s", _(words[kind].unknown));
    error_set(error, ERR_UNAUTHENTICATED, "%s", _(words[kind].message));
    error_hint(error, "%s", _(words[kind].hint));
    return false;
}

static bool identify_pass(struct call *call, GError **error)
{
    struct credential *credential = &call->credential;
    const enum pass_kind kind = credential->kind == CREDENTIAL_TOKEN ? PASS_TOKEN : PASS_SESSION;
    struct pass pass;

    if (!pass_find(call->store, kind, credential->fingerprint, &pass, error) ||
        !gate_check_pass(call, kind, &pass, error))
        return false;
    call->caller = pass.user;
    credential->scope = pass.scope;
    credential->expires_at = pass.expires_at;
    credential->heritage = (struct ancestry){.pass = pass.id, .ends_by = pass.expires_at};
    return true;
}

static const struct {
    const char *name;
    handler identify;
} kinds[] = {
    [CREDENTIAL_CERTIFICATE] = {"certificate", identify_certificate},
    [CREDENTIAL_OUTSIDE] = {"outside_certificate", outsider_identify},
    [CREDENTIAL_SESSION] = {N_("session"), identify_pass},
    [CREDENTIAL_TOKEN] = {N_("token"), identify_pass},
};

const char *credential_name(const struct credential *credential)
{
    return kinds[credential->kind].name;
}

/* It takes both the role and the scope to act as an operator. */
bool gate_identify(struct call *call, GError **error)
{
    struct credential *credential = &call->credential;

    if (!kinds[credential->kind].identify)
        return fail(error, ERR_UNAUTHENTICATED, _("you are not signed in"));
    if (!kinds[credential->kind].identify(call, error))
        return false;
    if (!call->caller.is_operator && credential->scope == SCOPE_ADMIN)
        credential->scope = SCOPE_SUBMIT;
    call->caller.is_operator &= scope_is_for_operators(credential->scope);
    return true;
}

/* A browser adds cookies and certificates by itself, whichever page has made the request. */
static bool check_origin(struct call *call, GError **error)
{
    return call->credential.kind == CREDENTIAL_TOKEN || browser_check_origin(call, error);
}

static bool check_intent(struct call *call, GError **error)
{
    return call->credential.kind != CREDENTIAL_SESSION || g_str_equal(call->route->method, "GET") ||
           browser_check_portal(call, error);
}

static void explain_scope(const struct call *call, GError **error)
{
    error_detail(error, _("This sign-in of \"%s\" has the scope %s."), call->caller.name,
                 scope_names[call->credential.scope]);
}

static bool check_role(struct call *call, GError **error)
{
    const unsigned roles = call->route->roles;

    if (roles & role_of(&call->caller))
        return true;
    error_set(error, ERR_FORBIDDEN,
              roles == ROLE_OPERATOR ? _("only operators may do this")
              : roles == ROLE_SITE   ? _("only sites may do this")
                                     : _("only users may do this"));
    gate_refuse(call, "%s", (*error)->message);
    if (call->credential.kind == CREDENTIAL_TOKEN || call->credential.scope == SCOPE_READ)
        explain_scope(call, error);
    else
        error_detail(error, _("\"%s\" has the role %s."), call->caller.name,
                     role_name(role_of(&call->caller)));
    return false;
}

static bool check_scope(struct call *call, GError **error)
{
    static const char *const monitored[] = {"/v1/metrics", "/v1/whoami", NULL};
    const enum scope scope = call->credential.scope;

    if (scope == SCOPE_MONITOR ? g_strv_contains(monitored, call->route->path)
                               : scope != SCOPE_READ || !route_changes(call->route))
        return true;
    error_set(error, ERR_FORBIDDEN,
              call->chain           ? _("a limited proxy may only read")
              : scope == SCOPE_READ ? _("the token may only read")
                                    : _("the token may only read the metrics"));
    gate_refuse(call, "%s", (*error)->message);
    explain_scope(call, error);
    return false;
}

/* In this order, and the first that fails refuses. */
static const handler checks[] = {check_origin, check_intent, gate_identify, check_role,
                                 check_scope};

bool gate_admit(struct call *call, GError **error)
{
    if (call->route->roles & ROLE_NOBODY)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (!checks[i](call, error))
            return false;
    return true;
}

bool gate_check_lasting(const struct call *call, GError **error)
{
    if (call->credential.kind == CREDENTIAL_CERTIFICATE)
        return true;
    error_set(error, ERR_FORBIDDEN, _("this takes an operator's certificate from the federation"));
    error_detail(error, _("It could let someone in as an operator after this sign-in has ended."));
    error_hint(error, _("Use \"grid admin\" where you have joined with an invitation."));
    return false;
}
