/* JSON web keys. The key alone decides the one algorithm that it verifies with. */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

struct web_key;

/* NULL unless it is a public key for signatures, of a known kind and strong enough. */
struct web_key *web_key_read(const json_t *jwk);
void web_key_free(struct web_key *key);
DEFINE_OWNED(web_key, web_key_free)

/* Such as "RS256". */
const char *web_key_algorithm(const struct web_key *key);

bool web_key_verify(const struct web_key *key, const char *text, size_t size, GBytes *signature);
