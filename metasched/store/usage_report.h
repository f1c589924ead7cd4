/* What has been used, summed in the ways that a report asks for. */
#pragma once

#include "metasched/store/store.h"

enum dimension { BY_USER, BY_ACCOUNT, BY_SITE, BY_HOME, DIMENSION_COUNT };
extern const char *const dimension_names[];

enum { USAGE_MAX_ROWS = 100000 };

struct usage_query {
    const json_t *edges; /* see period_edges() */
    unsigned by;         /* a bit for each dimension */
    int64_t user_id;     /* 0: all */

    /* NULL for all. A name also stands for removed ones, and an account for those under it. */
    const char *user;
    const char *account;
    const char *site;
};

/* The total, and then the rows in the form of the API. Each has every dimension, and the number of
 * its `period` from 1. */
json_t *usage_report(struct store *store, const struct usage_query *query, GError **error);
