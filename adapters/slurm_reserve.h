/* The Slurm adapter's operations on reservations, which adapter.h describes. */
#pragma once

#include "adapters/adapter.h"

bool slurm_reservations(struct manager *manager, GArray *reservations, GError **error);
bool slurm_may_reserve(struct manager *manager, bool *may, GError **error);
enum reserve_result slurm_reserve(struct manager *manager,
                                  const struct native_reservation *reservation, GError **error);
bool slurm_unreserve(struct manager *manager, const char *token, GError **error);

/* Opens the submission's reservation to it, if there is one, and adds the options that put it
 * there to sbatch's `command`. The caller holds `reserving` until the job is submitted. */
bool slurm_enter_reservation(const struct manager *manager, const struct submission *submission,
                             GPtrArray *command, GError **error);
