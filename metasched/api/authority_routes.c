/* The outside certificate authorities. A token may bring their revocation lists, which only they
 * can sign, but not say who is trusted. */
#include "common/units.h"
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"
#include "metasched/store/identities.h"
#include "metasched/store/outside.h"
#include "security/outside_files.h"

enum { CRLS_MAX = 2 * OUTSIDE_MAX_CERTIFICATES };

bool list_authorities(struct call *call, GError **error)
{
    return reply_field(call, "authorities", outside_authorities_list(call->store, NULL, error));
}

/* `signers` are the certificates that the authority has afterwards. */
static bool apply(struct call *call, struct outside_change change, const json_t *crls,
                  const json_t *signers, GError **error)
{
    g_autoptr(json_t) skipped = json_array();
    g_autoptr(json_t) matched = outside_match_crls(crls, signers, time_now(), skipped);

    change.crls = matched;
    g_autoptr(json_t) older = outside_authority_change(call->store, &change, error);
    g_autoptr(json_t) list =
        older ? outside_authorities_list(call->store, change.name, error) : NULL;
    json_t *row;
    size_t index;

    json_array_foreach (older, index, row) {
        json_object_set_new(row, "reason", json_string(_("the centre has a later one")));
        json_array_append(skipped, row);
    }
    return list && reply(call, json_pack("{s:s, s:o, s:O?, s:O}", "name", change.name, "address",
                                         centre_address(call->centre), "certificates",
                                         json_object_get(json_array_get(list, 0), "certificates"),
                                         "skipped", skipped));
}

bool put_authority(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const bool adds = !call->parameter;

    if (adds)
        reader_require(&in, "name");
    const char *name = adds ? reader_text(&in, "name", NAME_MAX_LENGTH) : call->parameter;
    const json_t *given = reader_array(&in, "certificates", OUTSIDE_MAX_CERTIFICATES);
    const json_t *crls = reader_array(&in, "crls", CRLS_MAX);

    if (json_array_size(given) == 0)
        reader_reject(&in, "certificates", _("is empty"));
    g_autoptr(json_t) certificates = reader_end(&in, UNKNOWN_REFUSED) &&
                                             text_check_name(name, error) &&
                                             gate_check_lasting(call, error)
                                         ? outside_check_certificates(given, error)
                                         : NULL;

    return certificates && apply(call, (struct outside_change){name, adds, certificates}, crls,
                                 certificates, error);
}

bool put_crls(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "crls");
    const json_t *crls = reader_array(&in, "crls", CRLS_MAX);
    g_autoptr(json_t) signers = reader_end(&in, UNKNOWN_REFUSED)
                                    ? outside_certificates(call->store, call->parameter, error)
                                    : NULL;

    return signers && apply(call, (struct outside_change){call->parameter}, crls, signers, error);
}

bool remove_authority(struct call *call, GError **error)
{
    return issuer_remove(call->store, ISSUER_AUTHORITY, call->parameter, error) && reply_done(call);
}
