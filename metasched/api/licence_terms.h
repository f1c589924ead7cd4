/* Holding a request to the federation's licences. `licences` is an array of the API's Licence. */
#pragma once

#include "common/request.h"

/* Refuses a request that could never have them, at any of the array of struct site. */
bool licence_terms_check(const json_t *licences, const GPtrArray *sites,
                         const struct request *request, GError **error);

/* Rules out the sites where they cannot be used. */
void licence_terms_narrow(const json_t *licences, const GPtrArray *sites, struct request *request);

/* Names the first of which too few are free; NULL if there are enough of each. */
char *licence_terms_shortage(const json_t *licences, const struct request *request);
