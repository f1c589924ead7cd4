/* Finding the placeholders in a text. */
#include "common/placeholder.h"

enum { MAX_WIDTH = 99 };

static char *expand(const char *text, const char *dollar, placeholder_resolver *resolve,
                    void *context, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);

    for (const char *at = text; *at; at++) {
        if (*at != '$') {
            g_string_append_c(out, *at);
        } else if (at[1] != '{') {
            g_string_append(out, dollar);
            at += at[1] == '$';
        } else {
            const char *end = strchr(at, '}');
            g_autofree char *name = end ? g_strndup(at + 2, (gsize)(end - at - 2)) : NULL;

            if (!end)
                error_set(error, ERR_INVALID_INPUT, _("\"%.40s\" has no closing brace"), at);
            if (!end || !resolve(name, out, context, error))
                return NULL;
            at = end;
        }
    }
    return g_string_free(g_steal_pointer(&out), FALSE);
}

char *placeholders_resolve(const char *text, placeholder_resolver *resolve, void *context,
                           GError **error)
{
    return expand(text, "$$", resolve, context, error);
}

static bool look_up(const char *name, GString *out, void *values, G_GNUC_UNUSED GError **error)
{
    g_auto(GStrv) halves = g_strsplit(name, ":", 2);
    const char *value = halves[0] ? json_get_text(values, halves[0]) : NULL;

    if (!value)
        return true;
    const size_t width =
        halves[1] && g_ascii_isdigit(*value) ? g_ascii_strtoull(halves[1], NULL, 10) : 0;
    for (size_t length = strlen(value); length < MIN(width, MAX_WIDTH); length++)
        g_string_append_c(out, '0');
    g_string_append(out, value);
    return true;
}

char *placeholders_fill(const char *text, const json_t *values)
{
    return text ? expand(text, "$", look_up, (void *)values, NULL) : NULL;
}
