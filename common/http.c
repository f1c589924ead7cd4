/* The client, on libcurl's multi interface, which is what lets another thread interrupt it. */
#include "common/http.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <stdatomic.h>

enum {
    CONNECT_TIMEOUT_S = 10,
    HASTY_CONNECT_TIMEOUT_S = 3, /* while there is another URL to try */
    SUSPICIOUS_SILENCE_S = 4,
    SILENCE_TIMEOUT_S = 2 * HTTP_MAX_WAIT_S + 10,
    FIRST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 1000,
    THROTTLED_PATIENCE_S = 60, /* at least */
    LONGEST_RETRY_AFTER_S = 30,
    REPLY_MAX_BYTES = 256 << 20,
};

struct http {
    CURLM *multi;
    CURL *easy;
    GStrv urls;
    struct detour detour;
    struct curl_slist *connect_to;
    size_t current; /* the URL that answered last */
    bool hasty;     /* there are several, and the last round did not fail at all of them */
    char stamp[STAMP_LENGTH + 1];
    int patience_s;
    bool was_throttled;
    void (*on_outage)(const GError *error);
    atomic_bool interrupted;
    char cause[CURL_ERROR_SIZE];
};

struct call {
    const char *method;
    const char *path;
    const char *content_type;
    GBytes *body;
    enum repeat repeat;
};

