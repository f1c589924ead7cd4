/* PEM through OpenSSL's memory streams. */
#include "security/pem.h"

#include "common/text.h"

#include <openssl/pem.h>

char *stream_text(BIO *stream)
{
    char *data;
    const long size = BIO_get_mem_data(stream, &data);

    return g_strndup(data, (size_t)size);
}

EVP_PKEY *key_generate(void)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");

    if (!key)
        g_error("OpenSSL could not make a key");
    return key;
}

EVP_PKEY *key_from_pem(const char *pem)
{
    g_autoptr(BIO) stream = BIO_new_mem_buf(pem, -1);

    /* An empty passphrase, so that OpenSSL never prompts for one. */
    return PEM_read_bio_PrivateKey(stream, NULL, NULL, "");
}

char *key_to_pem(const EVP_PKEY *key)
{
    g_autoptr(BIO) stream = BIO_new(BIO_s_mem());

    PEM_write_bio_PrivateKey(stream, key, NULL, NULL, 0, NULL, NULL);
    return stream_text(stream);
}

X509 *certificate_from_pem(const char *pem)
{
    g_autoptr(BIO) stream = BIO_new_mem_buf(pem, -1);

    return PEM_read_bio_X509(stream, NULL, NULL, "");
}

char *certificate_to_pem(const X509 *certificate)
{
    g_autoptr(BIO) stream = BIO_new(BIO_s_mem());

    PEM_write_bio_X509(stream, certificate);
    return stream_text(stream);
}

char *certificate_fingerprint(const X509 *certificate)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;

    X509_digest(certificate, EVP_sha256(), digest, &size);
    return text_hex(digest, size);
}

int64_t certificate_time(const ASN1_TIME *time)
{
    struct tm parts = {0};

    ASN1_TIME_to_tm(time, &parts);
    return (int64_t)timegm(&parts) * 1000;
}

struct member certificate_subject(const X509 *certificate)
{
    const X509_NAME *subject = X509_get_subject_name(certificate);
    struct member member = {0};
    char kind[16] = "", id[24] = "";

    X509_NAME_get_text_by_NID(subject, NID_commonName, member.name, sizeof member.name);
    X509_NAME_get_text_by_NID(subject, NID_organizationalUnitName, kind, sizeof kind);
    X509_NAME_get_text_by_NID(subject, NID_userId, id, sizeof id);
    member.kind = g_str_equal(kind, member_kind_names[MEMBER_SITE]) ? MEMBER_SITE : MEMBER_USER;
    member.id = g_ascii_strtoll(id, NULL, 10);
    return member;
}

int64_t certificate_issued_at(const X509 *certificate)
{
    return certificate_time(X509_get0_notBefore(certificate)) + CERTIFICATE_BACKDATE_S * 1000;
}

X509_CRL *crl_from_pem(const char *pem)
{
    g_autoptr(BIO) stream = BIO_new_mem_buf(pem, -1);

    return PEM_read_bio_X509_CRL(stream, NULL, NULL, "");
}

char *crl_to_pem(const X509_CRL *crl)
{
    g_autoptr(BIO) stream = BIO_new(BIO_s_mem());

    PEM_write_bio_X509_CRL(stream, crl);
    return stream_text(stream);
}

X509_REQ *signing_request_from_pem(const char *pem)
{
    g_autoptr(BIO) stream = BIO_new_mem_buf(pem, -1);

    return PEM_read_bio_X509_REQ(stream, NULL, NULL, "");
}

char *signing_request_for(EVP_PKEY *key)
{
    g_autoptr(X509_REQ) request = X509_REQ_new();
    g_autoptr(BIO) stream = BIO_new(BIO_s_mem());

    X509_REQ_set_pubkey(request, key);
    X509_REQ_sign(request, key, EVP_sha256());
    PEM_write_bio_X509_REQ(stream, request);
    return stream_text(stream);
}
