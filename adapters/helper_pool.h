/* The gateway's running helpers. Each acts as one local account and does one thing at a time, so
 * there are as many as are needed at once. Safe from any thread. */
#pragma once

#include "adapters/helper_wire.h"

#include <stdint.h>

struct helpers;

struct helpers *helpers_new(const char *program);
void helpers_free(struct helpers *helpers);

/* Ends the idle ones that were started more than `age` microseconds ago. */
void helpers_retire(struct helpers *helpers, int64_t age);

/* The helper, as one account. */
struct deputy {
    struct helpers *helpers;
    const char *account;
    const char *mark; /* of the spool; or NULL */
};

/* Whether the helper acts as that account. ERR_FORBIDDEN if it never would. */
bool helper_greet(struct deputy deputy, GError **error);

struct helper_call {
    enum helper_request request;
    GVariant *arguments; /* floating */
    int patience_s;      /* 0: for ever */
    int *file;           /* for one that comes with the answer; or NULL */
};

/* Returns the answer. After a failure errno is the helper's, or EIO if it could not be asked. */
GVariant *helper_call(struct deputy deputy, struct helper_call call, GError **error);
