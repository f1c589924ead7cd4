/* Writing and reading invitations. */
#include "security/invitation.h"

#include "common/json.h"
#include "common/manifest.h"
#include "common/text.h"

#define PREFIX "gridspan-"

char *invitation_format(enum member_kind kind, const char *url, const char *fingerprint,
                        const char *secret)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)url, strlen(url));

    encoded[strcspn(encoded, "=")] = '\0';
    g_strdelimit(g_strdelimit(encoded, "+", '-'), "/", '_');
    return g_strdup_printf(PREFIX "%s.%s.%s.%s", member_kind_names[kind], encoded, fingerprint,
                           secret);
}

static char *decode_url(const char *encoded)
{
    g_autofree char *padded =
        g_strdup_printf("%s%.*s", encoded, (int)(-strlen(encoded) % 4), "===");
    gsize size;
    g_autofree guchar *url =
        g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &size);

    return g_strndup((const char *)url, size);
}

static struct invitation *from_parts(char *const *parts)
{
    if (g_strv_length((char **)parts) != 4 || !g_str_has_prefix(parts[0], PREFIX))
        return NULL;
    const int kind = enum_from_name(member_kind_names, parts[0] + strlen(PREFIX));
    g_autofree char *url = decode_url(parts[1]);
    g_autoptr(GUri) uri = centre_url_parse(url, NULL);

    if (kind < 0 || !uri || !text_is_hex(parts[2], HASH_LENGTH) ||
        !text_is_hex(parts[3], 2 * INVITATION_SECRET_BYTES))
        return NULL;
    struct invitation *invitation = g_new(struct invitation, 1);

    *invitation =
        (struct invitation){kind, g_steal_pointer(&url), g_strdup(parts[2]), g_strdup(parts[3])};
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
    g_free(invitation->url);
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
