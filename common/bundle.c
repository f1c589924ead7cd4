/* Making and splitting bundles. */
#include "common/bundle.h"

#include "common/manifest.h"

size_t bundle_cost(size_t size)
{
    return sizeof(guint32) + size;
}

bool bundle_has_room(size_t bytes, size_t count, size_t size)
{
    return count < BUNDLE_MAX_CHUNKS && bytes + bundle_cost(size) <= BUNDLE_MAX_BYTES;
}

void bundle_append(GByteArray *bundle, const void *data, size_t size)
{
    const guint32 length = g_htonl((guint32)size);

    g_byte_array_append(bundle, (const guint8 *)&length, sizeof length);
    g_byte_array_append(bundle, data, (guint)size);
}

GPtrArray *bundle_split(GBytes *bundle, GError **error)
{
    g_autoptr(GPtrArray) chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    gsize size;
    const char *data = g_bytes_get_data(bundle, &size);

    for (size_t at = 0; at < size;) {
        guint32 length = 0;

        if (size - at >= sizeof length)
            memcpy(&length, data + at, sizeof length);
        length = g_ntohl(length);
        if (length == 0 || length > CHUNK_SIZE || bundle_cost(length) > size - at) {
            error_set(error, ERR_INVALID_INPUT, _("the bundle is broken at byte %zu"), at);
            return NULL;
        }
        if (chunks->len == BUNDLE_MAX_CHUNKS) {
            error_set(error, ERR_TOO_LARGE, _("the bundle has more than %d chunks"),
                      BUNDLE_MAX_CHUNKS);
            return NULL;
        }
        g_ptr_array_add(chunks, g_bytes_new_from_bytes(bundle, at + sizeof length, length));
        at += bundle_cost(length);
    }
    return g_steal_pointer(&chunks);
}
