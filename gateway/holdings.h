/* The large inputs that the site's caches should have, for the centre to weigh. It is an account of
 * what went in, and not a look at what is there. Safe from any thread. */
#pragma once

#include "common/autoptr.h"
#include "common/inputs.h"

enum holding_cache { HELD_FILE_SET, HELD_DOWNLOAD, HOLDING_CACHES };

struct holdings;

/* With what the file in `dir` remembers. */
struct holdings *holdings_new(const char *dir, int64_t file_sets_mib, int64_t downloads_mib);
void holdings_free(struct holdings *holdings);
DEFINE_OWNED(holdings, holdings_free)

/* A job uses the input. */
void holdings_note(struct holdings *holdings, enum holding_cache cache, uint32_t key,
                   int64_t bytes);

/* A new table, as in common/inputs.h. */
GHashTable *holdings_list(struct holdings *holdings);
