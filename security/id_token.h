/* OpenID Connect's ID tokens: signed JSON that says who someone is. No I/O and no clock. */
#pragma once

#include "common/json.h"

enum { ID_TOKEN_MAX_BYTES = 64 * 1024, ID_TOKEN_SKEW_S = 120 };

struct expectation {
    const json_t *keys; /* the provider's, as a list of JSON web keys */
    const char *issuer;
    const char *client_id;
    const char *nonce; /* NULL if none was sent */
    int64_t now_s;
};

/* Returns its claims. The error is ERR_UNAUTHENTICATED, and names the true cause. */
json_t *id_token_verify(const char *token, const struct expectation *expected, GError **error);

/* Whether any of the keys could verify a token. */
bool id_token_keys_usable(const json_t *keys);
