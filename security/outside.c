/* OpenSSL checks signatures, dates, purposes, path lengths, proxies' names and revocation, and
 * wants a current list from every authority in the chain. Left to the application are what a
 * proxy's policy means, and which subjects an authority may certify. */
#include "security/outside.h"

#include "security/pem.h"
#include "security/subject.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#define LIMITED_PROXY_OID "1.3.6.1.4.1.3536.1.1.1.9"

/* RSA of 2,048 bits or more, and no SHA-1 but in a root's own signature. */
enum { SECURITY_LEVEL = 2 };

struct chain {
    STACK_OF(X509) * certificates;
};

struct outside_trust {
    GHashTable *stores; /* an X509_STORE by each authority's name */
    json_t *subjects;   /* patterns or null, by each of their certificates' fingerprints */
};

struct chain *chain_new(void)
{
    return g_memdup2(&(struct chain){sk_X509_new_null()}, sizeof(struct chain));
}

void chain_free(struct chain *chain)
{
    if (chain)
        sk_X509_pop_free(chain->certificates, X509_free);
    g_free(chain);
}

bool chain_add(struct chain *chain, const void *der, size_t size)
{
    const unsigned char *bytes = der;
    X509 *certificate = d2i_X509(NULL, &bytes, (long)size);

    if (certificate)
        sk_X509_push(chain->certificates, certificate);
    ERR_clear_error();
    return sk_X509_num(chain->certificates) > 0;
}

struct chain *chain_from_pem(const char *pem)
{
    X509 *certificate = certificate_from_pem(pem);
    struct chain *chain = certificate ? chain_new() : NULL;

    if (chain)
        sk_X509_push(chain->certificates, certificate);
    ERR_clear_error();
    return chain;
}

static int count_proxies(STACK_OF(X509) * certificates)
{
    int count = 0;

    while (count + 1 < sk_X509_num(certificates) &&
           X509_get_extension_flags(sk_X509_value(certificates, count)) & EXFLAG_PROXY)
        count++;
    return count;
}

static X509 *end_entity(STACK_OF(X509) * certificates)
{
    return sk_X509_value(certificates, count_proxies(certificates));
}

char *chain_subject(const struct chain *chain)
{
    return subject_format(X509_get_subject_name(end_entity(chain->certificates)));
}

char *chain_fingerprint(const struct chain *chain)
{
    return certificate_fingerprint(sk_X509_value(chain->certificates, 0));
}

int64_t chain_expires_at(const struct chain *chain)
{
    int64_t earliest = INT64_MAX;

    for (int i = count_proxies(chain->certificates); i >= 0; i--) {
        const int64_t end =
            certificate_time(X509_get0_notAfter(sk_X509_value(chain->certificates, i)));

        earliest = MIN(earliest, end);
    }
    return earliest;
}

static void add_row(struct outside_trust *trust, const json_t *row)
{
    const char *name = json_get_text(row, "authority"), *list = json_get_text(row, "crl");
    g_autoptr(X509) certificate = certificate_from_pem(json_get_text(row, "pem"));
    g_autoptr(X509_CRL) crl = list ? crl_from_pem(list) : NULL;
    g_autofree char *fingerprint = certificate_fingerprint(certificate);

    if (!g_hash_table_contains(trust->stores, name))
        g_hash_table_insert(trust->stores, g_strdup(name), X509_STORE_new());
    X509_STORE_add_cert(g_hash_table_lookup(trust->stores, name), certificate);
    if (crl)
        X509_STORE_add_crl(g_hash_table_lookup(trust->stores, name), crl);
    json_object_set(trust->subjects, fingerprint, json_object_get(row, "subjects"));
}

struct outside_trust *outside_trust_new(const json_t *rows)
{
    struct outside_trust *trust = g_atomic_rc_box_new(struct outside_trust);

    trust->stores =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)X509_STORE_free);
    trust->subjects = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_row(trust, json_array_get(rows, i));
    return trust;
}

struct outside_trust *outside_trust_ref(struct outside_trust *trust)
{
    return g_atomic_rc_box_acquire(trust);
}

static void trust_clear(void *data)
{
    struct outside_trust *trust = data;

    g_hash_table_unref(trust->stores);
    json_decref(trust->subjects);
}

void outside_trust_unref(struct outside_trust *trust)
{
    g_atomic_rc_box_release_full(trust, trust_clear);
}

void outsider_clear(struct outsider *outsider)
{
    g_free(outsider->authority);
    g_free(outsider->subject);
    g_free(outsider->certificate);
}

static char *check_proxies(STACK_OF(X509) * verified, bool *limited)
{
    for (int i = 0; i < count_proxies(verified); i++) {
        PROXY_CERT_INFO_EXTENSION *info =
            X509_get_ext_d2i(sk_X509_value(verified, i), NID_proxyCertInfo, NULL, NULL);
        const int language = OBJ_obj2nid(info->proxyPolicy->policyLanguage);
        char oid[80] = "";

        OBJ_obj2txt(oid, sizeof oid, info->proxyPolicy->policyLanguage, true);
        PROXY_CERT_INFO_EXTENSION_free(info);
        if (g_str_equal(oid, LIMITED_PROXY_OID))
            *limited = true;
        else if (language == NID_Independent)
            return g_strdup(_("an independent proxy has none of its issuer's rights"));
        else if (language != NID_id_ppl_inheritAll)
            return g_strdup_printf(_("a proxy is restricted by the unknown policy %s"), oid);
    }
    return NULL;
}

