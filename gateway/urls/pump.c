/* The loop behind pump.h. */
#include "gateway/urls/pump.h"

#include "common/text.h"
#include "common/tree.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

enum { BLOCK_BYTES = 256 << 10 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

static bool move_block(const struct pump *pump, char *block, size_t size, int64_t at,
                       GError **error)
{
    if (*pump->stop)
        return fail(error, ERR_WRONG_STATE, _("it was stopped"));
    const ssize_t got = fd_read_at(pump->from, block, size, pump->offset + at);
    if (got < 0)
        return fail_errno(error, _("could not read the file"));
    if (got != (ssize_t)size)
        return fail(error, ERR_FILE, _("the file has shrunk"));
    return pump->to < 0 || fd_write_all(pump->to, block, size) ||
           fail_errno(error, _("could not write the file"));
}

char *pump_run(const struct pump *pump, GError **error)
{
    g_autoptr(EVP_MD_CTX) digest = EVP_MD_CTX_new();
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    unsigned char hash[SHA256_DIGEST_LENGTH];

    EVP_DigestInit_ex(digest, EVP_sha256(), NULL);
    for (int64_t at = 0; at < pump->length; at += BLOCK_BYTES) {
        const size_t size = (size_t)MIN(BLOCK_BYTES, pump->length - at);

        if (!move_block(pump, block, size, at, error))
            return NULL;
        EVP_DigestUpdate(digest, block, size);
    }
    EVP_DigestFinal_ex(digest, hash, NULL);
    return text_hex(hash, sizeof hash);
}
