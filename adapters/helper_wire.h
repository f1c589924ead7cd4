/* What the gateway and grid-account-helper say to each other, over a socket on the helper's stdin.
 * A message is a GVariant after its size, and may bring one open file. Text is in byte strings,
 * since files' names need not be UTF-8. The helper speaks first, with a reply to being started. */
#pragma once

#include "common/error.h"

#include <stdint.h>

/* All that the helper can be asked. Those up to HELPER_START begin with a path in the spool. */
enum helper_request {
    HELPER_OPEN,
    HELPER_SET_MODIFIED,
    HELPER_MAKE_FOLDER,
    HELPER_PUBLISH,
    HELPER_REMOVE,
    HELPER_LIST,
    HELPER_START,
    HELPER_RUN,
    HELPER_SIGNAL,
    HELPER_VARIABLE,
    HELPER_REQUESTS
};

/* The types of a request's arguments, and of its answer. */
struct helper_form {
    const char *arguments;
    const char *answer;
};
extern const struct helper_form helper_forms[HELPER_REQUESTS];

#define HELPER_REQUEST_TYPE "(uayv)" /* which, the spool's mark or "", the arguments */
/* Done, or else the error's code, errno and message; then the answer. */
#define HELPER_REPLY_TYPE "(biiayv)"

/* Sinks a floating `message`. `file` may be -1. Both set errno on failure. */
bool helper_send(int socket, GVariant *message, int file);

/* With `file` NULL, one that comes is closed. Otherwise it is -1 if none does. */
GVariant *helper_receive(int socket, const char *type, int *file);

/* The answer, or with NULL the error and errno. Sinks a floating `answer`. */
bool helper_send_reply(int socket, GVariant *answer, int file, const GError *error);
