/* Reading what a user writes around a URL. No message quotes the value, which may hold a secret. */
#include "cli/submit/urls.h"

#define CHECKSUM_MARK "#sha256="

static const char *find_url(const char *value)
{
    if (url_begins(value))
        return value;
    for (const char *at = strchr(value, '='); at; at = strchr(at + 1, '='))
        if (url_begins(at + 1))
            return at + 1;
    return NULL;
}

bool urls_named(const char *value)
{
    return find_url(value);
}

/* With no name, or that of a folder, the file is called as in the URL. */
static char *input_path(const char *name, const char *url)
{
    if (*name && !g_str_has_suffix(name, "/"))
        return g_strdup(name);
    const char *last = strrchr(url, '/') + 1;
    g_autofree char *plain = g_uri_unescape_string(last, "/");

    return g_strconcat(name, plain ? plain : last, NULL);
}

bool urls_add(struct spec *spec, enum direction direction, const char *value, GError **error)
{
    const char *url = find_url(value);
    const char *fragment = strchr(url, '#');
    const char *begin = value + (g_str_has_prefix(value, "./") ? strlen("./") : 0);
    g_autofree char *name = g_strndup(begin, url > begin ? url - begin - 1 : 0);

    if (spec->remotes && spec->remotes->len == REMOTES_MAX)
        return fail(error, ERR_TOO_LARGE, _("a job can have at most %d URLs"), REMOTES_MAX);
    if (direction == DIRECTION_OUT && !*name)
        return fail(error, ERR_INVALID_INPUT, _("say which files go to the URL, as in GLOB=URL"));
    if (fragment && g_ascii_strncasecmp(fragment, CHECKSUM_MARK, strlen(CHECKSUM_MARK)) != 0)
        return fail(error, ERR_INVALID_INPUT,
                    _("only #sha256=HEX may follow a URL; write any other # as %%23"));
    struct remote *remote = remote_new(direction, NULL, url, error);
    if (!remote)
        return false;
    remote->path = direction == DIRECTION_IN
                       ? input_path(name, remote->url)
                       : g_strndup(name, strlen(name) - g_str_has_suffix(name, "/"));
    remote->sha256 = fragment ? g_ascii_strdown(fragment + strlen(CHECKSUM_MARK), -1) : NULL;
    remotes_add(&spec->remotes, remote);
    return true;
}
