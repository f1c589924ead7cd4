/* Key and certificate share one file, so that one rename replaces both. */
#include "security/papers.h"

#include "common/text.h"

enum { PAPER_FORMAT = 1, PAPER_MAX_BYTES = 1 << 20 };

void paper_clear(struct paper *paper)
{
    json_decref(paper->note);
    g_free(paper->pem);
}

static bool take_apart(const GString *text, struct paper *paper, GError **error)
{
    const size_t noted = text->str[0] == '{' ? strcspn(text->str, "\n") : 0;

    paper->pem = g_strdup(text->str + noted + (text->str[noted] == '\n'));
    paper->note = noted ? json_parse(text->str, noted, error) : json_object();
    if (json_get_int(paper->note, "format") <= PAPER_FORMAT)
        return paper->note != NULL;
    error_set(error, ERR_WRONG_VERSION, _("the file was written by a later release"));
    error_detail(error, _("It has format %d, and this release knows up to %d."),
                 (int)json_get_int(paper->note, "format"), PAPER_FORMAT);
    return false;
}

bool paper_read(const struct settings *settings, const char *name, struct paper *paper,
                GError **error)
{
    g_autofree char *path = settings_path(settings, name);
    g_autoptr(GString) text = path ? text_read_file(path, PAPER_MAX_BYTES, error) : NULL;

    if (!path)
        error_set(error, ERR_INVALID_SETTINGS, _("the setting is missing"));
    if (text && take_apart(text, paper, error))
        return true;
    settings_blame(settings, name, error);
    return false;
}

bool paper_write(const char *path, const json_t *note, const char *pem, GError **error)
{
    g_autoptr(json_t) whole = json_pack("{s:i}", "format", PAPER_FORMAT);

    json_object_update(whole, (json_t *)note);
    g_autofree char *line = json_dumps(whole, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_autofree char *text = g_strconcat(line, "\n", pem, NULL);

    return settings_write(path, text, error);
}

bool paper_write_trust(const char *path, const json_t *centre, char *const *configured,
                       char *const *urls, GError **error)
{
    struct reader in = reader_begin(centre, error);

    reader_require(&in, "stamp");
    reader_require(&in, "trusted");
    const char *stamp = reader_text(&in, "stamp", STAMP_LENGTH);
    g_auto(GStrv) trusted = reader_strings(&in, "trusted", SIZE_MAX, PAPER_MAX_BYTES);

    if (!reader_end(&in, UNKNOWN_IGNORED))
        return false;
    g_autofree char *pem = g_strjoinv("", trusted);
    g_autoptr(json_t) note =
        json_pack("{s:s, s:o, s:o}", "stamp", stamp, "configured", json_from_strings(configured),
                  "urls", json_from_strings(urls));

    return paper_write(path, note, pem, error);
}

char *paper_obtain(struct http *http, const char *route, json_t *body, EVP_PKEY *key,
                   const char *path, GError **error)
{
    g_autoptr(json_t) request = body;
    g_autofree char *csr = signing_request_for(key);

    json_object_set_new(request, "csr", json_string(csr));
    g_autoptr(json_t) reply = http_json(http, "POST", route, request, REPEAT_SAFE, error);

    if (!reply)
        return NULL;
    if (!json_get_text(reply, "certificate") || !json_get_text(reply, "name")) {
        error_set(error, ERR_INTERNAL, _("the centre sent no certificate"));
        return NULL;
    }
    g_autofree char *key_pem = key_to_pem(key);
    g_autofree char *both = g_strconcat(key_pem, json_get_text(reply, "certificate"), NULL);

    return paper_write(path, NULL, both, error) ? g_strdup(json_get_text(reply, "name")) : NULL;
}
