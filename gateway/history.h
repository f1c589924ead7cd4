/* Telling a restored centre what the site has run. */
#pragma once

#include "common/error.h"

#include <stdint.h>

struct gateway;
struct history;

/* Notes the attempts as they are now. `since` is by the centre's clock. */
struct history *history_new(const struct gateway *gateway, int64_t since);
void history_free(struct history *history);

/* Blocks until the centre has them, and all that have ended since. */
bool history_tell(const struct history *history, int64_t session, GError **error);
