/* Requests to the centre, over one kept-alive TLS connection. One thread at a time for each
 * client. Only the federation's authority is trusted. */
#pragma once

#include "common/autoptr.h"
#include "common/detour.h"
#include "common/json.h"

enum { HTTP_MAX_BODY = 64 << 20, HTTP_MAX_WAIT_S = 25, STAMP_LENGTH = 16 };

/* In every reply. It changes when the centre's URLs or authorities do. */
#define STAMP_HEADER "Gridspan-Stamp"

/* Whether a request may be sent again when its reply was lost. */
enum repeat { REPEAT_SAFE, REPEAT_UNSAFE };

bool url_is_loopback(const char *url);

/* A centre's address: https://HOST[:PORT] and no more. */
GUri *centre_url_parse(const char *url, GError **error);

struct http;

/* `urls` are tried in turn. `authority` and `credentials` (key and certificate) are PEM text.
 * Without `credentials` the caller is nobody. Without `authority` the server is not verified,
 * which serves only to fetch an authority whose fingerprint is known. */
struct http *http_new(char *const *urls, const char *authority, const char *credentials);
void http_free(struct http *http);
DEFINE_OWNED(http, http_free)

/* Copies a detour that has been checked. Call it before the first request. */
void http_set_detour(struct http *http, const struct detour *detour);

/* Signs in with an API token, in place of credentials. */
void http_set_token(struct http *http, const char *token);

/* Whether the last request opened a connection through an HTTP proxy. */
bool http_used_proxy(const struct http *http);

/* That of the last reply; or NULL. */
const char *http_stamp(const struct http *http);

/* The URL that is tried first: the one that answered last. One that it lacks is not preferred. */
const char *http_url(const struct http *http);
void http_prefer(struct http *http, const char *url);

/* How long transient failures are retried: 0 (at first) tries each URL once, and a negative
 * number never gives up. `on_outage`, if given, is called once in each request that has to wait.
 * With any patience, a throttled request is retried for a minute at least, and only the first is
 * told of. */
void http_set_patience(struct http *http, int seconds, void (*on_outage)(const GError *error));

/* Ends the request in progress, and all later ones, with ERR_UNREACHABLE. Safe from any thread. */
void http_interrupt(struct http *http);

/* `path` is as in docs/openapi.yaml, and `body` may be NULL. The centre's refusal becomes the
 * error, with its code, detail and hint. */
json_t *http_json(struct http *http, const char *method, const char *path, const json_t *body,
                  enum repeat repeat, GError **error);

/* The same for any kind of body. Always repeatable. */
GBytes *http_post_bytes(struct http *http, const char *path, const char *content_type, GBytes *body,
                        GError **error);
