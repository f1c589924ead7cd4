/* The rules that make outside identities users. */
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"
#include "metasched/store/identities.h"
#include "metasched/store/members.h"
#include "security/subject.h"

#include "common/units.h"

enum { CLAIM_MAX_BYTES = 200, VALUE_MAX_BYTES = 1000 };

static struct identity read_identity(struct reader *in)
{
    const char *provider = reader_text(in, "provider", NAME_MAX_LENGTH);
    const char *authority = reader_text(in, "authority", NAME_MAX_LENGTH);
    const char *claim = reader_text(in, "claim", CLAIM_MAX_BYTES);
    const struct identity identity = {
        provider ? ISSUER_PROVIDER : ISSUER_AUTHORITY, provider ? provider : authority,
        claim ? claim : SUBJECT_CLAIM, reader_text(in, "value", VALUE_MAX_BYTES)};

    reader_require(in, "value");
    if (!provider == !authority)
        reader_reject(in, "provider", _("or \"authority\" is needed, and not both"));
    else if (authority && !g_str_equal(identity.claim, SUBJECT_CLAIM))
        reader_reject(in, "claim", _("is for providers; a certificate is known by its subject"));
    else if (!*identity.claim || g_strcmp0(identity.value, "") == 0)
        reader_reject(in, *identity.claim ? "value" : "claim", _("is empty"));
    return identity;
}

bool add_identity(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "user");
    const char *name = reader_text(&in, "user", NAME_MAX_LENGTH);
    struct identity identity = read_identity(&in);
    g_autofree char *subject = NULL;
    struct member user;

    if (!reader_end(&in, UNKNOWN_REFUSED))
        return false;
    if (identity.kind == ISSUER_AUTHORITY)
        identity.value = subject = subject_normalise(identity.value, error);
    return identity.value && member_find(call->store, MEMBER_USER, name, &user, error) &&
           (!user.is_operator || gate_check_lasting(call, error)) &&
           reply(call, identity_add(call->store, &identity, &user, error));
}

bool list_identities(struct call *call, GError **error)
{
    return reply_field(call, "identities", identities_list(call->store, error));
}

bool remove_identity(struct call *call, GError **error)
{
    int64_t id;

    return parse_integer(call->parameter, 1, INT64_MAX, &id, error) &&
           identity_remove(call->store, id, error) && reply_done(call);
}
