/* GLib's decoder passes over what it does not know, so its result is encoded again to check it. */
#include "security/base64url.h"

char *base64url_encode(const void *data, size_t size)
{
    char *text = g_base64_encode(data, size);

    text[strcspn(text, "=")] = '\0';
    return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

GBytes *base64url_decode(const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *padded = g_strdup_printf("%s%.*s", text, (int)(-strlen(text) % 4), "===");
    gsize size;
    g_autofree guchar *data =
        g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &size);
    g_autofree char *again = base64url_encode(data, size);

    return g_str_equal(again, text) ? g_bytes_new_take(g_steal_pointer(&data), size) : NULL;
}
