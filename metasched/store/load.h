/* The sites' load over time: a sample each minute, folded into hours as it ages. */
#pragma once

#include "common/tunables.h"
#include "metasched/store/store.h"

enum { LOAD_MINUTES_KEPT_S = 2 * 24 * 3600, LOAD_HOURS_KEPT_S = 400 * 24 * 3600 };

struct load_query {
    int64_t from; /* the start of the first step */
    int64_t to;
    int64_t step_s;
    int64_t site; /* 0: all */
};

/* [{"name", "steps"}], by name. A step without a sample is left out. */
json_t *load_history(struct store *store, const struct load_query *query, GError **error);

/* The rest is for the store's own use, in a transaction of housekeeping.c. */
bool load_sample(struct store *store, const struct tunables *settings, GError **error);
bool load_fold(struct store *store, GError **error);

/* The sites that lack this minute's sample, and were heard in the last `timeout` seconds. */
#define LOAD_DUE(timeout)                                                                          \
    " FROM sites s WHERE report_number > 0 AND heard_at > now() - " timeout " * interval '1s'"     \
    " AND NOT EXISTS (SELECT FROM load_samples WHERE site_id = s.id"                               \
    "  AND at = date_trunc('minute', now()) OFFSET 0)"
