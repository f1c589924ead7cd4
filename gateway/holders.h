/* The manager, for jobs that mapped accounts hold. A manager lets only a job's owner act on it, and
 * may hide it from others. Blocks; safe from any thread. */
#pragma once

#include "adapters/adapter.h"

/* A copy of the manager whose commands run as the owner of the attempt's folder. */
bool holders_view(const struct manager *manager, const char *token, struct manager *view,
                  GError **error);

/* For an attempt whose folder is gone, so that its job may be anyone's. */
bool holders_cancel_everywhere(const struct manager *manager, const char *token, GError **error);

/* One poll for all jobs, and one more as each holder of one of `tokens` that it does not show. It
 * proves nothing about the tokens that are added to the set `unknown`. */
bool holders_poll(struct manager *manager, const GPtrArray *tokens, GArray *jobs,
                  GHashTable *unknown, GError **error);
