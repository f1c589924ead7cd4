/* Writing and reading invitations, tokens and addresses. */
#include "security/invitation.h"

#include "common/http.h"
#include "common/manifest.h"
#include "common/text.h"
#include "security/base64url.h"

#define PREFIX "gridspan-"

static const char *const kind_names[] = {"user", "site", "token", "centre", NULL};

char *invitation_format(enum word_kind kind, char *const *urls, const char *fingerprint,
                        const char *secret)
{
    g_autofree char *list = g_strjoinv(",", (char **)urls);
    g_autofree char *encoded = base64url_encode(list, strlen(list));

    return g_strdup_printf(PREFIX "%s.%s.%s%s%s", kind_names[kind], encoded, fingerprint,
                           secret ? "." : "", secret ? secret : "");
}

static GStrv decode_urls(const char *encoded)
{
    g_autoptr(GBytes) bytes = base64url_decode(encoded);
    g_autofree char *list =
        bytes ? g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;

    return g_strsplit(list ? list : "", ",", -1);
}

static bool check_secret(enum word_kind kind, char *const *rest)
{
    const size_t bytes = kind == WORD_TOKEN ? TOKEN_SECRET_BYTES : INVITATION_SECRET_BYTES;

    return kind == WORD_ADDRESS ? !rest[0] : rest[0] && !rest[1] && text_is_hex(rest[0], 2 * bytes);
}

static struct invitation *from_word(const char *word)
{
    g_auto(GStrv) parts = g_strsplit(word, ".", -1);

    if (g_strv_length(parts) < 3 || !g_str_has_prefix(parts[0], PREFIX))
        return NULL;
    const int kind = enum_from_name(kind_names, parts[0] + strlen(PREFIX));
    g_auto(GStrv) urls = decode_urls(parts[1]);

    if (kind < 0 || !centre_urls_check(urls, NULL) || !text_is_hex(parts[2], HASH_LENGTH) ||
        !check_secret(kind, parts + 3))
        return NULL;
    struct invitation *invitation = g_new(struct invitation, 1);

    *invitation = (struct invitation){kind, g_steal_pointer(&urls), g_strdup(parts[2]),
                                      g_strdup(parts[3]), g_strdup(word)};
    return invitation;
}

struct invitation *invitation_parse(const char *text, GError **error)
{
    g_auto(GStrv) pieces = g_strsplit_set(text, " \t\r\n", -1);
    g_autofree char *word = g_strjoinv("", pieces);
    struct invitation *invitation = from_word(word);

    if (!invitation) {
        error_set(error, ERR_INVALID_INPUT,
                  g_str_has_prefix(word, PREFIX "token")    ? _("this is not a whole token")
                  : g_str_has_prefix(word, PREFIX "centre") ? _("this is not a whole address")
                                                            : _("this is not a whole invitation"));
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
    g_free(invitation->word);
    g_free(invitation);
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
