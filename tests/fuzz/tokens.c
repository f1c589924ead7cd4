/* What people sign in with: ID tokens with their keys, and the words that pin an authority. */
#include "security/base64url.h"
#include "security/id_token.h"
#include "security/invitation.h"
#include "security/pem.h"
#include "tests/fuzz/fuzz.h"

enum { NOW_S = 1800000000, ED25519_BYTES = 32 };

static json_t *verify(const char *token, const json_t *keys)
{
    const struct expectation expected = {keys, "https://issuer", "client", "nonce", NOW_S};
    GError *error = NULL;
    json_t *claims = id_token_verify(token, &expected, &error);

    if (fuzz_outcome(claims, &error)) {
        g_assert_cmpstr(json_get_text(claims, "iss"), ==, expected.issuer);
        g_assert_cmpstr(json_get_text(claims, "nonce"), ==, expected.nonce);
        g_assert_true(json_get_text(claims, "sub") && *json_get_text(claims, "sub"));
        g_assert_true(json_number_value(json_object_get(claims, "exp")) > NOW_S - ID_TOKEN_SKEW_S);
        g_assert_true(id_token_keys_usable(keys));
    }
    return claims;
}

/* A token, and then the provider's keys. */
static void verify_whole(char *text)
{
    const char *token = fuzz_next(&text);
    g_autoptr(json_t) keys = fuzz_json(text, strlen(text));

    json_decref(verify(token, keys));
}

/* A header, and then claims. They are signed here, since no fuzzer gets past a signature. */
static void verify_signed(char *text)
{
    static const unsigned char seed[ED25519_BYTES] = {1};
    g_autoptr(EVP_PKEY) key =
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof seed);
    unsigned char point[ED25519_BYTES], signature[2 * ED25519_BYTES];
    const char *plain = fuzz_next(&text);
    g_autofree char *header = base64url_encode(plain, strlen(plain));
    g_autofree char *claims = base64url_encode(text, strlen(text));
    g_autofree char *body = g_strjoin(".", header, claims, NULL);
    EVP_MD_CTX *context = EVP_MD_CTX_new();

    EVP_PKEY_get_raw_public_key(key, point, &(size_t){sizeof point});
    EVP_DigestSignInit(context, NULL, NULL, NULL, key);
    EVP_DigestSign(context, signature, &(size_t){sizeof signature}, (unsigned char *)body,
                   strlen(body));
    EVP_MD_CTX_free(context);

    g_autofree char *x = base64url_encode(point, sizeof point);
    g_autoptr(json_t) keys = json_pack("[{s:s, s:s, s:s}]", "kty", "OKP", "crv", "Ed25519", "x", x);

    for (int spoilt = 0; spoilt < 2; spoilt++, signature[0] ^= 1) {
        g_autofree char *proof = base64url_encode(signature, sizeof signature);
        g_autofree char *token = g_strjoin(".", body, proof, NULL);
        g_autoptr(json_t) accepted = verify(token, keys);

        g_assert_false(spoilt && accepted);
    }
}

static void read_word(char *text)
{
    GError *error = NULL;
    owned(invitation) word = invitation_parse(text, &error);

    if (!fuzz_outcome(word, &error))
        return;
    g_autofree char *written =
        invitation_format(word->kind, word->urls, word->fingerprint, word->secret);
    owned(invitation) again = invitation_parse(written, NULL);

    g_assert_true(g_regex_match_simple("^[\\w.-]+\\z", word->word, G_REGEX_RAW, 0));
    g_assert_true(again && again->kind == word->kind);
    g_assert_cmpstrv(again->urls, word->urls);
    g_assert_cmpstr(again->secret, ==, word->secret);
}

void fuzz_target(GString *input)
{
    static const struct fuzz_case cases[] = {
        {"whole", verify_whole}, {"signed", verify_signed}, {"word", read_word}};

    fuzz_choose(cases, G_N_ELEMENTS(cases), input);
}
