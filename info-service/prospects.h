/* Whether sites could run a request, and in words why not. `sites` is an array of struct site. */
#pragma once

#include "info-service/fit.h"

enum verdict { VERDICT_NOW, VERDICT_LATER, VERDICT_AWAY, VERDICT_NEVER };
extern const char *const verdict_names[];

/* Whether the site is up, allowed by the request and its own limits, and large enough. */
bool site_can_take(const struct site *site, const struct request *request);

/* Whether site_can_take() says the same of both, for every request. May be false all the same. */
bool site_same_terms(const struct site *a, const struct site *b);

/* `reason` gets a clause with the numbers, or NULL for VERDICT_NOW. */
enum verdict site_verdict(const struct site *site, const struct request *request, char **reason);

/* Refuses a request that names an unknown site, or that no site could ever run. */
bool prospects_check(const GPtrArray *sites, const struct request *request, GError **error);

/* Whether some site could ever run it. */
bool prospects_exist(const GPtrArray *sites, const struct request *request);

/* Why the request cannot start until a site comes back or joins. NULL if it needs only room. */
char *prospects_obstacle(const GPtrArray *sites, const struct request *request);

/* Names what a USE_RESERVED or a USE_BOOKED is. */
char *use_describe_reservation(const struct site *site, const struct use *use);
