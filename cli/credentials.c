/* The credentials file is not read as settings are, whose errors quote the line at fault. */
#include "cli/credentials.h"

#include "cli/client.h"
#include "common/settings.h"
#include "common/text.h"

#include <sys/stat.h>

enum { CREDENTIALS_MAX_BYTES = 1 << 20 };

struct credentials {
    bool loaded;
    GPtrArray *sections;   /* of struct remote, whose URL is a prefix; may be NULL */
    GHashTable *host_keys; /* from ssh, by its name for the server */
};

struct credentials *credentials_new(void)
{
    struct credentials *credentials = g_new0(struct credentials, 1);

    credentials->host_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return credentials;
}

void credentials_free(struct credentials *credentials)
{
    g_clear_pointer(&credentials->sections, g_ptr_array_unref);
    g_hash_table_unref(credentials->host_keys);
    g_free(credentials);
}

/* TYPE BASE64 from each line of public keys or known hosts. The first is asked of the server, so
 * RSA, which libssh2 may be unable to agree on, goes last. */
static char *extract_host_keys(const char *text)
{
    g_autoptr(GRegex) key =
        g_regex_new("^(?:[^#@\\s]\\S*[ \t]+)?((?:ssh|ecdsa)-\\S+)[ \t]+([A-Za-z0-9+/=]+)",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GString *keys = g_string_new(NULL);

    for (g_regex_match(key, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *line = g_match_info_expand_references(match, "\\1 \\2\n", NULL);
        g_string_insert(keys, g_str_has_prefix(line, "ssh-rsa") ? -1 : 0, line);
    }
    return g_string_free(keys, FALSE);
}

static char *read_named_file(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_str_has_prefix(name, "~/")
                                ? g_build_filename(g_get_home_dir(), name + 1, NULL)
                                : g_canonicalize_filename(name, folder);
    GString *text = text_read_file(path, REMOTE_MAX_DETAIL_BYTES, error);

    return text ? g_string_free(text, FALSE) : NULL;
}

static bool check_applies(const struct remote *section, enum remote_detail detail, GError **error)
{
    static const char *const schemes[REMOTE_DETAILS][6] = {
        [REMOTE_ENDPOINT] = {"s3"},
        [REMOTE_REGION] = {"s3"},
        [REMOTE_HOST_KEYS] = {"sftp"},
        [REMOTE_AUTHORITY] = {"https", "http", "s3", "ftps"},
        [REMOTE_USER] = {"https", "http", "sftp", "ftp", "ftps"},
        [REMOTE_PASSWORD] = {"https", "http", "sftp", "ftp", "ftps"},
        [REMOTE_TOKEN] = {"https", "http"},
        [REMOTE_QUERY] = {"https", "http"},
        [REMOTE_ACCESS_KEY] = {"s3"},
        [REMOTE_SECRET_KEY] = {"s3"},
        [REMOTE_SESSION_TOKEN] = {"s3"},
        [REMOTE_SSH_KEY] = {"sftp"},
        [REMOTE_PASSPHRASE] = {"sftp"},
    };
    const char *scheme = g_uri_peek_scheme(section->url);

    return g_strv_contains(schemes[detail], scheme) ||
           fail(error, ERR_INVALID_SETTINGS, _("%s is for a section such as [%s://...], not %s"),
                remote_detail_names[detail], schemes[detail][0], scheme);
}

static bool set_detail(struct remote *section, const char *folder, const char *written,
                       const char *value, GError **error)
{
    g_autofree char *key = g_strdelimit(g_ascii_strdown(written, -1), "-", '_');
    const bool from_file = g_str_has_suffix(key, "_file");

    key[strlen(key) - (from_file ? strlen("_file") : 0)] = '\0';
    const int detail = enum_from_name(remote_detail_names, key);
    if (detail < 0) {
        g_autofree char *known = g_strjoinv(", ", (char **)remote_detail_names);
        error_set(error, ERR_INVALID_SETTINGS, _("unknown setting"));
        error_hint(error, _("The settings are %s, each also with _file."), known);
        return false;
    }
    if (!check_applies(section, detail, error))
        return false;
    if (section->details[detail])
        return fail(error, ERR_INVALID_SETTINGS, _("%s is already set"), key);
    if (!from_file && (detail == REMOTE_SSH_KEY || detail == REMOTE_AUTHORITY))
        return fail(error, ERR_INVALID_SETTINGS, _("name a file, with %s_file"), key);
    g_autofree char *text = from_file ? read_named_file(folder, value, error) : g_strdup(value);
    if (!text)
        return false;
    g_autofree char *keys = detail == REMOTE_HOST_KEYS ? extract_host_keys(text) : NULL;
    remote_default(section, detail, keys ? keys : g_strstrip(text));
    return section->details[detail] ||
           fail(error, ERR_INVALID_SETTINGS,
                keys ? _("%s must be like ssh-ed25519 AAAA...") : _("%s is empty"), key);
}

static bool read_line(struct credentials *credentials, const char *folder, const char *line,
                      GError **error)
{
    const GPtrArray *sections = credentials->sections;

    if (!settings_check_spaces(line, error))
        return false;
    if (*line == '[' && g_str_has_suffix(line, "]")) {
        g_autofree char *prefix = g_strndup(line + 1, strlen(line) - 2);
        struct remote *section = remote_new(DIRECTION_IN, NULL, g_strstrip(prefix), error);
        if (section)
            remotes_add(&credentials->sections, section);
        return section;
    }
    g_auto(GStrv) parts = g_strsplit(line, "=", 2);
    if (!parts[1] || !sections)
        return fail(error, ERR_INVALID_SETTINGS, _("expected [URL], and below it key = value"));
    return set_detail(sections->pdata[sections->len - 1], folder, g_strstrip(parts[0]),
                      g_strstrip(parts[1]), error);
}

static const char *chosen_path(void)
{
    const char *chosen = g_getenv("GRID_CREDENTIALS");

    return chosen && *chosen ? chosen : NULL;
}

char *credentials_path(void)
{
    g_autofree char *settings = client_settings_path();
    g_autofree char *usual = g_build_filename(settings, "..", "credentials.conf", NULL);

    return g_canonicalize_filename(chosen_path() ? chosen_path() : usual, NULL);
}

static bool load(struct credentials *credentials, GError **error)
{
    g_autofree char *path = credentials_path();
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat info;

    if (stat(path, &info) != 0)
        return !chosen_path() || fail_errno(error, _("cannot read %s"), path);
    if (S_ISREG(info.st_mode) && info.st_mode & (S_IRWXG | S_IRWXO)) {
        error_set(error, ERR_INVALID_SETTINGS, _("others may read or change %s"), path);
        error_hint(error, _("Make it private with chmod 600."));
        return false;
    }
    g_autoptr(GString) text = text_read_file(path, CREDENTIALS_MAX_BYTES, error);
    g_auto(GStrv) lines = text ? g_strsplit_set(text->str, "\r\n", -1) : NULL;
    for (size_t i = 0; lines && lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);

        if (*line && !strchr("#;", *line) && !read_line(credentials, folder, line, error)) {
            g_prefix_error(error, _("%s, line %zu: "), path, i + 1);
            return false;
        }
    }
    return lines;
}

/* Whole parts of the path only, and so the whole host too. */
static bool covers(const struct remote *section, const struct remote *remote)
{
    const char *user = section->details[REMOTE_USER], *named = remote->details[REMOTE_USER];
    const size_t length = strlen(section->url);

    return g_str_has_prefix(remote->url, section->url) &&
           (section->url[length - 1] == '/' || !remote->url[length] ||
            remote->url[length] == '/') &&
           (!user || !named || g_str_equal(user, named));
}

/* The longer URL is nearer, and then a section that names the same user. */
static size_t nearness(const struct remote *section, const struct remote *remote)
{
    return 2 * strlen(section->url) +
           (section->details[REMOTE_USER] && remote->details[REMOTE_USER]);
}

/* `*best` stays NULL if none covers the remote. */
static bool find_section(const GPtrArray *sections, const struct remote *remote,
                         const struct remote **best, GError **error)
{
    size_t most = 0;
    bool tied = false;

    for (unsigned i = 0; sections && i < sections->len; i++) {
        const struct remote *section = sections->pdata[i];

        if (!covers(section, remote) || nearness(section, remote) < most)
            continue;
        tied = nearness(section, remote) == most;
        most = nearness(section, remote);
        *best = section;
    }
    if (!tied)
        return true;
    g_autofree char *path = credentials_path();
    error_set(error, ERR_INVALID_SETTINGS, _("%s has several sections for %.200s"), path,
              (*best)->url);
    error_hint(error, _("Keep one, or choose by its user, as in sftp://USER@HOST/PATH."));
    return false;
}

static void apply_aws_variables(struct remote *remote)
{
    remote_default(remote, REMOTE_ENDPOINT, g_getenv("AWS_ENDPOINT_URL_S3"));
    remote_default(remote, REMOTE_ENDPOINT, g_getenv("AWS_ENDPOINT_URL"));
    remote_default(remote, REMOTE_REGION, g_getenv("AWS_REGION"));
    remote_default(remote, REMOTE_REGION, g_getenv("AWS_DEFAULT_REGION"));
    remote_default(remote, REMOTE_ACCESS_KEY, g_getenv("AWS_ACCESS_KEY_ID"));
    remote_default(remote, REMOTE_SECRET_KEY, g_getenv("AWS_SECRET_ACCESS_KEY"));
    remote_default(remote, REMOTE_SESSION_TOKEN, g_getenv("AWS_SESSION_TOKEN"));
}

/* The names in known_hosts are usually hashed, so ssh-keygen looks them up. */
static const char *known_host_keys(struct credentials *credentials, const struct remote *remote)
{
    owned(url) url = url_parse(remote->url, NULL);
    g_autofree char *host = g_strstrip(g_strdelimit(g_strdup(url->host), "[]", ' '));
    g_autofree char *name =
        url->port == 22 ? g_strdup(host) : g_strdup_printf("[%s]:%d", host, url->port);
    g_autofree char *file = g_build_filename(g_get_home_dir(), ".ssh", "known_hosts", NULL);
    const char *argv[] = {"ssh-keygen", "-F", name, "-f", file, NULL};
    g_autofree char *found = NULL;

    if (!g_hash_table_contains(credentials->host_keys, name) &&
        g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                     NULL, NULL, &found, NULL, NULL, NULL))
        g_hash_table_insert(credentials->host_keys, g_strdup(name), extract_host_keys(found));
    return g_hash_table_lookup(credentials->host_keys, name);
}

bool credentials_apply(struct credentials *credentials, struct remote *remote, GError **error)
{
    if (!credentials->loaded && !load(credentials, error))
        return false;
    credentials->loaded = true;
    const struct remote *section = NULL;

    if (!find_section(credentials->sections, remote, &section, error))
        return false;
    for (size_t i = 0; section && i < REMOTE_DETAILS; i++)
        remote_default(remote, i, section->details[i]);
    if (!section && remote_is(remote, "s3"))
        apply_aws_variables(remote);
    if (remote_is(remote, "sftp") && !remote->details[REMOTE_HOST_KEYS])
        remote_default(remote, REMOTE_HOST_KEYS, known_host_keys(credentials, remote));
    return true;
}
