/* The federation's certificate authority. Members get certificates for clients only, and the API
 * for a server only, so that no member can pose as the centre. Safe from any thread. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"
#include "security/role.h"

#include <stdint.h>

/* A certificate is good from this long before it was made, for clocks that differ. */
enum { CERTIFICATE_BACKDATE_S = 3600 };

struct authority;

/* A new authority's key and certificate, as PEM. */
char *authority_generate(void);

struct authority *authority_load(const char *pem, GError **error);
void authority_free(struct authority *authority);
DEFINE_OWNED(authority, authority_free)

const char *authority_certificate(const struct authority *authority);
const char *authority_fingerprint(const struct authority *authority);

/* A fresh key and a certificate for `host`, a name or an address, as PEM. */
char *authority_server_credentials(const struct authority *authority, const char *host,
                                   GError **error);

/* A key whose holder has signed a request for a certificate. */
struct applicant;

struct applicant *applicant_from_request(const char *pem, GError **error);
void applicant_free(struct applicant *applicant);
DEFINE_OWNED(applicant, applicant_free)
char *applicant_key_hash(const struct applicant *applicant);

struct certificate {
    char *pem;
    char *fingerprint;
    int64_t expires_at;
};

void certificate_free(struct certificate *certificate);
DEFINE_OWNED(certificate, certificate_free)

/* Nothing but the key is taken from the applicant's request. */
struct certificate *authority_issue(const struct authority *authority,
                                    const struct applicant *applicant, enum member_kind kind,
                                    const char *name, int64_t lifetime_s);

/* Checks that a client's certificate, in DER, is from this authority, for a client, and in date.
 * Whose it is, and whether it is revoked, the store knows by the fingerprint. */
struct certificate *authority_verify(const struct authority *authority, const void *der,
                                     size_t size, GError **error);
