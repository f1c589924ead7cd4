/* A member's two files. Each is PEM after a line of JSON, the note, which has the file's `format`.
 * A file without a note has format 1. Private to this folder.
 *
 * The credentials are a key and its certificate, or in the note a `token`, or the paths of an
 * outside `certificate` and its `key`. The authority's file has the certificates that the centre
 * may present itself by. Its note has the centre's `stamp` as of then, and the `urls` that take the
 * place of those in the settings for as long as these are still the `configured` ones. */
#pragma once

#include "common/http.h"
#include "common/settings.h"
#include "security/pem.h"

struct paper {
    json_t *note;
    char *pem;
};

void paper_clear(struct paper *paper);
#define auto_paper __attribute__((cleanup(paper_clear))) struct paper

/* `name` is the setting that has the file's path. */
bool paper_read(const struct settings *settings, const char *name, struct paper *paper,
                GError **error);

/* `note` may be NULL. */
bool paper_write(const char *path, const json_t *note, const char *pem, GError **error);

/* Writes the authority's file from the centre's reply to /v1/authority, which must have come over
 * a verified connection. */
bool paper_write_trust(const char *path, const json_t *centre, char *const *configured,
                       char *const *urls, GError **error);

/* Asks `route` for a certificate for `key`, and writes both to `path`. Takes `body`, which has the
 * request's other fields. Returns the member's name. */
char *paper_obtain(struct http *http, const char *route, json_t *body, EVP_PKEY *key,
                   const char *path, GError **error);

/* Of membership.c, for joining too. */
GStrv membership_configured_urls(const struct settings *settings, GError **error);
bool membership_detour(const struct settings *settings, struct detour *detour, GError **error);

/* The centre's URLs, unless it names none of the `present` ones: those are then a way of the
 * member's own, and stay. */
GStrv membership_choose_urls(char *const *present, const json_t *centre);
