/* Writing and reading invitations. */
#include "security/invitation.h"

#include "common/json.h"
#include "common/manifest.h"
#include "common/text.h"

#define PREFIX "gridspan-"

char *invitation_format(enum member_kind kind, char *const *urls, const char *fingerprint,
                        const char *secret)
{
    g_autofree char *list = g_strjoinv(",", (char **)urls);
    g_autofree char *encoded = g_base64_encode((const guchar *)list, strlen(list));

    encoded[strcspn(encoded, "=")] = '\0';
    g_strdelimit(g_strdelimit(encoded, "+", '-'), "/", '_');
    return g_strdup_printf(PREFIX "%s.%s.%s.%s", member_kind_names[kind], encoded, fingerprint,
                           secret);
}

static GStrv decode_urls(const char *encoded)
{
    g_autofree char *padded =
        g_strdup_printf("%s%.*s", encoded, (int)(-strlen(encoded) % 4), "===");
    gsize size;
    g_autofree guchar *bytes =
        g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &size);
    g_autofree char *list = g_strndup((const char *)bytes, size);

    return g_strsplit(list ? list : "", ",", -1);
}

static struct invitation *from_parts(char *const *parts)
{
    if (g_strv_length((char **)parts) != 4 || !g_str_has_prefix(parts[0], PREFIX))
        return NULL;
    const int kind = enum_from_name(member_kind_names, parts[0] + strlen(PREFIX));
    g_auto(GStrv) urls = decode_urls(parts[1]);

    if (kind < 0 || !centre_urls_check(urls, NULL) || !text_is_hex(parts[2], HASH_LENGTH) ||
        !text_is_hex(parts[3], 2 * INVITATION_SECRET_BYTES))
        return NULL;
    struct invitation *invitation = g_new(struct invitation, 1);

    *invitation =
        (struct invitation){kind, g_steal_pointer(&urls), g_strdup(parts[2]), g_strdup(parts[3])};
    return invitation;
}

struct invitation *invitation_parse(const char *text, GError **error)
{
    g_auto(GStrv) pieces = g_strsplit_set(text, " \t\r\n", -1);
    g_autofree char *word = g_strjoinv("", pieces);
    g_auto(GStrv) parts = g_strsplit(word, ".", -1);
    struct invitation *invitation = from_parts(parts);

    if (!invitation) {
        error_set(error, ERR_INVALID_INPUT, _("this is not a whole invitation"));
        error_hint(error, _("Copy all of it. It is one long word that begins with \"%s\"."),
                   PREFIX);
    }
    return invitation;
}

void invitation_free(struct invitation *invitation)
{
    if (!invitation)
        return;
    g_strfreev(invitation->urls);
    g_free(invitation->fingerprint);
    g_free(invitation->secret);
    g_free(invitation);
}

GUri *centre_url_parse(const char *url, GError **error)
{
    GUri *uri =
        g_regex_match_simple("^https://([a-z0-9._-]+|\\[[0-9a-f:.]+\\])(:[1-9][0-9]*)?/?\\z", url,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0)
            ? g_uri_parse(url, G_URI_FLAGS_NONE, NULL)
            : NULL;

    if (!uri) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.200s\" is not a centre's URL"), url);
        error_hint(error, _("Write it like https://grid.example.org:8443."));
    }
    return uri;
}

bool centre_urls_check(char **urls, GError **error)
{
    if (names_empty(urls) || g_strv_length(urls) > CENTRE_MAX_URLS)
        return fail(error, ERR_INVALID_INPUT, _("a centre has from 1 to %d URLs"), CENTRE_MAX_URLS);
    for (; *urls; urls++) {
        g_autoptr(GUri) uri = centre_url_parse(*urls, error);

        if (!uri)
            return false;
        if (g_str_has_suffix(*urls, "/"))
            (*urls)[strlen(*urls) - 1] = '\0';
    }
    return true;
}
