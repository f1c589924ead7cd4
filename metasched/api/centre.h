/* What every call shares: what the API presents itself by, and what it keeps in memory. */
#pragma once

#include "common/http.h"
#include "metasched/store/store.h"
#include "security/authority.h"

struct centre {
    int64_t revision;
    GStrv urls;
    struct authority *authority;
    int64_t authority_number;
    GBytes *notice; /* the reply to /v1/authority */
    char stamp[STAMP_LENGTH + 1];

    /* Each guards itself. */
    struct trust_copy *outside;
    struct refusals *refusals;
    struct traffic *traffic;
    _Atomic int64_t *public_expiry_s; /* of the certificate for browsers; 0: there is none */
};

/* Migrates the database if need be. */
struct centre *centre_load(struct store *store, GError **error);
void centre_free(struct centre *centre);
DEFINE_OWNED(centre, centre_free)

/* A fresh key, and a certificate for the hosts of all its URLs. */
char *centre_credentials(const struct centre *centre, GError **error);

/* What `grid login` takes in place of an invitation, as a string. */
json_t *centre_address(const struct centre *centre);
