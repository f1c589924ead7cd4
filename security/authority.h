/* The federation's certificate authority. Members get certificates for clients only, and the API
 * for a server only, so that no member can pose as the centre. Safe from any thread. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"
#include "security/role.h"

#include <stdint.h>

struct authority;

struct authority *authority_generate(void);

/* From its key and certificate. */
struct authority *authority_load(const char *pem, GError **error);
void authority_free(struct authority *authority);
DEFINE_OWNED(authority, authority_free)

/* In PEM. */
char *authority_key(const struct authority *authority);
const char *authority_certificate(const struct authority *authority);
const char *authority_fingerprint(const struct authority *authority);

/* A certificate for the successor's key, by which those who trust `authority` come to trust it. */
char *authority_endorse(const struct authority *authority, const struct authority *successor);

/* Before the authority is shared: the endorsements that lead to it, newest first, and the
 * certificates of earlier authorities whose members are still let in. */
void authority_add_endorsement(struct authority *authority, const char *pem);
void authority_trust(struct authority *authority, const char *pem);

/* A fresh key, a certificate for `hosts` (names or addresses) and the endorsements, as PEM. */
char *authority_server_credentials(const struct authority *authority, char *const *hosts,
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
    int64_t issued_at;
    struct member subject;
};

void certificate_free(struct certificate *certificate);
DEFINE_OWNED(certificate, certificate_free)

/* Nothing but the key is taken from the applicant's request. */
struct certificate *authority_issue(const struct authority *authority,
                                    const struct applicant *applicant, const struct member *member,
                                    int64_t lifetime_s);

/* Checks that a client's certificate, in DER, is from this authority, for a client, and in date.
 * Whose it is, and whether it is revoked, the store knows by the fingerprint. */
struct certificate *authority_verify(const struct authority *authority, const void *der,
                                     size_t size, GError **error);
