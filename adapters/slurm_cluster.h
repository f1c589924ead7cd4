/* What the files of the Slurm adapter share: its state, and asking Slurm. */
#pragma once

#include "adapters/batch.h"
#include "adapters/slurm_output.h"

#include <stdatomic.h>

struct cluster {
    GMutex resuming;              /* so that two jobs do not take the same room */
    GRWLock reserving;            /* submits into a reservation must not meet its replacement */
    _Atomic int64_t clock_origin; /* the controller's time when the monotonic clock was 0 */

    /* Used by the polling thread alone. */
    char *partitions; /* those that the last node query used */
    struct slurm_memory memory;
    int64_t config_until;
};

/* Times are printed as seconds since 1970, so no time zone matters. */
GString *slurm_query(const struct manager *manager, GPtrArray *command, GError **error);
GString *slurm_query_table(const struct manager *manager, GPtrArray *command,
                           const char *const *columns, const char *separator, GError **error);

/* `scontrol show`, with a line for each item. */
GString *slurm_show(const struct manager *manager, const char *const *what, GError **error);

/* The controller's time, in milliseconds, and how far that is ahead of this machine's. */
int64_t slurm_now(const struct manager *manager);
int64_t slurm_clock_ahead(const struct manager *manager);

/* The controller has just said `time`, to a question that was asked at `asked_at`. */
void slurm_set_clock(const struct manager *manager, int64_t time, int64_t asked_at);
