/* Issuing and verifying certificates. */
#include "security/authority.h"

#include "common/text.h"
#include "common/units.h"
#include "security/pem.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#define AUTHORITY_LIFETIME_S (INT64_C(50) * 365 * 86400)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)

struct authority {
    EVP_PKEY *key;
    X509 *certificate;
    X509_STORE *trusted;
    char *pem;
    char *fingerprint;
    GString *endorsements;
};

struct applicant {
    EVP_PKEY *key;
};

static void add_name(X509 *certificate, const char *field, const char *value)
{
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_UTF8,
                               (const unsigned char *)value, -1, -1, 0);
}

static X509 *draft(EVP_PKEY *key, const char *unit, const char *name, int64_t lifetime_s)
{
    X509 *certificate = X509_new();
    g_autoptr(BIGNUM) serial = BN_new();
    time_t now = time_now() / 1000;

    X509_set_version(certificate, X509_VERSION_3);
    BN_rand(serial, 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY);
    BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate));
    X509_time_adj(X509_getm_notBefore(certificate), -CERTIFICATE_BACKDATE_S, &now);
    X509_time_adj(X509_getm_notAfter(certificate), lifetime_s, &now);
    add_name(certificate, "O", "Gridspan");
    add_name(certificate, "OU", unit);
    add_name(certificate, "CN", name);
    X509_set_pubkey(certificate, key);
    return certificate;
}

static bool extend(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, nid, value);
    const bool added = extension && X509_add_ext(certificate, extension, -1);

    X509_EXTENSION_free(extension);
    return added;
}

static void sign(X509 *certificate, X509 *issuer, EVP_PKEY *issuer_key)
{
    if (!X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) ||
        !extend(certificate, issuer, NID_subject_key_identifier, "hash") ||
        !X509_sign(certificate, issuer_key, EVP_sha256()))
        g_error("OpenSSL could not sign a certificate");
}

static void sign_leaf(const struct authority *authority, X509 *certificate, const char *purpose)
{
    X509 *issuer = authority->certificate;

    if (!extend(certificate, issuer, NID_basic_constraints, "critical,CA:FALSE") ||
        !extend(certificate, issuer, NID_key_usage, "critical,digitalSignature") ||
        !extend(certificate, issuer, NID_ext_key_usage, purpose) ||
        !extend(certificate, issuer, NID_authority_key_identifier, "keyid"))
        g_error("OpenSSL could not restrict a certificate");
    sign(certificate, issuer, authority->key);
}

static void sign_authority(X509 *certificate, X509 *issuer, EVP_PKEY *issuer_key)
{
    extend(certificate, issuer, NID_basic_constraints, "critical,CA:TRUE");
    extend(certificate, issuer, NID_key_usage, "critical,keyCertSign,cRLSign");
    if (issuer != certificate)
        extend(certificate, issuer, NID_authority_key_identifier, "keyid");
    sign(certificate, issuer, issuer_key);
}

static char *credentials_text(const EVP_PKEY *key, const X509 *certificate)
{
    g_autofree char *first = key_to_pem(key);
    g_autofree char *second = certificate_to_pem(certificate);

    return g_strconcat(first, second, NULL);
}

/* Takes both. */
static struct authority *authority_new(EVP_PKEY *key, X509 *certificate)
{
    struct authority *authority = g_new(struct authority, 1);

    *authority = (struct authority){key,
                                    certificate,
                                    X509_STORE_new(),
                                    certificate_to_pem(certificate),
                                    certificate_fingerprint(certificate),
                                    g_string_new(NULL)};
    X509_STORE_add_cert(authority->trusted, certificate);
    return authority;
}

struct authority *authority_generate(void)
{
    EVP_PKEY *key = key_generate();
    g_autofree char *name = text_random_hex(8);
    X509 *certificate = draft(key, "authority", name, AUTHORITY_LIFETIME_S);

    sign_authority(certificate, certificate, key);
    return authority_new(key, certificate);
}

struct authority *authority_load(const char *pem, GError **error)
{
    g_autoptr(EVP_PKEY) key = key_from_pem(pem);
    g_autoptr(X509) certificate = certificate_from_pem(pem);

    if (key && certificate)
        return authority_new(g_steal_pointer(&key), g_steal_pointer(&certificate));
    error_set(error, ERR_INTERNAL, _("the stored authority is damaged"));
    return NULL;
}

char *authority_key(const struct authority *authority)
{
    return key_to_pem(authority->key);
}

char *authority_endorse(const struct authority *authority, const struct authority *successor)
{
    g_autoptr(X509) certificate = draft(successor->key, "authority", "-", AUTHORITY_LIFETIME_S);

    X509_set_subject_name(certificate, X509_get_subject_name(successor->certificate));
    sign_authority(certificate, authority->certificate, authority->key);
    return certificate_to_pem(certificate);
}

void authority_add_endorsement(struct authority *authority, const char *pem)
{
    g_string_append(authority->endorsements, pem);
}

void authority_trust(struct authority *authority, const char *pem)
{
    g_autoptr(X509) certificate = certificate_from_pem(pem);

    X509_STORE_add_cert(authority->trusted, certificate);
}

