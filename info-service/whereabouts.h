/* Refusing a request for a dataset or a folder that no site has, with the way to mend it.
 * `sites` is an array of struct site. */
#pragma once

#include "info-service/site.h"

bool whereabouts_shares_folder(const struct site *site, const struct request *request);

/* For a request that no site can run: if this is why, sets the error and returns false. */
bool whereabouts_check(const GPtrArray *sites, const struct request *request, GError **error);
