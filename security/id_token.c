/* A token's header only says which of the provider's keys to try. Keys and addresses that it brings
 * itself are never looked at. */
#include "security/id_token.h"

#include "security/base64url.h"
#include "security/web_key.h"

enum { SUBJECT_MAX_BYTES = 255, KEYS_MAX = 100 };

#define refuse(error, ...) fail(error, ERR_UNAUTHENTICATED, __VA_ARGS__)

static json_t *read_object(const char *encoded)
{
    g_autoptr(GBytes) bytes = base64url_decode(encoded);
    g_autoptr(json_t) json =
        bytes && g_bytes_get_size(bytes) > 0
            ? json_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)
            : NULL;

    return json_is_object(json) ? g_steal_pointer(&json) : NULL;
}

static bool has_text(const json_t *object, const char *field, const char *text)
{
    return g_strcmp0(json_get_text(object, field), text) == 0;
}

static bool check_signature(const char *token, const json_t *header, GBytes *signature,
                            const json_t *keys, GError **error)
{
    const json_t *id = json_object_get(header, "kid");
    bool tried = false;

    if (json_object_get(header, "crit"))
        return refuse(error, _("the ID token needs an extension"));
    for (size_t i = 0; i < MIN(json_array_size(keys), KEYS_MAX); i++) {
        const json_t *jwk = json_array_get(keys, i);
        owned(web_key) key =
            !id || json_equal(id, json_object_get(jwk, "kid")) ? web_key_read(jwk) : NULL;

        if (!key || !has_text(header, "alg", web_key_algorithm(key)))
            continue;
        if (web_key_verify(key, token, (size_t)(strrchr(token, '.') - token), signature))
            return true;
        tried = true;
    }
    return refuse(error, tried ? _("the ID token's signature is wrong")
                               : _("the provider has no key of the ID token's name and algorithm"));
}

/* A token for several parties must say that it was issued to this one. */
static bool is_for(const json_t *claims, const char *client_id)
{
    const json_t *audience = json_object_get(claims, "aud");
    bool named = has_text(claims, "aud", client_id);

    for (size_t i = 0; i < json_array_size(audience); i++)
        named |= g_strcmp0(json_string_value(json_array_get(audience, i)), client_id) == 0;
    return named && (has_text(claims, "azp", client_id) ||
                     (!json_object_get(claims, "azp") && json_array_size(audience) <= 1));
}

static bool check_times(const json_t *claims, int64_t now_s, GError **error)
{
    const json_t *expiry = json_object_get(claims, "exp");
    const json_t *issue = json_object_get(claims, "iat");
    const json_t *start = json_object_get(claims, "nbf");

    if (!json_is_number(expiry) || !json_is_number(issue) || (start && !json_is_number(start)))
        return refuse(error, _("the ID token lacks its times"));
    if (json_number_value(expiry) <= (double)(now_s - ID_TOKEN_SKEW_S))
        return refuse(error, _("the ID token has expired"));
    return MAX(json_number_value(issue), json_number_value(start)) <=
               (double)(now_s + ID_TOKEN_SKEW_S) ||
           refuse(error, _("the ID token is not good yet"));
}

static bool check_claims(const json_t *claims, const struct expectation *expected, GError **error)
{
    const char *subject = json_get_text(claims, "sub");

    if (!has_text(claims, "iss", expected->issuer))
        return refuse(error, _("the ID token is from another issuer"));
    if (!is_for(claims, expected->client_id))
        return refuse(error, _("the ID token is for another client"));
    if (expected->nonce && !has_text(claims, "nonce", expected->nonce))
        return refuse(error, _("the ID token is for another sign-in"));
    if (!subject || !*subject || strlen(subject) > SUBJECT_MAX_BYTES)
        return refuse(error, _("the ID token names no subject"));
    return check_times(claims, expected->now_s, error);
}

json_t *id_token_verify(const char *token, const struct expectation *expected, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(strlen(token) <= ID_TOKEN_MAX_BYTES ? token : "", ".", 3);
    const bool is_whole = g_strv_length(parts) == 3;
    g_autoptr(json_t) header = is_whole ? read_object(parts[0]) : NULL;
    g_autoptr(json_t) claims = is_whole ? read_object(parts[1]) : NULL;
    g_autoptr(GBytes) signature = is_whole ? base64url_decode(parts[2]) : NULL;

    if (!header || !claims || !signature) {
        error_set(error, ERR_UNAUTHENTICATED, _("the ID token is malformed"));
        return NULL;
    }
    return check_signature(token, header, signature, expected->keys, error) &&
                   check_claims(claims, expected, error)
               ? g_steal_pointer(&claims)
               : NULL;
}

bool id_token_keys_usable(const json_t *keys)
{
    for (size_t i = 0; i < MIN(json_array_size(keys), KEYS_MAX); i++) {
        owned(web_key) key = web_key_read(json_array_get(keys, i));

        if (key)
            return true;
    }
    return false;
}
