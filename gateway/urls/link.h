/* The one way from the gateway to a job's server. Every request and redirect is held to the site's
 * rules, and so is the address of every connection. It offers the job's credentials, to the job's
 * server alone, and nothing of the gateway's own: no certificate, ssh key, agent, netrc or proxy.
 * Blocks. One thread at a time. */
#pragma once

#include "common/remote.h"
#include "common/url_rules.h"

#include <stdatomic.h>

/* How a transfer fails. No message holds a secret. */
#define FAULT_PASSING ERR_TIMED_OUT
#define FAULT_LASTING ERR_JOB_FAILED
#define FAULT_BARRED ERR_FORBIDDEN /* by the site's rules */

struct link_terms {
    struct url_rules rules;
    char *authorities;       /* a file of them; NULL: the system's */
    const atomic_bool *stop; /* ends a request within about a second; may be NULL */
    long deadline_s;         /* of each request; 0: none */
};

enum method { METHOD_GET, METHOD_HEAD, METHOD_PUT, METHOD_POST, METHOD_DELETE };

/* Start with zeros. */
struct answer {
    long status;    /* HTTP's; else 0 */
    int64_t size;   /* of the whole file; -1: not known */
    int64_t offset; /* of the body within it */
    char *version;  /* an entity tag or a time, which changes with the file; or NULL */
    bool certain;   /* the file could not change and keep its version */
    bool is_folder; /* the body is a web page that lists one */
    char *etag;     /* or NULL */
    GString *body;  /* its beginning, unless it was received */
};

void answer_clear(struct answer *answer);
#define auto_answer __attribute__((cleanup(answer_clear))) struct answer

struct ask {
    enum method method;
    const char *suffix;  /* of the path, escaped; or NULL */
    const char *query;   /* for S3, sorted and escaped; or NULL */
    int64_t offset;      /* within the remote file */
    const char *version; /* with an offset: HTTP sends the whole of any other */

    /* METHOD_GET. All but `body` of the answer is known at the first call. */
    bool (*receive)(const struct answer *answer, const void *data, size_t size, void *context,
                    GError **error);
    void *context;

    /* METHOD_PUT sends this range of a file, less `offset`; METHOD_POST sends `text`. */
    int fd;
    int64_t from;
    int64_t length;
    const char *text;
    const char *sha256; /* of what METHOD_PUT sends to S3 */

    char *const *commands; /* SFTP's, run first; or NULL */
};

struct link;

/* Borrows both. */
struct link *link_new(const struct link_terms *terms, const struct remote *remote);
void link_free(struct link *link);
DEFINE_OWNED(link, link_free)

/* Replaces the answer, also on failure. */
bool link_ask(struct link *link, const struct ask *ask, struct answer *answer, GError **error);
