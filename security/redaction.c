/* It errs on the side of leaving out: a webhook's secret can be in its path, and a key in a file.
 */
#include "security/redaction.h"

#include "common/text.h"

enum { TEXT_MAX_BYTES = 200 };

#define WITHHELD "(withheld)"

bool name_is_secret(const char *name)
{
    static const char *const parts[] = {"secret", "passw",     "passphrase", "token",      "key",
                                        "link",   "assertion", "credential", "invitation", "env"};
    g_autofree char *lower = g_ascii_strdown(name, -1);

    if (g_str_has_suffix(lower, "_lifetime"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(lower, parts[i]))
            return true;
    return false;
}

/* However badly its URL is typed, a webhook's secret is in it. */
static bool hides_address(const char *name, const json_t *value)
{
    static const char *const places[] = {"to", "url", "issuer", NULL};
    const char *text = json_string_value(value);

    return text && g_strv_contains(places, name) && strpbrk(text, ":/\\?#") &&
           !g_regex_match_simple("^https?://[\\w\\[]", text, G_REGEX_CASELESS, 0);
}

/* NULL if all of it may be shown. */
static json_t *redact_text(const char *text)
{
    const size_t length = strlen(text);
    const char *slashes = strstr(text, "://");

    if (length > TEXT_MAX_BYTES || strstr(text, "PRIVATE KEY")) {
        g_autofree char *hash = text_sha256(text, length);

        return json_sprintf("(%zu bytes, SHA-256 %s)", length, hash);
    }
    if (!slashes)
        return NULL;
    const char *at = strrchr(slashes, '@');
    const char *start = slashes + strlen("://");
    const size_t host = strcspn(start, "/?#");

    if (at)
        return json_sprintf("%.*s" WITHHELD, (int)(start - text), text);
    return start[host] && start[host + 1]
               ? json_sprintf("%.*s/" WITHHELD, (int)(start + host - text), text)
               : NULL;
}

json_t *json_redact(const json_t *value, bool *withheld)
{
    json_t *copy = json_is_string(value) ? redact_text(json_string_value(value)) : NULL;
    const char *name;
    json_t *item;
    size_t index;

    if (copy) {
        *withheld = true;
    } else if (json_is_array(value)) {
        copy = json_array();
        json_array_foreach (value, index, item)
            json_array_append_new(copy, json_redact(item, withheld));
    } else if (json_is_object(value)) {
        copy = json_object();
        json_object_foreach ((json_t *)value, name, item) {
            const bool secret = name_is_secret(name) || hides_address(name, item);

            *withheld |= secret;
            json_object_set_new(copy, name,
                                secret ? json_string(WITHHELD) : json_redact(item, withheld));
        }
    }
    return copy ? copy : json_deep_copy(value);
}
