/* What of a request may be written down. */
#pragma once

#include "common/json.h"

/* Whether a field, an option or a setting of this name may hold a secret. */
bool name_is_secret(const char *name);

/* A copy without the values of such fields, and with only the scheme and host of each URL. A
 * malformed one in a field for URLs is left out. A long text becomes its size and hash. Sets
 * `withheld` if anything was left out. */
json_t *json_redact(const json_t *value, bool *withheld);
