/* What monitoring reads. No statement here costs more for more jobs. */
#pragma once

#include "metasched/store/store.h"

/* One object of numbers, some of which may be null, of `notifications` by kind, and of the lists
 * `certificates` and `crls`. Times are in seconds since 1970. */
json_t *gauges_read(struct store *store, GError **error);

/* The `name` and the `figures` of each scheduler that has published any. */
json_t *gauges_of_schedulers(struct store *store, GError **error);
