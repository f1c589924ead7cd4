/* What a request signs in with. */
#pragma once

#include "common/manifest.h"
#include "metasched/store/passes.h"

enum credential_kind {
    CREDENTIAL_NONE,
    CREDENTIAL_CERTIFICATE, /* of the federation's own authority */
    CREDENTIAL_OUTSIDE,     /* any other certificate */
    CREDENTIAL_SESSION,
    CREDENTIAL_TOKEN,
};

struct credential {
    enum credential_kind kind;
    char fingerprint[HASH_LENGTH + 1]; /* the hash of the certificate or of the secret */

    /* Set when its holder is found. */
    enum scope scope;
    int64_t expires_at;
    struct ancestry heritage; /* for the passes that it makes */
};
