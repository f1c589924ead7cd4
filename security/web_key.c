/* No algorithm here takes a shared secret, and none is "none". */
#include "security/web_key.h"

#include "security/base64url.h"
#include "security/pem.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>

enum { RSA_MIN_BITS = 2048 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ECDSA_SIG, ECDSA_SIG_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM, OSSL_PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

enum family { FAMILY_PKCS1, FAMILY_PSS, FAMILY_ECDSA, FAMILY_EDDSA };

/* A key that names no algorithm has the first that fits it. */
static const struct algorithm {
    const char *name;
    enum family family;
    const char *type;
    const char *digest;
    const char *curve;
    size_t width; /* of a coordinate, in bytes */
} algorithms[] = {
    {"RS256", FAMILY_PKCS1, "RSA", "SHA256"},
    {"RS384", FAMILY_PKCS1, "RSA", "SHA384"},
    {"RS512", FAMILY_PKCS1, "RSA", "SHA512"},
    {"PS256", FAMILY_PSS, "RSA", "SHA256"},
    {"PS384", FAMILY_PSS, "RSA", "SHA384"},
    {"PS512", FAMILY_PSS, "RSA", "SHA512"},
    {"ES256", FAMILY_ECDSA, "EC", "SHA256", "P-256", 32},
    {"ES384", FAMILY_ECDSA, "EC", "SHA384", "P-384", 48},
    {"ES512", FAMILY_ECDSA, "EC", "SHA512", "P-521", 66},
    {"EdDSA", FAMILY_EDDSA, "OKP", NULL, "Ed25519", 32},
};

struct web_key {
    const struct algorithm *algorithm;
    EVP_PKEY *key;
};

static bool is_absent_or(const json_t *jwk, const char *field, const char *value)
{
    return !json_object_get(jwk, field) || g_strcmp0(json_get_text(jwk, field), value) == 0;
}

static const struct algorithm *algorithm_of(const json_t *jwk)
{
    for (const struct algorithm *one = algorithms; one < algorithms + G_N_ELEMENTS(algorithms);
         one++)
        if (g_strcmp0(json_get_text(jwk, "kty"), one->type) == 0 &&
            g_strcmp0(json_get_text(jwk, "crv"), one->curve) == 0 &&
            is_absent_or(jwk, "alg", one->name))
            return one;
    return NULL;
}

static BIGNUM *read_number(const json_t *jwk, const char *field)
{
    g_autoptr(GBytes) bytes = base64url_decode(json_get_text(jwk, field));

    return bytes ? BN_bin2bn(g_bytes_get_data(bytes, NULL), (int)g_bytes_get_size(bytes), NULL)
                 : NULL;
}

static EVP_PKEY *build_key(const char *type, OSSL_PARAM_BLD *builder)
{
    g_autoptr(OSSL_PARAM) parameters = OSSL_PARAM_BLD_to_param(builder);
    g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    EVP_PKEY *key = NULL;

    if (parameters && EVP_PKEY_fromdata_init(context) == 1)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    return key;
}

/* With an exponent of 1, anyone could sign. */
static EVP_PKEY *read_rsa(const json_t *jwk)
{
    g_autoptr(BIGNUM) modulus = read_number(jwk, "n");
    g_autoptr(BIGNUM) exponent = read_number(jwk, "e");
    g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();

    if (!modulus || !exponent || BN_num_bits(modulus) < RSA_MIN_BITS || BN_num_bits(exponent) < 2)
        return NULL;
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
    return build_key("RSA", builder);
}

/* OpenSSL refuses a point that is not on the curve. */
static EVP_PKEY *read_point(const json_t *jwk, const struct algorithm *algorithm)
{
    g_autoptr(BIGNUM) x = read_number(jwk, "x");
    g_autoptr(BIGNUM) y = read_number(jwk, "y");
    g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    const size_t width = algorithm->width;
    g_autofree unsigned char *point = g_malloc(1 + 2 * width);

    point[0] = POINT_CONVERSION_UNCOMPRESSED;
    if (!x || BN_bn2binpad(x, point + 1, (int)width) < 0)
        return NULL;
    if (algorithm->family == FAMILY_EDDSA)
        return EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, point + 1, width);
    if (!y || BN_bn2binpad(y, point + 1 + width, (int)width) < 0)
        return NULL;
    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, algorithm->curve, 0);
    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point, 1 + 2 * width);
    return build_key("EC", builder);
}

struct web_key *web_key_read(const json_t *jwk)
{
    const struct algorithm *algorithm = is_absent_or(jwk, "use", "sig") ? algorithm_of(jwk) : NULL;

    if (!algorithm)
        return NULL;
    EVP_PKEY *key = algorithm->curve ? read_point(jwk, algorithm) : read_rsa(jwk);

    ERR_clear_error();
    return key ? g_memdup2(&(struct web_key){algorithm, key}, sizeof(struct web_key)) : NULL;
}

void web_key_free(struct web_key *key)
{
    EVP_PKEY_free(key->key);
    g_free(key);
}

const char *web_key_algorithm(const struct web_key *key)
{
    return key->algorithm->name;
}

/* A token has the two numbers side by side, and OpenSSL takes DER. */
static GBytes *ecdsa_to_der(GBytes *signature, size_t width)
{
    const unsigned char *both = g_bytes_get_data(signature, NULL);
    g_autoptr(ECDSA_SIG) pair = ECDSA_SIG_new();
    unsigned char *der = NULL;

    if (g_bytes_get_size(signature) != 2 * width)
        return g_bytes_new(NULL, 0);
    ECDSA_SIG_set0(pair, BN_bin2bn(both, (int)width, NULL),
                   BN_bin2bn(both + width, (int)width, NULL));
    const int size = i2d_ECDSA_SIG(pair, &der);
    GBytes *bytes = g_bytes_new(der, (gsize)MAX(size, 0));

    OPENSSL_free(der);
    return bytes;
}

bool web_key_verify(const struct web_key *key, const char *text, size_t size, GBytes *signature)
{
    const struct algorithm *algorithm = key->algorithm;
    g_autoptr(GBytes) proof = algorithm->family == FAMILY_ECDSA
                                  ? ecdsa_to_der(signature, algorithm->width)
                                  : g_bytes_ref(signature);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *options = NULL;
    const bool verified =
        g_bytes_get_size(proof) > 0 &&
        EVP_DigestVerifyInit_ex(context, &options, algorithm->digest, NULL, NULL, key->key, NULL) ==
            1 &&
        (algorithm->family != FAMILY_PSS ||
         (EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1 &&
          EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) == 1)) &&
        EVP_DigestVerify(context, g_bytes_get_data(proof, NULL), g_bytes_get_size(proof),
                         (const unsigned char *)text, size) == 1;

    ERR_clear_error();
    return verified;
}
