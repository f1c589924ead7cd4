/* URLs, as libcurl reads them. No message here quotes one, since it may hold a secret. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

enum { URL_MAX_BYTES = 8192 };

/* Those that move a file. `file` is not among them: it would read with the gateway's rights. */
extern const char *const url_schemes[];

struct url {
    char *scheme; /* in lower case, like the host */
    char *host;   /* an IPv6 address has its brackets */
    int port;     /* 0 for a bucket */
    char *user;   /* decoded; may be NULL, like the password and the query */
    char *password;
    char *path;
    char *query;
};

/* Whether the text begins with SCHEME://. */
bool url_begins(const char *text);

struct url *url_parse(const char *text, GError **error);
void url_free(struct url *url);
DEFINE_OWNED(url, url_free)

/* SCHEME://HOST, with :PORT unless that is the scheme's own. */
char *url_origin(const struct url *url);

/* The origin and the path: all that may be shown. */
char *url_public(const struct url *url);
