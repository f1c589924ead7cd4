/* Shared by the API and by the operator's own commands. */
#include "metasched/api/invite.h"

#include "common/units.h"
#include "metasched/api/minting.h"
#include "metasched/store/credentials.h"
#include "metasched/store/live_settings.h"
#include "security/invitation.h"

json_t *invite(struct store *store, const struct centre *centre, const struct member *member,
               GError **error)
{
    struct tunables settings;

    if (!live_settings_load(store, &settings, error))
        return NULL;
    const int64_t expires_at = time_now() + settings.invitation_lifetime_s * 1000;
    g_autofree char *secret = text_random_hex(INVITATION_SECRET_BYTES);
    g_autofree char *hash = secret_hash(secret);
    g_autofree char *text = invitation_format((enum word_kind)member->kind, centre->urls,
                                              authority_fingerprint(centre->authority), secret);

    if (!invitation_add(store, member, hash, expires_at, error))
        return NULL;
    return json_pack("{s:s, s:s, s:o}", "name", member->name, "invitation", text, "expires_at",
                     json_from_time(expires_at));
}
