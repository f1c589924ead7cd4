/* The stamp is a hash of the notice, so it also changes when a restore takes the federation back.
 */
#include "metasched/api/centre.h"

#include "common/text.h"
#include "metasched/api/outsiders.h"
#include "metasched/api/refusals.h"
#include "metasched/api/traffic.h"
#include "metasched/store/federation.h"
#include "security/invitation.h"

void centre_free(struct centre *centre)
{
    g_strfreev(centre->urls);
    authority_free(centre->authority);
    g_bytes_unref(centre->notice);
    trust_copy_free(centre->outside);
    refusals_free(centre->refusals);
    g_free((void *)centre->public_expiry_s);
    traffic_free(centre->traffic);
    g_free(centre);
}

/* Returns the certificates that are trusted. */
static json_t *add_lineage(struct authority *authority, const json_t *rows)
{
    json_t *trusted = json_array();

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        if (json_get_text(row, "endorsement"))
            authority_add_endorsement(authority, json_get_text(row, "endorsement"));
        if (json_get_bool(row, "retired"))
            continue;
        authority_trust(authority, json_get_text(row, "certificate"));
        json_array_append(trusted, json_object_get(row, "certificate"));
    }
    return trusted;
}

static void write_notice(struct centre *centre, json_t *trusted)
{
    g_autoptr(json_t) notice =
        json_pack("{s:s, s:o, s:o}", "certificate", authority_certificate(centre->authority),
                  "trusted", trusted, "urls", json_from_strings(centre->urls));
    g_autoptr(GBytes) unstamped = json_to_bytes(notice);
    g_autofree char *hash =
        text_sha256(g_bytes_get_data(unstamped, NULL), g_bytes_get_size(unstamped));

    g_strlcpy(centre->stamp, hash, sizeof centre->stamp);
    json_object_set_new(notice, "stamp", json_string(centre->stamp));
    centre->notice = json_to_bytes(notice);
}

struct centre *centre_load(struct store *store, GError **error)
{
    g_autoptr(json_t) row = federation_open(store, error);

    if (!row)
        return NULL;
    const json_t *authorities = json_object_get(row, "authorities");
    const json_t *current = json_array_get(authorities, 0);
    g_autofree char *pem =
        g_strconcat("", json_get_text(current, "key"), json_get_text(current, "certificate"), NULL);
    struct authority *authority = authority_load(pem, error);

    if (!authority)
        return NULL;
    struct centre *centre = g_new(struct centre, 1);
    struct reader in = reader_begin(row, NULL);

    *centre = (struct centre){json_get_int(row, "revision"),
                              reader_strings(&in, "urls", SIZE_MAX, SIZE_MAX), authority,
                              json_get_int(current, "number")};
    centre->outside = trust_copy_new();
    centre->refusals = refusals_new();
    centre->public_expiry_s = g_new0(_Atomic int64_t, 1);
    centre->traffic = traffic_new();
    write_notice(centre, add_lineage(authority, authorities));
    return centre;
}

char *centre_credentials(const struct centre *centre, GError **error)
{
    g_auto(GStrv) hosts = g_new0(char *, g_strv_length(centre->urls) + 1);

    for (size_t i = 0; centre->urls[i]; i++) {
        g_autoptr(GUri) uri = centre_url_parse(centre->urls[i], error);

        if (!uri)
            return NULL;
        hosts[i] = g_strdup(g_uri_get_host(uri));
    }
    return authority_server_credentials(centre->authority, hosts, error);
}

json_t *centre_address(const struct centre *centre)
{
    g_autofree char *word = invitation_format(WORD_ADDRESS, centre->urls,
                                              authority_fingerprint(centre->authority), NULL);

    return json_string(word);
}