bool url_is_loopback(const char *url)
{
    return g_regex_match_simple("^https://(localhost|127(\\.[0-9]+){3}|\\[::1\\])([:/]|$)", url,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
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

static size_t collect(const char *data, size_t size, size_t count, void *context)
{
    GByteArray *reply = context;

    if (reply->len + size * count > REPLY_MAX_BYTES)
        return 0;
    g_byte_array_append(reply, (const guint8 *)data, (guint)(size * count));
    return size * count;
}

static size_t read_header(const char *data, size_t size, size_t count, void *context)
{
    static const char name[] = STAMP_HEADER ": ";
    struct http *http = context;

    if (size * count > strlen(name) + STAMP_LENGTH &&
        g_ascii_strncasecmp(data, name, strlen(name)) == 0)
        memcpy(http->stamp, data + strlen(name), STAMP_LENGTH);
    return size * count;
}

static void set_pem(CURL *easy, CURLoption option, const char *pem)
{
    struct curl_blob blob = {(void *)pem, strlen(pem), CURL_BLOB_COPY};

    curl_easy_setopt(easy, option, &blob);
}

/* Some systems put P-384 first, which OpenSSL takes 3 ms longer for, and which adds nothing to
 * certificates of P-256. The system's choice stands in FIPS mode, and from OpenSSL 3.5 on, where it
 * can hold groups that withstand a quantum computer. */
static void prefer_quick_key_exchange(CURL *easy)
{
    if (OPENSSL_version_major() == 3 && OPENSSL_version_minor() < 5 &&
        !EVP_default_properties_is_fips_enabled(NULL))
        curl_easy_setopt(easy, CURLOPT_SSL_EC_CURVES, "X25519:P-256:P-384:P-521");
}

struct http *http_new(char *const *urls, const char *authority, const char *credentials)
{
    struct http *http = g_new0(struct http, 1);
    CURL *easy = http->easy = curl_easy_init();

    http->multi = curl_multi_init();
    http->urls = g_strdupv((char **)urls);
    http->hasty = urls[1] != NULL;
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "gridspan/" GRIDSPAN_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    /* By this the API tells those who pin its authority from browsers. */
    curl_easy_setopt(easy, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, http->cause);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, read_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, http);
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    prefer_quick_key_exchange(easy);
    if (authority) {
        set_pem(easy, CURLOPT_CAINFO_BLOB, authority);
    } else {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    if (credentials) {
        set_pem(easy, CURLOPT_SSLCERT_BLOB, credentials);
        set_pem(easy, CURLOPT_SSLKEY_BLOB, credentials);
    }
    return http;
}

void http_free(struct http *http)
{
    if (!http)
        return;
    curl_easy_cleanup(http->easy);
    curl_multi_cleanup(http->multi);
    g_strfreev(http->urls);
    detour_clear(&http->detour);
    curl_slist_free_all(http->connect_to);
    g_free(http);
}

void http_set_detour(struct http *http, const struct detour *detour)
{
    http->detour = (struct detour){g_strdup(detour->via), g_strdup(detour->proxy)};
    if (detour->proxy)
        curl_easy_setopt(http->easy, CURLOPT_NOPROXY, "");
    if (detour->via) {
        g_autofree char *any_to_via = g_strconcat("::", detour->via, NULL);
        http->connect_to = curl_slist_append(NULL, any_to_via);
        curl_easy_setopt(http->easy, CURLOPT_CONNECT_TO, http->connect_to);
    }
}

void http_set_token(struct http *http, const char *token)
{
    curl_easy_setopt(http->easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(http->easy, CURLOPT_XOAUTH2_BEARER, token);
}

/* "" is none, and NULL leaves it to https_proxy and no_proxy. */
static const char *choose_proxy(const struct detour *detour, const char *url)
{
    g_autofree char *via = detour->via ? g_strconcat("https://", detour->via, NULL) : NULL;

    if (detour->proxy)
        return detour->proxy;
    if (url_is_loopback(via ? via : url))
        return "";
    return NULL;
}

bool http_used_proxy(const struct http *http)
{
    long status = 0;

    curl_easy_getinfo(http->easy, CURLINFO_HTTP_CONNECTCODE, &status);
    return status != 0;
}

const char *http_stamp(const struct http *http)
{
    return http->stamp[0] ? http->stamp : NULL;
}

const char *http_url(const struct http *http)
{
    return http->urls[http->current];
}

void http_prefer(struct http *http, const char *url)
{
    const int index = enum_from_name((const char *const *)http->urls, url);

    if (index >= 0)
        http->current = (size_t)index;
}

void http_set_patience(struct http *http, int seconds, void (*on_outage)(const GError *error))
{
    http->patience_s = seconds;
    http->on_outage = on_outage;
}

void http_interrupt(struct http *http)
{
    http->interrupted = true;
    curl_multi_wakeup(http->multi);
}

/* A frozen API and one that is busy with a long poll are both silent. Only the second can shake
 * hands on a new connection. */
struct vigil {
    CURL *knock;
    curl_off_t bytes;
    int64_t quiet_since;
};

static void stop_knocking(const struct http *http, struct vigil *vigil)
{
    if (vigil->knock)
        curl_multi_remove_handle(http->multi, vigil->knock);
    g_clear_pointer(&vigil->knock, curl_easy_cleanup);
    vigil->quiet_since = g_get_monotonic_time();
}

static void knock_if_silent(const struct http *http, struct vigil *vigil)
{
    curl_off_t sent = 0, received = 0;

    curl_easy_getinfo(http->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    curl_easy_getinfo(http->easy, CURLINFO_SIZE_DOWNLOAD_T, &received);
    if (sent + received != vigil->bytes)
        stop_knocking(http, vigil);
    vigil->bytes = sent + received;
    if (vigil->knock ||
        g_get_monotonic_time() < vigil->quiet_since + SUSPICIOUS_SILENCE_S * G_TIME_SPAN_SECOND)
        return;
    vigil->knock = curl_easy_duphandle(http->easy);
    curl_easy_setopt(vigil->knock, CURLOPT_ERRORBUFFER, NULL);
    curl_easy_setopt(vigil->knock, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(vigil->knock, CURLOPT_CONNECT_ONLY, 1L);
    curl_multi_add_handle(http->multi, vigil->knock);
}

static CURLcode perform(struct http *http)
{
    struct vigil vigil = {.quiet_since = g_get_monotonic_time()};
    CURLcode result = CURLE_ABORTED_BY_CALLBACK;
    int running, queued;

    http->cause[0] = '\0';
    curl_multi_add_handle(http->multi, http->easy);
    while (!http->interrupted && curl_multi_perform(http->multi, &running) == CURLM_OK) {
        const CURLMsg *done = curl_multi_info_read(http->multi, &queued);

        if (done &&
            (done->easy_handle == http->easy || done->data.result == CURLE_OPERATION_TIMEDOUT)) {
            result = done->data.result;
            break;
        }
        if (done) {
            stop_knocking(http, &vigil);
            continue;
        }
        if (http->hasty)
            knock_if_silent(http, &vigil);
        curl_multi_poll(http->multi, NULL, 0, http->hasty ? 500 : SILENCE_TIMEOUT_S * 1000, NULL);
    }
    stop_knocking(http, &vigil);
    curl_multi_remove_handle(http->multi, http->easy);
    return result;
}

static void explain_failure(const struct http *http, CURLcode result, GError **error)
{
    g_autofree char *url = detour_describe(&http->detour, http->urls[http->current]);

    if (result == CURLE_PEER_FAILED_VERIFICATION) {
        error_set(error, ERR_UNAUTHENTICATED, _("the server at %s is not this federation's"), url);
        error_hint(error, _("If the federation was made anew, join it with a new invitation."));
    } else if (result == CURLE_SSL_CERTPROBLEM || result == CURLE_SSL_CACERT_BADFILE) {
        error_set(error, ERR_INVALID_SETTINGS, _("cannot use the stored credentials"));
        error_hint(error, _("Ask an operator for a new invitation."));
    } else {
        error_set(error, ERR_UNREACHABLE, _("could not reach the federation at %s"), url);
    }
    error_detail(error, "%s.", http->cause[0] ? http->cause : curl_easy_strerror(result));
}

static void explain_refusal(long status, const GByteArray *reply, GError **error)
{
    g_autoptr(json_t) json = json_parse((const char *)reply->data, reply->len, NULL);

    if (json)
        error_from_json(error, json);
    else
        error_set(error, status >= 500 ? ERR_UNAVAILABLE : ERR_INTERNAL,
                  _("the server answered with HTTP status %ld"), status);
}

static GBytes *try_once(struct http *http, const struct call *call, GError **error)
{
    g_autofree char *url = g_strconcat(http->urls[http->current], call->path, NULL);
    g_autofree char *type = g_strconcat("Content-Type: ", call->content_type, NULL);
    g_autoptr(GByteArray) reply = g_byte_array_new();
    struct curl_slist headers = {type, NULL};
    gsize size = 0;
    const char *data = call->body ? g_bytes_get_data(call->body, &size) : NULL;
    long status = 0;

    curl_easy_setopt(http->easy, CURLOPT_URL, url);
    curl_easy_setopt(http->easy, CURLOPT_PROXY, choose_proxy(&http->detour, url));
    curl_easy_setopt(http->easy, CURLOPT_CONNECTTIMEOUT,
                     (long)(http->hasty ? HASTY_CONNECT_TIMEOUT_S : CONNECT_TIMEOUT_S));
    curl_easy_setopt(http->easy, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(http->easy, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(http->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(http->easy, CURLOPT_POSTFIELDS, data ? data : "");
    if (g_str_equal(call->method, "GET"))
        curl_easy_setopt(http->easy, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(http->easy, CURLOPT_CUSTOMREQUEST, call->method);
    /* libcurl itself sends a request again when a kept connection turns out to be dead. */
    curl_easy_setopt(http->easy, CURLOPT_FRESH_CONNECT, (long)(call->repeat == REPEAT_UNSAFE));

    const CURLcode result = perform(http);

    curl_easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &status);
    if (result == CURLE_OK && status == 200)
        return g_byte_array_free_to_bytes(g_steal_pointer(&reply));
    if (result == CURLE_OK)
        explain_refusal(status, reply, error);
    else
        explain_failure(http, result, error);
    return NULL;
}

static bool may_have_arrived(const struct http *http)
{
    long sent = 0;

    curl_easy_getinfo(http->easy, CURLINFO_REQUEST_SIZE, &sent);
    return sent > 0;
}

/* Tries each URL once. `*again` says whether a later round could succeed. */
static GBytes *try_each(struct http *http, const struct call *call, bool *again, GError **error)
{
    const size_t count = g_strv_length(http->urls);

    for (size_t tried = 1;; tried++) {
        GBytes *reply = try_once(http, call, error);

        *again = !reply && error_is_transient(*error) && !http->interrupted;
        if (*again && call->repeat == REPEAT_UNSAFE && may_have_arrived(http)) {
            error_hint(error, _("The request may have taken effect. Look before you repeat it."));
            *again = false;
        }
        if (reply || tried == count)
            http->hasty = reply && count > 1;
        if (!*again)
            return reply;
        http->current = (http->current + 1) % count;
        if (tried == count)
            return NULL;
        g_clear_error(error);
    }
}

static GBytes *outlast_outage(struct http *http, const struct call *call, GError **error)
{
    int64_t give_up_at = 0;

    for (int pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        g_autoptr(GError) failure = NULL;
        bool again;
        GBytes *reply = try_each(http, call, &again, &failure);
        const int64_t now = g_get_monotonic_time();

        if (reply)
            return reply;
        if (pause_ms == FIRST_PAUSE_MS)
            give_up_at = now + (int64_t)http->patience_s * G_USEC_PER_SEC;
        if (!again || (http->patience_s >= 0 && now >= give_up_at)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        if (pause_ms == FIRST_PAUSE_MS && http->on_outage)
            http->on_outage(failure);
        curl_multi_poll(http->multi, NULL, 0, pause_ms, NULL);
    }
}

/* For as long as the centre asked and up to twice that, so that a user's commands spread out. */
static void back_off(const struct http *http)
{
    curl_off_t asked_s = 0;

    curl_easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &asked_s);
    const int least_ms = 1000 * (int)CLAMP(asked_s, 1, LONGEST_RETRY_AFTER_S);

    curl_multi_poll(http->multi, NULL, 0, g_random_int_range(least_ms, 2 * least_ms), NULL);
}

/* A request that the centre has throttled has done nothing, so any kind is sent again. */
static GBytes *send_call(struct http *http, const struct call *call, GError **error)
{
    const int patience_s = http->patience_s ? MAX(http->patience_s, THROTTLED_PATIENCE_S) : 0;
    const int64_t give_up_at = g_get_monotonic_time() + patience_s * G_TIME_SPAN_SECOND;

    for (;;) {
        g_autoptr(GError) failure = NULL;
        GBytes *reply = outlast_outage(http, call, &failure);

        if (reply)
            return reply;
        if (error_code(failure) != ERR_RATE_LIMITED ||
            (http->patience_s >= 0 && g_get_monotonic_time() >= give_up_at)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        if (!http->was_throttled && http->on_outage)
            http->on_outage(failure);
        http->was_throttled = true;
        back_off(http);
    }
}

json_t *http_json(struct http *http, const char *method, const char *path, const json_t *body,
                  enum repeat repeat, GError **error)
{
    g_autoptr(GBytes) text = body ? json_to_bytes(body) : NULL;

    if (text && g_bytes_get_size(text) > HTTP_MAX_BODY) {
        error_set(error, ERR_TOO_LARGE, _("the request is larger than the limit of %d MiB"),
                  HTTP_MAX_BODY >> 20);
        return NULL;
    }
    g_autoptr(GBytes) reply =
        send_call(http, &(struct call){method, path, "application/json", text, repeat}, error);

    return reply ? json_parse(g_bytes_get_data(reply, NULL), g_bytes_get_size(reply), error) : NULL;
}

GBytes *http_post_bytes(struct http *http, const char *path, const char *content_type, GBytes *body,
                        GError **error)
{
    return send_call(http, &(struct call){"POST", path, content_type, body, REPEAT_SAFE}, error);
}
