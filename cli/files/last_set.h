/* The file set that was uploaded last. Submits from a folder that has not changed name it again,
 * which saves them a request. */
#pragma once

#include "common/manifest.h"

/* Its id if it has just these files, or NULL. The centre may have removed it since. */
char *last_set_recall(const struct manifest *manifest);

/* Fails silently, since the next submit can upload instead. */
void last_set_remember(const struct manifest *manifest, const char *id);
