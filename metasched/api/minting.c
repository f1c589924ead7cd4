/* Secrets have 256 random bits, so a plain hash of them cannot be searched. */
#include "metasched/api/minting.h"

#include "metasched/api/browser.h"
#include "security/invitation.h"

char *secret_hash(const char *secret)
{
    return text_sha256(secret, strlen(secret));
}

struct secret secret_new(void)
{
    char *text = text_random_hex(TOKEN_SECRET_BYTES);

    return (struct secret){text, secret_hash(text)};
}

void secret_clear(struct secret *secret)
{
    g_free(secret->text);
    g_free(secret->hash);
}

json_t *mint_token(struct call *call, struct new_pass pass, GError **error)
{
    g_autofree char *secret = text_random_hex(TOKEN_SECRET_BYTES);
    g_autofree char *token = invitation_format(
        WORD_TOKEN, call->centre->urls, authority_fingerprint(call->centre->authority), secret);
    g_autofree char *hash = secret_hash(token);

    pass.kind = PASS_TOKEN;
    pass.secret_hash = hash;
    json_t *made = pass_add(call->store, &pass, error);

    json_object_set_new(made, "token", json_string(token));
    return made;
}

bool mint_session(struct call *call, struct new_pass pass, GError **error)
{
    auto_secret secret = secret_new();

    pass.kind = PASS_SESSION;
    pass.secret_hash = secret.hash;
    g_autoptr(json_t) made = pass_add(call->store, &pass, error);

    if (made)
        browser_set_cookie(call, COOKIE_SESSION, secret.text, pass.lifetime_s);
    return made != NULL;
}
