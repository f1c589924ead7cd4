/* JSON over HTTPS from servers outside the federation. Redirects are not followed. */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

#include <stdatomic.h>

/* What ends all of a client's requests. */
struct patience {
    int64_t until;           /* on the monotonic clock */
    const atomic_bool *stop; /* may be NULL */
};

struct web;

/* `authorities` is PEM; or NULL for the system's, or those in $SSL_CERT_FILE. */
struct web *web_new(const char *authorities, struct patience patience);
void web_free(struct web *web);
DEFINE_OWNED(web, web_free)

struct web_request {
    const char *url;
    const json_t *form;        /* texts to POST; or NULL */
    const char *authorization; /* the header's value; or NULL */
};

/* Returns the object in the reply, or fails with ERR_PROVIDER_FAILED. A reply with an error's
 * status is returned too if it has OAuth's field "error". */
json_t *web_send(struct web *web, const struct web_request *request, GError **error);

/* The texts in `fields`, as a query or a form. */
char *web_encode(const json_t *fields);
