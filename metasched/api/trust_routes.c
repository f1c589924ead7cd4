/* Joining, renewing, and asking who one is. */
#include "common/log.h"
#include "common/units.h"
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"
#include "metasched/api/minting.h"
#include "metasched/store/credentials.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"

enum { TEXT_MAX_BYTES = 8192 };

bool get_authority(struct call *call, G_GNUC_UNUSED GError **error)
{
    call->reply = g_bytes_ref(call->centre->notice);
    call->reply_type = "application/json";
    return true;
}

/* Ends the reading. */
static struct applicant *read_applicant(struct reader *in, GError **error)
{
    reader_require(in, "csr");
    const char *request = reader_text(in, "csr", TEXT_MAX_BYTES);

    return reader_end(in, UNKNOWN_REFUSED) ? applicant_from_request(request, error) : NULL;
}

static struct certificate *issue(const struct call *call, const struct applicant *applicant,
                                 GError **error)
{
    struct tunables settings;

    if (!live_settings_load(call->store, &settings, error))
        return NULL;
    return authority_issue(call->centre->authority, applicant, &call->caller,
                           settings.certificate_lifetime_s);
}

static struct issued as_issued(const struct call *call, const struct certificate *certificate)
{
    return (struct issued){certificate->pem, certificate->fingerprint, certificate->expires_at,
                           call->centre->authority_number};
}

static bool reply_certificate(struct call *call, const char *pem, const char *deed)
{
    log_info(NULL, call->caller.kind == MEMBER_SITE ? call->caller.name : NULL, "%s %s %s",
             member_kind_names[call->caller.kind], call->caller.name, deed);
    return reply(call, json_pack("{s:s, s:s}", "name", call->caller.name, "certificate", pem));
}

static bool check_invited(const struct member *invited, const char *name, GError **error)
{
    return !name || g_str_equal(name, invited->name) ||
           fail(error, ERR_INVITATION_REFUSED, _("the invitation is for \"%s\", not for \"%s\""),
                invited->name, name);
}

bool enrol(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "secret");
    const char *secret = reader_text(&in, "secret", TEXT_MAX_BYTES);
    const char *name = reader_text(&in, "name", NAME_MAX_LENGTH);
    owned(applicant) applicant = read_applicant(&in, error);

    if (!applicant)
        return false;
    g_autofree char *hash = secret_hash(secret);
    g_autofree char *key_hash = applicant_key_hash(applicant);
    owned(certificate) certificate = invitation_holder(call->store, hash, &call->caller, error) &&
                                             check_invited(&call->caller, name, error)
                                         ? issue(call, applicant, error)
                                         : NULL;

    if (!certificate)
        return false;
    const struct issued issued = as_issued(call, certificate);
    g_autofree char *pem =
        invitation_redeem(call->store, &call->caller, hash, key_hash, &issued, error);

    return pem && reply_certificate(call, pem, "has joined");
}

bool renew(struct call *call, GError **error)
{
    if (call->credential.kind != CREDENTIAL_CERTIFICATE)
        return fail(error, ERR_FORBIDDEN, _("only the federation's certificates can be renewed"));
    struct reader in = reader_begin(call->json, error);
    owned(applicant) applicant = read_applicant(&in, error);
    owned(certificate) certificate = applicant ? issue(call, applicant, error) : NULL;

    if (!certificate)
        return false;
    const struct issued issued = as_issued(call, certificate);

    return certificate_renew(call->store, &call->caller, call->certificate->fingerprint, &issued,
                             error) &&
           reply_certificate(call, certificate->pem, "has renewed a certificate");
}

bool whoami(struct call *call, GError **error)
{
    g_autoptr(json_t) users = call->caller.kind == MEMBER_USER
                                  ? users_list(call->store, call->caller.name, error)
                                  : json_array();
    const json_t *user = json_array_get(users, 0);
    const struct credential *credential = &call->credential;

    return users &&
           reply(call, json_pack("{s:O*, s:O*, s:s, s:s, s:s, s:s, s:s, s:o, s:o}", "account",
                                 json_object_get(user, "account"), "accounts",
                                 json_object_get(user, "accounts"), "name", call->caller.name,
                                 "role", role_name(role_of(&call->caller)), "url",
                                 call->centre->urls[0], "credential", credential_name(credential),
                                 "scope", scope_names[credential->scope], "expires_at",
                                 json_from_time(credential->expires_at), "time",
                                 json_from_time(time_now())));
}
