/* Those who vouch for outside identities, and the rules that make such an identity a user. */
#pragma once

#include "common/member.h"
#include "metasched/store/store.h"

enum issuer_kind { ISSUER_PROVIDER, ISSUER_AUTHORITY };
extern const char *const issuer_kind_names[];

/* The claim that an issuer knows someone by for good. Of a certificate, its subject. */
#define SUBJECT_CLAIM "sub"

/* Within the transaction that stores the rest of it. */
bool issuer_add(struct store *store, enum issuer_kind kind, const char *name, int64_t *id,
                GError **error);

/* Its rules go with it, and so do the sessions and tokens that they let in. */
bool issuer_remove(struct store *store, enum issuer_kind kind, const char *name, GError **error);

struct identity {
    enum issuer_kind kind;
    const char *issuer;
    const char *claim;
    const char *value;
};

/* Returns the rule in the form of the API. It lets a revoked user in again. */
json_t *identity_add(struct store *store, const struct identity *identity,
                     const struct member *user, GError **error);
json_t *identities_list(struct store *store, GError **error);
bool identity_remove(struct store *store, int64_t id, GError **error);

/* Who someone with these `claims` (an object) is, and by which rule. A rule for the subject comes
 * before all others. ERR_UNAUTHENTICATED, which is not worded for the caller, says that no rule
 * fits or that rules for several users do. */
bool identity_holder(struct store *store, enum issuer_kind kind, const char *issuer,
                     const json_t *claims, struct member *user, int64_t *rule, GError **error);