void authority_free(struct authority *authority)
{
    if (!authority)
        return;
    EVP_PKEY_free(authority->key);
    X509_free(authority->certificate);
    X509_STORE_free(authority->trusted);
    g_free(authority->pem);
    g_free(authority->fingerprint);
    g_string_free(authority->endorsements, TRUE);
    g_free(authority);
}

const char *authority_certificate(const struct authority *authority)
{
    return authority->pem;
}

const char *authority_fingerprint(const struct authority *authority)
{
    return authority->fingerprint;
}

char *authority_server_credentials(const struct authority *authority, char *const *hosts,
                                   GError **error)
{
    g_autoptr(EVP_PKEY) key = key_generate();
    g_autoptr(X509) certificate = draft(key, "centre", "api", AUTHORITY_LIFETIME_S);
    g_autoptr(GString) names = g_string_new(NULL);

    /* A clock that is ahead as the API starts must not shut everyone out until that time. */
    X509_set1_notBefore(certificate, X509_get0_notBefore(authority->certificate));
    for (; *hosts; hosts++)
        g_string_append_printf(names, "%s%s:%s", names->len ? "," : "",
                               g_hostname_is_ip_address(*hosts) ? "IP" : "DNS", *hosts);
    if (!extend(certificate, authority->certificate, NID_subject_alt_name, names->str)) {
        error_set(error, ERR_INVALID_INPUT, _("cannot make a certificate for %s"), names->str);
        return NULL;
    }
    sign_leaf(authority, certificate, "serverAuth");
    g_autofree char *own = credentials_text(key, certificate);

    return g_strconcat(own, authority->endorsements->str, NULL);
}

struct applicant *applicant_from_request(const char *pem, GError **error)
{
    g_autoptr(X509_REQ) request = signing_request_from_pem(pem);
    g_autoptr(EVP_PKEY) key = request ? X509_REQ_get_pubkey(request) : NULL;
    char curve[64] = "";

    if (!key || !EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) ||
        !g_str_equal(curve, SN_X9_62_prime256v1) || X509_REQ_verify(request, key) != 1) {
        ERR_clear_error();
        error_set(error, ERR_INVALID_INPUT, _("\"csr\" is not a signed request for a P-256 key"));
        return NULL;
    }
    struct applicant *applicant = g_new(struct applicant, 1);

    applicant->key = g_steal_pointer(&key);
    return applicant;
}

void applicant_free(struct applicant *applicant)
{
    if (applicant)
        EVP_PKEY_free(applicant->key);
    g_free(applicant);
}

char *applicant_key_hash(const struct applicant *applicant)
{
    unsigned char *der = NULL;
    const int size = i2d_PUBKEY(applicant->key, &der);
    char *hash = text_sha256(der, (size_t)MAX(size, 0));

    OPENSSL_free(der);
    return hash;
}

void certificate_free(struct certificate *certificate)
{
    if (!certificate)
        return;
    g_free(certificate->pem);
    g_free(certificate->fingerprint);
    g_free(certificate);
}

static struct certificate *describe(const X509 *x509)
{
    struct certificate *certificate = g_new(struct certificate, 1);

    *certificate = (struct certificate){certificate_to_pem(x509), certificate_fingerprint(x509),
                                        certificate_time(X509_get0_notAfter(x509)),
                                        certificate_issued_at(x509), certificate_subject(x509)};
    return certificate;
}

struct certificate *authority_issue(const struct authority *authority,
                                    const struct applicant *applicant, const struct member *member,
                                    int64_t lifetime_s)
{
    g_autoptr(X509) certificate =
        draft(applicant->key, member_kind_names[member->kind], member->name, lifetime_s);
    g_autofree char *id = g_strdup_printf("%" PRId64, member->id);

    add_name(certificate, "UID", id);
    sign_leaf(authority, certificate, "clientAuth");
    return describe(certificate);
}

/* All were issued here, valid at once. So one that is not yet valid only shows a clock's fault. */
static int forgive_earliness(int passed, X509_STORE_CTX *check)
{
    return passed || X509_STORE_CTX_get_error(check) == X509_V_ERR_CERT_NOT_YET_VALID;
}

static bool verify_client(X509_STORE_CTX *check)
{
    X509_STORE_CTX_set_time(check, 0, time_now() / 1000);
    X509_STORE_CTX_set_verify_cb(check, forgive_earliness);
    return X509_STORE_CTX_set_purpose(check, X509_PURPOSE_SSL_CLIENT) == 1 &&
           X509_verify_cert(check) == 1;
}

struct certificate *authority_verify(const struct authority *authority, const void *der,
                                     size_t size, GError **error)
{
    const unsigned char *bytes = der;
    g_autoptr(X509) certificate = d2i_X509(NULL, &bytes, (long)size);
    g_autoptr(X509_STORE_CTX) check = X509_STORE_CTX_new();

    if (certificate && X509_STORE_CTX_init(check, authority->trusted, certificate, NULL) == 1 &&
        verify_client(check))
        return describe(certificate);
    ERR_clear_error();
    if (X509_STORE_CTX_get_error(check) == X509_V_ERR_CERT_HAS_EXPIRED)
        error_set(error, ERR_UNAUTHENTICATED, _("the certificate has expired"));
    else
        error_set(error, ERR_UNAUTHENTICATED, _("the certificate is not from this federation"));
    error_hint(error, _("Ask an operator for a new invitation."));
    return NULL;
}
