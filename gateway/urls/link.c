/* One request through libcurl. Redirects are followed here, each as a request of its own. */
#include "gateway/urls/link.h"

#include "common/text.h"
#include "common/tree.h"
#include "common/url_guard.h"
#include "gateway/urls/faults.h"
#include "gateway/urls/login.h"

#include <inttypes.h>

enum {
    MAX_REDIRECTS = 10,
    CONNECT_TIMEOUT_S = 30,
    SILENCE_TIMEOUT_S = 120,
    BUFFER_BYTES = 256 << 10,
    BODY_MAX_BYTES = 64 << 10,
    HEADER_MAX_BYTES = 1024,
    SETTLED_S = 2 /* times have whole seconds, so a younger file could change and keep its time */
};

struct link {
    const struct link_terms *terms;
    const struct remote *remote;
    CURL *easy;
    struct login login;
    struct guard guard;
    char words[CURL_ERROR_SIZE];
};

/* One request and its answer. */
struct hop {
    struct link *link;
    const struct ask *ask;
    struct answer *answer;
    const struct url *url;
    bool http;
    bool described;
    int64_t sent;
    char *modified; /* headers, or NULL */
    char *date;
    char *range;
    struct curl_slist *headers;
    struct curl_slist *commands;
    GError *error; /* of a callback */
};

void answer_clear(struct answer *answer)
{
    g_free(answer->version);
    g_free(answer->etag);
    if (answer->body)
        g_string_free(answer->body, TRUE);
    *answer = (struct answer){0};
}

static void hop_clear(struct hop *hop)
{
    g_free(hop->modified);
    g_free(hop->date);
    g_free(hop->range);
    curl_slist_free_all(hop->headers);
    curl_slist_free_all(hop->commands);
    g_clear_error(&hop->error);
}

struct link *link_new(const struct link_terms *terms, const struct remote *remote)
{
    struct link *link = g_new(struct link, 1);

    *link = (struct link){terms, remote, curl_easy_init(), LOGIN_INIT};
    return link;
}

void link_free(struct link *link)
{
    curl_easy_cleanup(link->easy);
    login_clear(&link->login);
    g_free(link);
}

static void keep_header(const char *line, const char *name, char **value)
{
    if (g_ascii_strncasecmp(line, name, strlen(name)) != 0 || !g_str_is_ascii(line))
        return;
    g_free(*value);
    *value = g_strstrip(g_strdelimit(g_strdup(line + strlen(name)), "\r\n", ' '));
}

static size_t take_header(const char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    struct hop *hop = context;
    g_autofree char *line = g_strndup(data, size <= HEADER_MAX_BYTES ? size : 0);

    keep_header(line, "ETag:", &hop->answer->etag);
    keep_header(line, "Last-Modified:", &hop->modified);
    keep_header(line, "Date:", &hop->date);
    keep_header(line, "Content-Range:", &hop->range);
    return size;
}

/* A web server leads from a folder's name to NAME/, where it lists the files. */
static bool is_folder(const struct hop *hop)
{
    const char *type = NULL;

    curl_easy_getinfo(hop->link->easy, CURLINFO_CONTENT_TYPE, &type);
    return type && g_str_has_prefix(type, "text/html") && g_str_has_suffix(hop->url->path, "/");
}

static void describe_http(const struct hop *hop, time_t modified, struct answer *answer)
{
    const bool strong = answer->etag && !g_str_has_prefix(answer->etag, "W/");

    curl_easy_getinfo(hop->link->easy, CURLINFO_RESPONSE_CODE, &answer->status);
    answer->version = g_strdup(strong ? answer->etag : hop->modified);
    answer->certain = strong || (hop->modified && hop->date && modified >= 0 &&
                                 curl_getdate(hop->date, NULL) >= modified + SETTLED_S);
    answer->is_folder = is_folder(hop);
    if (answer->status != 206)
        return;
    g_auto(GStrv) numbers = g_regex_split_simple("^bytes ([0-9]{1,18})-[0-9]+/([0-9]{1,18})$",
                                                 hop->range ? hop->range : "", 0, 0);
    const bool read = g_strv_length(numbers) > 2;
    answer->offset = read ? g_ascii_strtoll(numbers[1], NULL, 10) : -1;
    answer->size = read ? g_ascii_strtoll(numbers[2], NULL, 10) : -1;
}

