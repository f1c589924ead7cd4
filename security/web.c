/* One handle, so that a client's requests share a connection. */
#include "security/web.h"

#include "common/http.h"

#include <curl/curl.h>

enum { REPLY_MAX_BYTES = 1 << 20, HTTP_OK = 200 };

struct web {
    CURL *easy;
    struct patience patience;
    GString *reply;
    char cause[CURL_ERROR_SIZE];
};

static size_t collect(const char *data, size_t size, size_t count, void *context)
{
    GString *reply = context;

    return g_string_append_len(reply, data, (gssize)(size * count))->len <= REPLY_MAX_BYTES
               ? size * count
               : 0;
}

static int should_stop(void *context, G_GNUC_UNUSED curl_off_t a, G_GNUC_UNUSED curl_off_t b,
                       G_GNUC_UNUSED curl_off_t c, G_GNUC_UNUSED curl_off_t d)
{
    const struct web *web = context;

    return web->patience.stop && *web->patience.stop;
}

struct web *web_new(const char *authorities, struct patience patience)
{
    struct web *web = g_new(struct web, 1);
    CURL *easy = curl_easy_init();

    *web = (struct web){easy, patience, g_string_new(NULL)};
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "gridspan/" GRIDSPAN_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, web->cause);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, web->reply);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, should_stop);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, web);
    if (authorities) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
        curl_easy_setopt(
            easy, CURLOPT_CAINFO_BLOB,
            (&(struct curl_blob){(void *)authorities, strlen(authorities), CURL_BLOB_COPY}));
    } else if (g_getenv("SSL_CERT_FILE")) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, g_getenv("SSL_CERT_FILE"));
    }
    return web;
}

void web_free(struct web *web)
{
    curl_easy_cleanup(web->easy);
    g_string_free(web->reply, TRUE);
    g_free(web);
}

char *web_encode(const json_t *fields)
{
    GString *text = g_string_new(NULL);
    const char *name;
    const json_t *value;

    json_object_foreach ((json_t *)fields, name, value) {
        g_string_append_printf(text, "%s%s=", text->len ? "&" : "", name);
        g_string_append_uri_escaped(text, json_string_value(value), NULL, FALSE);
    }
    return g_string_free(text, FALSE);
}

static CURLcode perform(struct web *web, const struct web_request *request)
{
    const int64_t left_ms = (web->patience.until - g_get_monotonic_time()) / 1000;
    g_autofree char *form = request->form ? web_encode(request->form) : NULL;
    g_autofree char *line = g_strconcat("Authorization: ", request->authorization, NULL);
    struct curl_slist authorization = {line};
    struct curl_slist headers = {(char[]){"Accept: application/json"},
                                 request->authorization ? &authorization : NULL};

    web->cause[0] = '\0';
    g_string_truncate(web->reply, 0);
    if (left_ms <= 0 || should_stop(web, 0, 0, 0, 0))
        return CURLE_OPERATION_TIMEDOUT;
    if (!g_str_has_prefix(request->url, "https://"))
        return CURLE_UNSUPPORTED_PROTOCOL;
    if (strpbrk(line, "\r\n"))
        return CURLE_BAD_FUNCTION_ARGUMENT;
    curl_easy_setopt(web->easy, CURLOPT_URL, request->url);
    curl_easy_setopt(web->easy, CURLOPT_PROXY, url_is_loopback(request->url) ? "" : NULL);
    curl_easy_setopt(web->easy, CURLOPT_TIMEOUT_MS, (long)left_ms);
    curl_easy_setopt(web->easy, CURLOPT_HTTPHEADER, &headers);
    if (form)
        curl_easy_setopt(web->easy, CURLOPT_POSTFIELDS, form);
    else
        curl_easy_setopt(web->easy, CURLOPT_HTTPGET, 1L);
    return curl_easy_perform(web->easy);
}

json_t *web_send(struct web *web, const struct web_request *request, GError **error)
{
    const CURLcode result = perform(web, request);
    g_autoptr(json_t) json =
        result == CURLE_OK ? json_parse(web->reply->str, web->reply->len, NULL) : NULL;
    long status = 0;

    curl_easy_getinfo(web->easy, CURLINFO_RESPONSE_CODE, &status);
    if (json_is_object(json) && (status == HTTP_OK || json_get_text(json, "error")))
        return g_steal_pointer(&json);
    error_set(error, ERR_PROVIDER_FAILED, _("could not get an answer from %.300s"), request->url);
    if (result != CURLE_OK)
        error_detail(error, "%s.", web->cause[0] ? web->cause : curl_easy_strerror(result));
    else if (status != HTTP_OK)
        error_detail(error, _("The reply has the HTTP status %ld."), status);
    else
        error_detail(error, _("The reply is not a JSON object."));
    return NULL;
}
