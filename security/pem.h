/* Keys, certificates and signing requests to and from PEM. Keys made here are ECDSA on P-256.
 * Readers find their block anywhere in the text, and return NULL if there is none. */
#pragma once

#include "common/member.h"

#include <glib.h>
#include <openssl/x509.h>
#include <stdint.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free_all)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_REQ, X509_REQ_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_CRL, X509_CRL_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_STORE_CTX, X509_STORE_CTX_free)

/* A certificate is good from this long before it was made, for clocks that differ. */
enum { CERTIFICATE_BACKDATE_S = 3600 };

/* What has been written to a memory stream. */
char *stream_text(BIO *stream);

EVP_PKEY *key_generate(void);
EVP_PKEY *key_from_pem(const char *pem);
char *key_to_pem(const EVP_PKEY *key);

X509 *certificate_from_pem(const char *pem);
char *certificate_to_pem(const X509 *certificate);

/* The SHA-256 of the whole certificate, in hex. */
char *certificate_fingerprint(const X509 *certificate);

/* Milliseconds since the epoch. */
int64_t certificate_time(const ASN1_TIME *time);
int64_t certificate_issued_at(const X509 *certificate);

/* Whom the federation's authority made it for. It does not say who is an operator. */
struct member certificate_subject(const X509 *certificate);

X509_CRL *crl_from_pem(const char *pem);
char *crl_to_pem(const X509_CRL *crl);

X509_REQ *signing_request_from_pem(const char *pem);
char *signing_request_for(EVP_PKEY *key);
