/* What a site has besides nodes: features, and counters that jobs use up. No I/O. */
#pragma once

#include "common/offer.h"

struct stock {
    GPtrArray *features; /* NAME or NAME=VALUE */
    GArray *counters;    /* of struct site_counter, without `includes` */
};

void stock_init(struct stock *stock);
void stock_clear(struct stock *stock);

bool stock_add_feature(struct stock *stock, const char *feature, GError **error);

/* Amounts are counts or sizes. `total` may be NULL. */
bool stock_add_counter(struct stock *stock, const char *name, const char *free, const char *total,
                       GError **error);

/* Adds what the site's script printed: lines of "feature NAME[=VALUE]..." and "counter NAME FREE
 * [TOTAL]", for counters that `fixed` lacks. The error quotes the first other line. */
bool stock_read(struct stock *stock, GString *output, const struct stock *fixed, GError **error);
