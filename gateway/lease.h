/* Which process, on which machine, is the gateway of a folder. It needs no file lock, since shared
 * file systems often keep those to one node or have none. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

/* After this long without a sign of life from another machine, its gateway may be replaced. */
enum { LEASE_TIMEOUT_S = 120 };

enum tenancy {
    TENANCY_NONE,
    TENANCY_LIVE,
    TENANCY_SILENT, /* on another machine, which has missed its signs of life for a short while */
};

struct tenant {
    enum tenancy tenancy;
    char host[HOST_NAME_MAX + 1];
    pid_t pid;
    int64_t silent_s;
};

/* Only `tenancy` counts if that is TENANCY_NONE. */
struct tenant lease_tenant(const char *dir);

struct lease;

/* ERR_ALREADY_EXISTS if another has it. The main loop keeps the lease, and ends the process on
 * finding that it was taken away. */
struct lease *lease_take(const char *dir, GError **error);
void lease_release(struct lease *lease);
DEFINE_OWNED(lease, lease_release)

/* Whether it was taken from a gateway that is not known to have ended. */
bool lease_was_seized(const struct lease *lease);
