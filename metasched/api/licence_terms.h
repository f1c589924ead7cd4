/* Holding a request to the federation's licences. `licences` is an array of the API's Licence. */
#pragma once

#include "common/request.h"

/* Refuses a request that could never have them, at any of the array of struct site. */
bool licence_terms_check(const json_t *licences, const GPtrArray *sites,
                         const struct request *request, GError **error);

/* Rules out the sites where they cannot be used. */
void licence_terms_narrow(const json_t *licences, const GPtrArray *sites, struct request *request);

/* The reason of a job that some site could run; NULL if it needs no licence. */
char *licence_terms_reason(const json_t *licences, const struct request *request);
