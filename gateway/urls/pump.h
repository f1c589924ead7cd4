/* Reading part of a file once, to hash it and perhaps to copy it. */
#pragma once

#include "common/error.h"

#include <stdatomic.h>
#include <stdint.h>

struct pump {
    int from;
    int64_t offset;
    int64_t length;
    int to; /* written at its own position; -1: none */
    const atomic_bool *stop;
};

/* Returns the SHA-256 in hex. */
char *pump_run(const struct pump *pump, GError **error);
