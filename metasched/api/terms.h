/* Holding a request to its queue's defaults, maximums and sites, or to its reservation. */
#pragma once

#include "common/request.h"
#include "common/tunables.h"
#include "metasched/store/queues.h"

/* `given` is the request as it came, or NULL. The request then borrows the terms' names. */
void terms_fill_defaults(const struct terms *terms, const struct tunables *settings,
                         const GPtrArray *sites, const json_t *given, struct request *request);
json_t *terms_describe_defaults(const struct terms *terms, const struct tunables *settings);

/* Refuses a request that could never run on these terms. Else returns a note on why it cannot
 * start until a site is back, or JSON's null. */
json_t *terms_check(struct store *store, const struct terms *terms, const GPtrArray *sites,
                    const struct request *request, GError **error);

/* Refuses new work for an account whose budget is used up. */
bool terms_check_budget(const struct terms *terms, GError **error);
