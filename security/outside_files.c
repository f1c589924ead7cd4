/* One bad list among a hundred must not keep the others from being renewed, so it is only skipped.
 */
#include "security/outside_files.h"

#include "security/pem.h"
#include "security/subject.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

enum { PEM_MAX_BYTES = 64 * 1024, PATTERN_MAX_BYTES = 1000 };

static GPtrArray *certificates_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)X509_free);
}

/* Adds the certificate to `parsed`. */
static json_t *read_certificate(const json_t *item, GPtrArray *parsed, GError **error)
{
    struct reader in = reader_begin(item, error);

    reader_require(&in, "pem");
    const char *pem = reader_text(&in, "pem", PEM_MAX_BYTES);
    const bool restricted = reader_any(&in, "subjects") != NULL;
    g_auto(GStrv) patterns =
        reader_strings(&in, "subjects", OUTSIDE_MAX_PATTERNS, PATTERN_MAX_BYTES);
    X509 *certificate = pem ? certificate_from_pem(pem) : NULL;

    ERR_clear_error();
    if (certificate)
        g_ptr_array_add(parsed, certificate);
    else
        reader_reject(&in, "pem", _("is not a certificate"));
    if (!reader_end(&in, UNKNOWN_REFUSED))
        return NULL;
    g_autofree char *subject = subject_format(X509_get_subject_name(certificate));
    g_autofree char *issuer = subject_format(X509_get_issuer_name(certificate));
    g_autofree char *fingerprint = certificate_fingerprint(certificate);
    g_autofree char *clean = certificate_to_pem(certificate);

    if (X509_check_ca(certificate))
        return json_pack("{s:s, s:s, s:s, s:s, s:I, s:o?}", "fingerprint", fingerprint, "pem",
                         clean, "subject", subject, "issuer", issuer, "expires_at",
                         (json_int_t)certificate_time(X509_get0_notAfter(certificate)), "subjects",
                         restricted ? json_from_strings(patterns) : NULL);
    error_set(error, ERR_INVALID_INPUT, _("the certificate of %.300s is not an authority's"),
              subject);
    return NULL;
}

static bool has_issuer(X509 *certificate, const GPtrArray *all)
{
    for (size_t i = 0; i < all->len; i++)
        if (X509_check_issued(all->pdata[i], certificate) == X509_V_OK)
            return true;
    return false;
}

json_t *outside_check_certificates(const json_t *given, GError **error)
{
    g_autoptr(GPtrArray) parsed = certificates_new();
    g_autoptr(json_t) rows = json_array();
    g_autoptr(json_t) seen = json_object();

    for (size_t i = 0; i < json_array_size(given); i++) {
        g_autoptr(json_t) row = read_certificate(json_array_get(given, i), parsed, error);

        if (!row)
            return NULL;
        if (json_object_get(seen, json_get_text(row, "fingerprint")))
            g_ptr_array_remove_index(parsed, parsed->len - 1);
        else
            json_array_append(rows, row);
        json_object_set(seen, json_get_text(row, "fingerprint"), row);
    }
    for (size_t i = 0; i < parsed->len; i++) {
        const json_t *row = json_array_get(rows, i);

        if (has_issuer(parsed->pdata[i], parsed))
            continue;
        error_set(error, ERR_INVALID_INPUT, _("the issuer of %.300s is missing"),
                  json_get_text(row, "subject"));
        error_hint(error, _("Give the certificate of %.300s too."), json_get_text(row, "issuer"));
        return NULL;
    }
    return g_steal_pointer(&rows);
}

static const char *find_flaw(const X509_CRL *crl, int64_t now)
{
    if (!crl)
        return _("it is not a revocation list");
    if (!X509_CRL_get0_nextUpdate(crl))
        return _("it does not say when the next list is due");
    if (X509_CRL_get_ext_by_NID(crl, NID_delta_crl, -1) >= 0)
        return _("it holds only the changes to another list");
    if (certificate_time(X509_CRL_get0_lastUpdate(crl)) > now)
        return _("it is dated in the future");
    return NULL;
}

static void keep_latest(json_t *latest, const char *fingerprint, X509_CRL *crl, size_t index)
{
    const int64_t issued_at = certificate_time(X509_CRL_get0_lastUpdate(crl));
    const int revoked = sk_X509_REVOKED_num(X509_CRL_get_REVOKED(crl));
    g_autofree char *pem = crl_to_pem(crl);

    if (issued_at >= json_get_int(json_object_get(latest, fingerprint), "crl_issued_at"))
        json_object_set_new(latest, fingerprint,
                            json_pack("{s:s, s:s, s:I, s:I, s:i, s:I}", "fingerprint", fingerprint,
                                      "crl", pem, "crl_issued_at", (json_int_t)issued_at,
                                      "crl_expires_at",
                                      (json_int_t)certificate_time(X509_CRL_get0_nextUpdate(crl)),
                                      "revoked", MAX(revoked, 0), "index", (json_int_t)index));
}

json_t *outside_match_crls(const json_t *crls, const json_t *certificates, int64_t now,
                           json_t *skipped)
{
    g_autoptr(GPtrArray) parsed = certificates_new();
    g_autoptr(json_t) latest = json_object();
    json_t *rows = json_array(), *item;
    const char *fingerprint;
    size_t index;

    json_array_foreach (certificates, index, item)
        g_ptr_array_add(parsed, certificate_from_pem(json_get_text(item, "pem")));
    json_array_foreach (crls, index, item) {
        g_autoptr(X509_CRL) crl =
            json_is_string(item) ? crl_from_pem(json_string_value(item)) : NULL;
        const char *flaw = find_flaw(crl, now);
        bool signed_here = false;

        for (size_t i = 0; !flaw && i < parsed->len; i++) {
            const X509 *issuer = parsed->pdata[i];

            if (X509_NAME_cmp(X509_CRL_get_issuer(crl), X509_get_subject_name(issuer)) != 0 ||
                X509_CRL_verify(crl, X509_get0_pubkey(issuer)) != 1)
                continue;
            signed_here = true;
            keep_latest(latest, json_get_text(json_array_get(certificates, i), "fingerprint"), crl,
                        index);
        }
        ERR_clear_error();
        if (!signed_here)
            json_array_append_new(
                skipped,
                json_pack("{s:I, s:s}", "index", (json_int_t)index, "reason",
                          flaw ? flaw : _("none of the authority's certificates signed it")));
    }
    json_object_foreach (latest, fingerprint, item)
        json_array_append(rows, item);
    return rows;
}
