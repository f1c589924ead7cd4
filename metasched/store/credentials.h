/* Invitations and certificates. Secrets and keys are known here only by their hashes. */
#pragma once

#include "common/member.h"
#include "metasched/store/store.h"

struct issued {
    const char *pem;
    const char *fingerprint;
    int64_t expires_at;
    int64_t authority; /* its number */
};

/* Takes the place of any unused invitation of the member. */
bool invitation_add(struct store *store, const struct member *member, const char *secret_hash,
                    int64_t expires_at, GError **error);

/* Whom an invitation is for. Refuses one that is unknown or has expired. */
bool invitation_holder(struct store *store, const char *secret_hash, struct member *member,
                       GError **error);

/* Spends the invitation on a key, and returns the certificate that goes with it: `issued`, or on
 * a repeat with the same key the earlier one. A site's other certificates end. */
char *invitation_redeem(struct store *store, const struct member *member, const char *secret_hash,
                        const char *key_hash, const struct issued *issued, GError **error);

/* Refuses a certificate that is unknown or revoked. */
bool certificate_holder(struct store *store, const char *fingerprint, struct member *member,
                        GError **error);

/* A certificate that the authority has signed. Its times are in whole seconds. */
struct presented {
    const char *fingerprint;
    struct member subject;
    int64_t issued_at;
    int64_t expires_at;
};

/* Records it if it was issued in the time that a recovery lacks, to a user whom the database knows
 * or to a site. Otherwise does nothing. */
bool certificate_recover(struct store *store, const struct presented *presented, GError **error);

/* Records `issued`, provided that the certificate `fingerprint` still stands. */
bool certificate_renew(struct store *store, const struct member *member, const char *fingerprint,
                       const struct issued *issued, GError **error);
