/* Refusing at submit what could only fail at a site. No message quotes a detail. */
#include "common/manifest.h"
#include "common/remote.h"
#include "common/text.h"

static bool check_details(const struct remote *remote, GError **error)
{
    for (size_t i = 0; i < REMOTE_DETAILS; i++) {
        const char *text = remote->details[i];
        const bool has_lines =
            i == REMOTE_HOST_KEYS || i == REMOTE_AUTHORITY || i == REMOTE_SSH_KEY;

        if (text && (strlen(text) > REMOTE_MAX_DETAIL_BYTES || !g_utf8_validate(text, -1, NULL) ||
                     (!has_lines && strpbrk(text, "\r\n"))))
            return fail(error, ERR_INVALID_INPUT, _("its %s must be %s of UTF-8, at most %d KiB"),
                        remote_detail_names[i], has_lines ? _("text") : _("one line"),
                        REMOTE_MAX_DETAIL_BYTES >> 10);
    }
    return true;
}

static bool check_s3(const struct remote *remote, GError **error)
{
    char *const *details = remote->details;
    const char *endpoint = details[REMOTE_ENDPOINT];
    owned(url) url = endpoint ? url_parse(endpoint, NULL) : NULL;

    if (endpoint && (!url || !g_str_has_prefix(url->scheme, "http") || strpbrk(endpoint, "@?#")))
        return fail(error, ERR_INVALID_INPUT, _("its endpoint must be like https://HOST[:PORT]"));
    if (details[REMOTE_REGION] &&
        !g_regex_match_simple("^[A-Za-z0-9_-]{1,63}$", details[REMOTE_REGION], 0, 0))
        return fail(error, ERR_INVALID_INPUT, _("its region must be a name, such as eu-west-1"));
    if (details[REMOTE_USER] || details[REMOTE_PASSWORD] || details[REMOTE_TOKEN] ||
        details[REMOTE_QUERY] || !details[REMOTE_ACCESS_KEY] != !details[REMOTE_SECRET_KEY])
        return fail(error, ERR_INVALID_INPUT,
                    _("S3 takes an access_key with a secret_key, and no user, token or query"));
    return true;
}

/* A gateway reads the spec again without them, and users are shown it so. */
static bool lacks_its_secrets(const struct remote *remote)
{
    return remote->has_credentials && !remote_has_secrets(remote);
}

static bool check_sftp(const struct remote *remote, GError **error)
{
    char *const *details = remote->details;

    if (!details[REMOTE_HOST_KEYS]) {
        error_set(error, ERR_INVALID_INPUT, _("the server's host key is not known"));
        error_hint(error, _("Log in to it once with ssh, or give host_key in your credentials."));
        return false;
    }
    if (!g_regex_match_simple("^([a-z0-9@.-]+ [A-Za-z0-9+/=]+(\n|\\z))++\\z",
                              details[REMOTE_HOST_KEYS], 0, 0))
        return fail(error, ERR_INVALID_INPUT, _("its host_key must be like ssh-ed25519 AAAA..."));
    if (lacks_its_secrets(remote) ||
        (details[REMOTE_USER] && (details[REMOTE_SSH_KEY] || details[REMOTE_PASSWORD])))
        return true;
    error_set(error, ERR_INVALID_INPUT, _("SFTP needs a user, and a key or a password"));
    error_hint(error, _("Give user and ssh_key_file in your credentials file."));
    return false;
}

static bool has_index(const char *text)
{
    return text && strstr(text, "{index");
}

/* What one URL cannot be for all elements. */
static bool check_for_array(const struct remote *remote, GError **error)
{
    if (has_index(remote->url) || has_index(remote->details[REMOTE_QUERY]))
        return !remote->sha256 ||
               fail(error, ERR_INVALID_INPUT, _("one SHA-256 cannot fit each element's file"));
    if (remote->direction == DIRECTION_IN || g_str_has_suffix(remote->url, "/") ||
        lacks_its_secrets(remote))
        return true;
    error_set(error, ERR_INVALID_INPUT, _("each element would overwrite this file"));
    error_hint(error, _("Put {index} in the URL."));
    return false;
}

static bool check_marks(const struct remote *remote, bool of_array, GError **error)
{
    owned(remote) sample = remote_for_job(remote, (struct job_id){1, 1});

    if (strchr(sample->url, '{'))
        return fail(error, ERR_INVALID_INPUT,
                    _("only {job}, {index} and {index:DIGITS} are filled in; write { as %%7B"));
    if (of_array)
        return check_for_array(remote, error);
    return !(has_index(remote->url) || has_index(remote->path) ||
             has_index(remote->details[REMOTE_QUERY])) ||
           fail(error, ERR_INVALID_INPUT, _("{index} needs an array"));
}

/* A query may choose a file, as in https://HOST/datafile/?id=7, if the job gives that a name. */
static bool names_folder(const struct remote *remote)
{
    const bool may_have_query = remote->details[REMOTE_QUERY] || lacks_its_secrets(remote);

    return g_str_has_suffix(remote->url, "/") &&
           (!may_have_query || !*remote->path || g_str_has_suffix(remote->path, "/"));
}

static bool check_remote(const struct remote *remote, bool of_array, GError **error)
{
    const bool in = remote->direction == DIRECTION_IN;

    if (in && names_folder(remote))
        return fail(error, ERR_INVALID_INPUT, _("it names a folder, and only files are fetched"));
    if (remote->sha256 && !in)
        return fail(error, ERR_INVALID_INPUT, _("only an input can have a SHA-256"));
    if (remote->sha256 && !text_is_hex(remote->sha256, HASH_LENGTH))
        return fail(error, ERR_INVALID_INPUT, _("its SHA-256 must be %d hex digits"), HASH_LENGTH);
    return manifest_check_path(remote->path, error) && check_details(remote, error) &&
           check_marks(remote, of_array, error) &&
           (!remote_is(remote, "s3") || check_s3(remote, error)) &&
           (!remote_is(remote, "sftp") || check_sftp(remote, error));
}

static bool check_name_is_free(const struct remote *remote, GHashTable *names, GError **error)
{
    if (remote->direction == DIRECTION_OUT || g_hash_table_add(names, remote->path))
        return true;
    error_set(error, ERR_INVALID_INPUT, _("another input is also called \"%.200s\""), remote->path);
    error_hint(error, _("Give it a name of its own, as in NAME=URL."));
    return false;
}

bool remotes_check(const GPtrArray *remotes, bool of_array, GError **error)
{
    if (!remotes)
        return true;
    if (remotes->len > REMOTES_MAX)
        return fail(error, ERR_TOO_LARGE, _("a job can have at most %d URLs"), REMOTES_MAX);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

    for (unsigned i = 0; i < remotes->len; i++) {
        const struct remote *remote = remotes->pdata[i];

        if (!check_remote(remote, of_array, error) || !check_name_is_free(remote, names, error)) {
            g_prefix_error(error, "%.200s: ", remote->url);
            return false;
        }
    }
    return true;
}