static void describe(struct hop *hop)
{
    struct answer *answer = hop->answer;
    curl_off_t size = -1, modified = -1;

    if (hop->described)
        return;
    hop->described = true;
    curl_easy_getinfo(hop->link->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    curl_easy_getinfo(hop->link->easy, CURLINFO_FILETIME_T, &modified);
    answer->size = size;
    if (hop->http) {
        describe_http(hop, modified, answer);
        return;
    }
    answer->offset = hop->ask->offset;
    answer->version = modified >= 0 ? g_strdup_printf("%" PRId64, (int64_t)modified) : NULL;
    answer->certain = answer->version && time(NULL) >= modified + SETTLED_S;
}

static bool is_success(const struct hop *hop)
{
    return !hop->http || hop->answer->status / 100 == 2;
}

static size_t take_body(const char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    struct hop *hop = context;
    const struct ask *ask = hop->ask;

    if (ask->method == METHOD_HEAD)
        return size;
    describe(hop);
    if (ask->receive && is_success(hop))
        return ask->receive(hop->answer, data, size, ask->context, &hop->error) ? size : 0;
    g_string_append_len(hop->answer->body, data, (gssize)size);
    return hop->answer->body->len < BODY_MAX_BYTES ? size : 0;
}

static size_t give_body(char *data, size_t size, size_t count, void *context)
{
    struct hop *hop = context;
    const struct ask *ask = hop->ask;
    const size_t wanted = (size_t)MIN((int64_t)(size * count), ask->length - hop->sent);

    if (fd_read_at(ask->fd, data, wanted, ask->from + hop->sent) != (ssize_t)wanted) {
        error_set(&hop->error, FAULT_PASSING, _("could not read all of the file"));
        return CURL_READFUNC_ABORT;
    }
    hop->sent += (int64_t)wanted;
    return wanted;
}

static int seek_body(void *context, curl_off_t offset, G_GNUC_UNUSED int origin)
{
    ((struct hop *)context)->sent = offset;
    return CURL_SEEKFUNC_OK;
}

static int should_stop(void *context, G_GNUC_UNUSED curl_off_t to_get, G_GNUC_UNUSED curl_off_t got,
                       G_GNUC_UNUSED curl_off_t to_send, G_GNUC_UNUSED curl_off_t sent)
{
    const struct link *link = context;

    return link->terms->stop && *link->terms->stop;
}

static void set_connection(struct link *link)
{
    CURL *easy = link->easy;
    char *authority = link->remote->details[REMOTE_AUTHORITY];

    guard_install(&link->guard, easy, &link->terms->rules);
    *link->words = '\0';
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, link->words);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_NETRC, (long)CURL_NETRC_IGNORED);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "gridspan/" GRIDSPAN_VERSION);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, link->terms->deadline_s);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, should_stop);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, link);

    /* Else a server could decline to encrypt the files themselves. */
    if (remote_is(link->remote, "ftps"))
        curl_easy_setopt(easy, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
    if (authority)
        curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB,
                         (&(struct curl_blob){authority, strlen(authority), CURL_BLOB_COPY}));
    else if (link->terms->authorities)
        curl_easy_setopt(easy, CURLOPT_CAINFO, link->terms->authorities);
}

static void set_offset(struct hop *hop)
{
    const struct ask *ask = hop->ask;
    g_autofree char *range = g_strdup_printf("%" PRId64 "-", ask->offset);
    g_autofree char *condition = g_strconcat("If-Range: ", ask->version, NULL);

    if (!hop->http) {
        curl_easy_setopt(hop->link->easy, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)ask->offset);
        return;
    }
    curl_easy_setopt(hop->link->easy, CURLOPT_RANGE, range);
    if (ask->version)
        hop->headers = curl_slist_append(hop->headers, condition);
}

static void set_method(struct hop *hop)
{
    CURL *easy = hop->link->easy;
    const struct ask *ask = hop->ask;

    switch (ask->method) {
    case METHOD_GET:
    case METHOD_HEAD:
        curl_easy_setopt(easy, CURLOPT_NOBODY, (long)(ask->method == METHOD_HEAD));
        curl_easy_setopt(easy, CURLOPT_FILETIME, 1L);
        break;
    case METHOD_PUT:
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)ask->length);
        curl_easy_setopt(easy, CURLOPT_FTP_CREATE_MISSING_DIRS, (long)CURLFTP_CREATE_DIR_RETRY);
        break;
    case METHOD_POST:
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, ask->text);
        hop->headers = curl_slist_append(hop->headers, "Content-Type: application/xml");
        break;
    case METHOD_DELETE:
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, "DELETE");
        break;
    }
    if (ask->offset)
        set_offset(hop);
    for (char *const *command = ask->commands; command && *command; command++)
        hop->commands = curl_slist_append(hop->commands, *command);
    curl_easy_setopt(easy, CURLOPT_QUOTE, hop->commands);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, hop);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, hop);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(easy, CURLOPT_READDATA, hop);
    curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, seek_body);
    curl_easy_setopt(easy, CURLOPT_SEEKDATA, hop);
}

