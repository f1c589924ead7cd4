/* Logging in to each kind of server. */
#include "gateway/urls/login.h"

#include "common/text.h"
#include "common/tree.h"

#include <sys/mman.h>

void login_clear(struct login *login)
{
    fd_close(&login->key);
    fd_close(&login->known_hosts);
}

static bool set_file(CURL *easy, CURLoption option, int *fd, const char *text, GError **error)
{
    if (*fd < 0 && ((*fd = memfd_create("login", MFD_CLOEXEC)) < 0 ||
                    !fd_write_all(*fd, text, strlen(text)) || !fd_write_all(*fd, "\n", 1)))
        return fail(error, FAULT_PASSING, _("could not hold a key in memory"));
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", *fd);

    return curl_easy_setopt(easy, option, path) == CURLE_OK ||
           fail(error, FAULT_BARRED, _("the site's libcurl has no SFTP"));
}

static char *make_known_hosts(const struct remote *remote)
{
    owned(url) url = url_parse(remote->url, NULL);
    g_autofree char *host = g_strstrip(g_strdelimit(g_strdup(url->host), "[]", ' '));
    g_auto(GStrv) keys = g_strsplit(remote->details[REMOTE_HOST_KEYS], "\n", -1);
    GString *text = g_string_new(NULL);

    for (char **key = keys; *key && **key; key++)
        if (url->port == 22)
            g_string_append_printf(text, "%s %s\n", host, *key);
        else
            g_string_append_printf(text, "[%s]:%d %s\n", host, url->port, *key);
    return g_string_free(text, FALSE);
}

/* Left to itself, libcurl would try the agent and the keys in the gateway's home. */
static bool apply_ssh(struct login *login, CURL *easy, const struct remote *remote, GError **error)
{
    const char *key = remote->details[REMOTE_SSH_KEY];
    g_autofree char *known_hosts = make_known_hosts(remote);

    curl_easy_setopt(
        easy, CURLOPT_SSH_AUTH_TYPES,
        (long)(key ? CURLSSH_AUTH_PUBLICKEY : CURLSSH_AUTH_PASSWORD | CURLSSH_AUTH_KEYBOARD));
    curl_easy_setopt(easy, CURLOPT_KEYPASSWD, remote->details[REMOTE_PASSPHRASE]);
    return set_file(easy, CURLOPT_SSH_KNOWNHOSTS, &login->known_hosts, known_hosts, error) &&
           (!key || set_file(easy, CURLOPT_SSH_PRIVATE_KEYFILE, &login->key, key, error));
}

static void add_header(struct curl_slist **headers, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);

    if (value)
        *headers = curl_slist_append(*headers, line);
}

/* libcurl signs with the hash in this header, and leaves it to the caller. */
static void apply_s3(CURL *easy, const struct remote *remote, const struct ask *ask,
                     struct curl_slist **headers)
{
    char *const *details = remote->details;
    const char *text = ask->text ? ask->text : "";
    g_autofree char *hash = ask->sha256 ? g_strdup(ask->sha256) : text_sha256(text, strlen(text));
    g_autofree char *provider = g_strdup_printf("aws:amz:%s:s3", remote_region(remote));

    add_header(headers, "x-amz-content-sha256", hash);
    if (!details[REMOTE_ACCESS_KEY])
        return;
    add_header(headers, "x-amz-security-token", details[REMOTE_SESSION_TOKEN]);
    curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, provider);
    curl_easy_setopt(easy, CURLOPT_USERNAME, details[REMOTE_ACCESS_KEY]);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, details[REMOTE_SECRET_KEY]);
}

bool login_apply(struct login *login, CURL *easy, const struct remote *remote,
                 const struct ask *ask, struct curl_slist **headers, GError **error)
{
    char *const *details = remote->details;

    if (remote_is(remote, "s3")) {
        apply_s3(easy, remote, ask, headers);
        return true;
    }
    curl_easy_setopt(easy, CURLOPT_USERNAME, details[REMOTE_USER]);
    curl_easy_setopt(easy, CURLOPT_PASSWORD, details[REMOTE_PASSWORD]);
    if (details[REMOTE_TOKEN]) {
        curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, details[REMOTE_TOKEN]);
    }
    return !remote_is(remote, "sftp") || apply_ssh(login, easy, remote, error);
}
