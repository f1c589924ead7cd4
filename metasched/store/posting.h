/* Entering ended attempts in the accounts. Private to the store. */
#pragma once

#include "common/tunables.h"
#include "metasched/store/store.h"

/* They are left for a moment, so that a busy federation posts many at a time. */
#define UNPOSTED_DUE " FROM unposted WHERE since < now() - interval '2s'"

/* With a JSON list of times as that parameter, the `edges` of the schema's functions. */
#define EDGES_OF(parameter) "ARRAY(SELECT value::bigint FROM jsonb_array_elements(" parameter "))"

/* One batch, in a transaction. */
bool post_attempts(struct store *store, const struct tunables *settings, GError **error);

/* For a transaction that reads spells_of(). The planner cannot know how many rows that has, and
 * would compare all with all or sort them. */
#define PLAN_FOR_SUMS                                                                              \
    "SET LOCAL enable_nestloop = off; SET LOCAL enable_sort = off; SET LOCAL work_mem = '64MB'"
