/* Errors: a GError with a stable code, a message, and optionally a detail and a hint.
 * The message is short and in lower case; detail and hint are sentences. All three are marked
 * with _() for gettext. "Could not" invites a retry, "cannot" is permanent. */
#pragma once

#include <glib.h>
#include <glib/gi18n.h>
#include <jansson.h>
#include <stdbool.h>

/* docs/errors.md lists the names, which programs depend on. */
enum error_code {
    ERR_USAGE,
    ERR_INVALID_INPUT,
    ERR_INVALID_JSON,
    ERR_INVALID_SETTINGS,
    ERR_TOO_LARGE,
    ERR_UNSUPPORTED,
    ERR_NOT_FOUND,
    ERR_WRONG_METHOD,
    ERR_ALREADY_EXISTS,
    ERR_WRONG_STATE,
    ERR_UNPLACEABLE,
    ERR_EXPIRED,      /* a job's files have been removed */
    ERR_OVER_LIMIT,   /* on what a user has at the centre */
    ERR_RATE_LIMITED, /* nothing was done, so any request may be repeated */
    ERR_UNAUTHENTICATED,
    ERR_FORBIDDEN,
    ERR_INVITATION_REFUSED,
    ERR_STALE_SESSION,
    ERR_WRONG_VERSION,
    ERR_UNREACHABLE, /* no answer from the centre */
    ERR_UNAVAILABLE, /* the centre answers, but its database does not */
    ERR_TIMED_OUT,
    ERR_JOB_FAILED,
    ERR_FILE,
    ERR_DISK_FULL,
    ERR_PROGRAM, /* another program failed: a manager's command, PostgreSQL's tools */
    ERR_PROVIDER_FAILED,
    ERR_INTERNAL,
    ERR_COUNT
};

enum exit_status { EXIT_DONE = 0, EXIT_REFUSED = 1, EXIT_USAGE = 2, EXIT_UNREACHABLE = 3 };

void error_set(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Appends the text of errno to the message. The code is ERR_DISK_FULL or ERR_FILE. */
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same as expressions, for `return fail(...)`. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)

/* Add to an error that was just set. g_prefix_error() works too. */
void error_detail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void error_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
void error_recode(GError **error, enum error_code code);

/* The position, from 0, of the item of a list that is at fault. Reading gives -1 for none. */
void error_set_index(GError **error, long index);
long error_index(const GError *error);

/* Errors of GLib's own domains are accepted too, here and below. */
enum error_code error_code(const GError *error);
unsigned error_http_status(const GError *error);
enum exit_status error_exit_status(const GError *error);

/* Whether the same request may succeed when the centre is back. */
bool error_is_transient(const GError *error);

/* {"error": {"code", "message", "detail", "hint"}} */
json_t *error_to_json(const GError *error);
void error_from_json(GError **error, const json_t *body);

/* The three lines on stderr, with control characters escaped. */
void error_print(const GError *error);

/* Message and detail on one line, for a log or a job's reason. */
char *error_summary(const GError *error);