static bool may_certify(const json_t *patterns, const X509 *certificate)
{
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (subject_matches(X509_get_subject_name(certificate),
                            json_string_value(json_array_get(patterns, i))))
            return true;
    return json_is_null(patterns);
}

static char *check_namespaces(const struct outside_trust *trust, STACK_OF(X509) * verified)
{
    for (int i = count_proxies(verified); i + 1 < sk_X509_num(verified); i++) {
        const X509 *issuer = sk_X509_value(verified, i + 1);
        g_autofree char *fingerprint = certificate_fingerprint(issuer);

        if (may_certify(json_object_get(trust->subjects, fingerprint), sk_X509_value(verified, i)))
            continue;
        g_autofree char *name = subject_format(X509_get_subject_name(issuer));

        return g_strdup_printf(_("the subject is outside the signing policy of %s"), name);
    }
    return NULL;
}

static char *explain(X509_STORE_CTX *check)
{
    const int failure = X509_STORE_CTX_get_error(check);
    const X509 *at = X509_STORE_CTX_get_current_cert(check);
    g_autofree char *issuer = at ? subject_format(X509_get_issuer_name(at)) : g_strdup("?");

    if (failure == X509_V_ERR_UNABLE_TO_GET_CRL)
        return g_strdup_printf(_("there is no revocation list of %s"), issuer);
    if (failure == X509_V_ERR_CRL_HAS_EXPIRED)
        return g_strdup_printf(_("the revocation list of %s is stale"), issuer);
    if (failure == X509_V_ERR_CERT_REVOKED)
        return g_strdup_printf(_("a certificate of the chain was revoked by %s"), issuer);
    return g_strdup_printf(_("%s, in a certificate from %s"),
                           X509_verify_cert_error_string(failure), issuer);
}

static char *judge_verified(const struct outside_trust *trust, STACK_OF(X509) * verified,
                            struct outsider *outsider)
{
    X509 *holder = end_entity(verified);

    if (X509_check_ca(holder))
        return g_strdup(_("the certificate is an authority's own"));
    char *cause = check_proxies(verified, &outsider->limited);

    outsider->subject = subject_format(X509_get_subject_name(holder));
    outsider->certificate = certificate_to_pem(holder);
    outsider->expires_at = chain_expires_at(&(struct chain){verified});
    return cause ? cause : check_namespaces(trust, verified);
}

/* Sets `concerned` if the chain leads to a certificate of the store. */
static char *verify_by(const struct outside_trust *trust, X509_STORE *store,
                       const struct chain *chain, int64_t now, struct outsider *outsider,
                       bool *concerned)
{
    g_autoptr(X509_STORE_CTX) check = X509_STORE_CTX_new();

    X509_STORE_CTX_init(check, store, sk_X509_value(chain->certificates, 0), chain->certificates);
    X509_STORE_CTX_set_purpose(check, X509_PURPOSE_SSL_CLIENT);
    X509_STORE_CTX_set_flags(check, X509_V_FLAG_ALLOW_PROXY_CERTS | X509_V_FLAG_CRL_CHECK |
                                        X509_V_FLAG_CRL_CHECK_ALL);
    X509_STORE_CTX_set_time(check, 0, now / 1000);
    X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(check), SECURITY_LEVEL);
    const bool verified = X509_verify_cert(check) == 1;
    STACK_OF(X509) *built = X509_STORE_CTX_get0_chain(check);

    ERR_clear_error();
    *concerned = verified || X509_STORE_CTX_get_num_untrusted(check) < sk_X509_num(built);
    return verified ? judge_verified(trust, built, outsider) : explain(check);
}

char *outside_verify(const struct outside_trust *trust, const struct chain *chain, int64_t now,
                     struct outsider *outsider)
{
    GHashTableIter iterator;
    void *name, *store;
    g_autofree char *last = NULL;

    g_hash_table_iter_init(&iterator, trust->stores);
    while (g_hash_table_iter_next(&iterator, &name, &store)) {
        auto_outsider found = {0};
        bool concerned;
        g_autofree char *cause = verify_by(trust, store, chain, now, &found, &concerned);

        if (!cause) {
            *outsider = found;
            outsider->authority = g_strdup(name);
            found = (struct outsider){0};
            return NULL;
        }
        if (concerned && !last)
            last = g_steal_pointer(&cause);
    }
    g_autofree char *issuer = subject_format(X509_get_issuer_name(end_entity(chain->certificates)));

    return last ? g_steal_pointer(&last)
                : g_strdup_printf(_("the issuer %s is not a trusted authority"), issuer);
}