/* An upload that was led to a page for signing in would seem to be stored. */
static bool wants_to_redirect(const struct hop *hop)
{
    const long status = hop->answer->status;

    return status == 307 || status == 308 ||
           (status >= 301 && status <= 303 && hop->ask->method <= METHOD_HEAD);
}

static bool judge(struct hop *hop, CURLcode code, char **next, GError **error)
{
    const struct link *link = hop->link;
    const char *location = NULL;

    describe(hop);
    if (hop->error) {
        g_propagate_error(error, g_steal_pointer(&hop->error));
        return false;
    }
    if (code != CURLE_OK && link->guard.barred_any && !link->guard.allowed_any)
        return fail(error, FAULT_BARRED, _("the site allows no connections to the address of %s"),
                    hop->url->host);
    if (code != CURLE_OK && hop->answer->status < 300 && hop->answer->body->len < BODY_MAX_BYTES)
        return fault_from_curl(code, link->words, error);
    curl_easy_getinfo(link->easy, CURLINFO_REDIRECT_URL, &location);
    *next = wants_to_redirect(hop) ? g_strdup(location) : NULL;
    return *next || is_success(hop) || fault_from_answer(hop->answer, error);
}

static bool check_rules(const struct link *link, const struct url *url, bool home, GError **error)
{
    g_autofree char *origin = remote_origin_to_allow(home ? link->remote : NULL, url);
    g_autofree char *refusal = url_rules_refusal(&link->terms->rules, origin);

    if (!refusal && g_str_equal(url->scheme, "http") &&
        !names_have(link->terms->rules.schemes, "http"))
        refusal = g_strdup(_("it allows no http:// URLs"));
    return !refusal ||
           fail(error, FAULT_BARRED, _("the site cannot reach %s: %s"), origin, refusal);
}

/* `next` is set if the answer is a redirect. */
static bool ask_once(struct link *link, const struct url *url, bool home, const struct ask *ask,
                     struct answer *answer, char **next, GError **error)
{
    __attribute__((cleanup(hop_clear))) struct hop hop = {link, ask, answer, url,
                                                          g_str_has_prefix(url->scheme, "http")};
    g_autofree char *plain = url_public(url);
    g_autofree char *whole = g_strjoin("?", plain, url->query, NULL);

    if (!check_rules(link, url, home, error) ||
        (home && !login_apply(&link->login, link->easy, link->remote, ask, &hop.headers, error)))
        return false;
    set_connection(link);
    set_method(&hop);
    curl_easy_setopt(link->easy, CURLOPT_URL, whole);
    curl_easy_setopt(link->easy, CURLOPT_HTTPHEADER, hop.headers);
    return judge(&hop, curl_easy_perform(link->easy), next, error);
}

static char *first_url(const struct remote *remote, const struct ask *ask)
{
    g_autofree char *located = remote_locate(remote);
    const char *query = ask->query ? ask->query : remote->details[REMOTE_QUERY];

    return g_strconcat(located, ask->suffix ? ask->suffix : "", query ? "?" : NULL, query, NULL);
}

bool link_ask(struct link *link, const struct ask *ask, struct answer *answer, GError **error)
{
    g_autofree char *next = first_url(link->remote, ask);
    g_autofree char *home = NULL;

    for (int redirects = 0; next; redirects++) {
        owned(url) url = url_parse(next, NULL);

        g_clear_pointer(&next, g_free);
        answer_clear(answer);
        *answer = (struct answer){.size = -1, .body = g_string_new(NULL)};
        if (redirects > MAX_REDIRECTS)
            return fail(error, FAULT_LASTING, _("it redirects more than %d times"), MAX_REDIRECTS);
        if (!url || (redirects && !g_str_has_prefix(url->scheme, "http")))
            return fail(error, FAULT_LASTING, _("it leads to something other than an HTTP URL"));
        g_autofree char *origin = url_origin(url);
        if (!home)
            home = g_strdup(origin);
        const bool done = ask_once(link, url, g_str_equal(home, origin), ask, answer, &next, error);

        /* Keeps the connection, and forgets the credentials. */
        curl_easy_reset(link->easy);
        if (!done)
            return false;
    }
    return true;
}
