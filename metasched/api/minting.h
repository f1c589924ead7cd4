/* Making passes. Only the hash of a secret is stored, and the secret is told once. */
#pragma once

#include "metasched/api/call.h"

struct secret {
    char *text;
    char *hash;
};

/* What the store knows a pass or an invitation by. */
char *secret_hash(const char *secret);

struct secret secret_new(void);
void secret_clear(struct secret *secret);
#define auto_secret __attribute__((cleanup(secret_clear))) struct secret

/* Both supply the kind and the secret that `pass` lacks. A token is returned as pass_add() does,
 * with "token". A session becomes the reply's cookie. */
json_t *mint_token(struct call *call, struct new_pass pass, GError **error);
bool mint_session(struct call *call, struct new_pass pass, GError **error);
