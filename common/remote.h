/* A job's files that move between a URL and its site, and what it takes to reach them.
 *
 * In a spec's JSON "urls" lists them, and may be shown. Their secrets stand apart, at the same
 * positions of "credentials", so that whoever stores or shows a spec can leave out one field. */
#pragma once

#include "common/job.h"
#include "common/json.h"
#include "common/url.h"

#define REMOTE_CREDENTIALS "credentials"

enum { REMOTES_MAX = 1000, REMOTE_MAX_DETAIL_BYTES = 32 << 10 };

enum direction { DIRECTION_IN, DIRECTION_OUT };

enum remote_detail {
    REMOTE_ENDPOINT, /* S3's */
    REMOTE_REGION,
    REMOTE_HOST_KEYS, /* lines of TYPE BASE64 */
    REMOTE_AUTHORITY, /* PEM, trusted for this URL */
    REMOTE_USER,
    REMOTE_PASSWORD,
    REMOTE_TOKEN,
    REMOTE_QUERY,
    REMOTE_ACCESS_KEY,
    REMOTE_SECRET_KEY,
    REMOTE_SESSION_TOKEN,
    REMOTE_SSH_KEY,
    REMOTE_PASSPHRASE,
    REMOTE_DETAILS,
    REMOTE_FIRST_SECRET = REMOTE_USER
};
extern const char *const remote_detail_names[];

/* `path` and `url` may hold {job}, {index} and {index:DIGITS}. */
struct remote {
    enum direction direction;
    char *path;                    /* in the job's folder; going out, a glob */
    char *url;                     /* without user, password and query */
    char *sha256;                  /* or NULL */
    char *details[REMOTE_DETAILS]; /* each may be NULL */
    bool has_credentials;          /* even if they were left out of the JSON that it came from */
};

void remote_free(struct remote *remote);
DEFINE_OWNED(remote, remote_free)

/* Moves the URL's user, password and query to the details. */
struct remote *remote_new(enum direction direction, const char *path, const char *text,
                          GError **error);

/* Unless it is set already, or `text` is NULL. */
void remote_default(struct remote *remote, enum remote_detail detail, const char *text);

bool remote_is(const struct remote *remote, const char *scheme);
const char *remote_region(const struct remote *remote);
bool remote_has_secrets(const struct remote *remote);

/* A copy with the job's number and index in place. */
struct remote *remote_for_job(const struct remote *remote, struct job_id job);

/* What is asked of the server: for S3 the object at its endpoint, and otherwise `url`. */
char *remote_locate(const struct remote *remote);

/* What a site must allow for a request to `url`, the remote's server; or with NULL, any other. */
char *remote_origin_to_allow(const struct remote *remote, const struct url *url);

/* A list is a GPtrArray of struct remote. NULL is an empty one. */

void remotes_add(GPtrArray **remotes, struct remote *remote);
bool remotes_have(const GPtrArray *remotes, enum direction direction);
bool remotes_check(const GPtrArray *remotes, bool of_array, GError **error);

/* The origins that a site must allow, sorted. */
GStrv remotes_origins(const GPtrArray *remotes);

/* Add and read the two fields of a spec. */
void remotes_to_json(const GPtrArray *remotes, json_t *spec);
GPtrArray *remotes_read(struct reader *spec, enum unknown_fields unknown);
