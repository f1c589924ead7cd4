/* Each request is verified anew, so an expiry, a newer list or a removed rule holds at once, also
 * on an open connection. Whatever is wrong, the caller learns only what their own files show. */
#include "metasched/api/outsiders.h"

#include "common/units.h"
#include "metasched/api/gate.h"
#include "metasched/store/identities.h"
#include "metasched/store/outside.h"
#include "security/outside.h"

struct trust_copy {
    GMutex lock;
    char *stamp;
    struct outside_trust *trust;
};

struct trust_copy *trust_copy_new(void)
{
    struct trust_copy *copy = g_new0(struct trust_copy, 1);

    g_mutex_init(&copy->lock);
    return copy;
}

void trust_copy_free(struct trust_copy *copy)
{
    g_clear_pointer(&copy->trust, outside_trust_unref);
    g_free(copy->stamp);
    g_mutex_clear(&copy->lock);
    g_free(copy);
}

/* The rows are read after the stamp, so they are never older than it. */
static struct outside_trust *trust_now(struct trust_copy *copy, struct store *store, GError **error)
{
    g_autofree char *stamp = outside_stamp(store, error);
    HOLD_LOCK(&copy->lock);

    if (!stamp)
        return NULL;
    if (g_strcmp0(stamp, copy->stamp) != 0) {
        g_autoptr(json_t) rows = outside_trust_rows(store, error);

        if (!rows)
            return NULL;
        g_clear_pointer(&copy->trust, outside_trust_unref);
        copy->trust = outside_trust_new(rows);
        g_free(copy->stamp);
        copy->stamp = g_steal_pointer(&stamp);
    }
    return outside_trust_ref(copy->trust);
}

static bool check_in_date(const struct call *call, GError **error)
{
    if (chain_expires_at(call->chain) > time_now())
        return true;
    error_set(error, ERR_UNAUTHENTICATED, _("the certificate has expired"));
    error_hint(error, _("Ask an operator for a new invitation, or make a new proxy."));
    return false;
}

bool outsider_take(struct call *call, GError **error)
{
    g_autofree char *fingerprint = chain_fingerprint(call->chain);

    call->credential.kind = CREDENTIAL_OUTSIDE;
    g_strlcpy(call->credential.fingerprint, fingerprint, sizeof call->credential.fingerprint);
    return check_in_date(call, error);
}

static bool refuse(struct call *call, const char *cause, GError **error)
{
    gate_refuse(call, "%s", cause);
    error_set(error, ERR_UNAUTHENTICATED, _("the certificate is not accepted by this federation"));
    error_hint(error,
               _("Ask an operator, who can see why in the audit log, or send a new invitation."));
    return false;
}

bool outsider_identify(struct call *call, GError **error)
{
    owned(outside_trust) trust =
        check_in_date(call, error) ? trust_now(call->centre->outside, call->store, error) : NULL;
    auto_outsider outsider = {0};
    g_autofree char *cause =
        trust ? outside_verify(trust, call->chain, time_now(), &outsider) : NULL;
    int64_t rule;

    if (!trust || cause)
        return trust && refuse(call, cause, error);
    g_autoptr(json_t) claims = json_pack("{s:s}", SUBJECT_CLAIM, outsider.subject);

    if (!identity_holder(call->store, ISSUER_AUTHORITY, outsider.authority, claims, &call->caller,
                         &rule, error)) {
        if (error_code(*error) != ERR_UNAUTHENTICATED)
            return false;
        g_clear_error(error);
        cause =
            g_strdup_printf(_("no rule of the authority %s has this subject"), outsider.authority);
        return refuse(call, cause, error);
    }
    call->credential.scope = outsider.limited ? SCOPE_READ : SCOPE_ADMIN;
    call->credential.expires_at = outsider.expires_at;
    g_free(call->credential.heritage.certificate);
    call->credential.heritage =
        (struct ancestry){.identity = rule,
                          .ends_by = outsider.expires_at,
                          .certificate = g_steal_pointer(&outsider.certificate)};
    return true;
}

bool outsider_review(const struct call *call, const struct pass *pass, char **cause, GError **error)
{
    g_autofree char *pem = pass_certificate(call->store, pass->id, error);
    owned(outside_trust) trust = pem ? trust_now(call->centre->outside, call->store, error) : NULL;
    auto_outsider outsider = {0};

    if (!trust)
        return false;
    owned(chain) chain = chain_from_pem(pem);

    *cause = chain ? outside_verify(trust, chain, time_now(), &outsider)
                   : g_strdup(_("your sign-in has just been revoked"));
    return true;
}
