/* The routes. */
#pragma once

#include "metasched/api/call.h"

enum body_kind { BODY_NONE, BODY_JSON, BODY_LARGE_JSON, BODY_BUNDLE };

struct route {
    const char *method;
    const char *path; /* as in docs/openapi.yaml */
    handler handle;
    unsigned roles; /* bits of enum role */
    enum body_kind body;
    const char *const *query; /* the names of its parameters; may be NULL */
};

/* Sets the call's route and parameter. */
bool route_match(struct call *call, const char *method, const char *path, GError **error);
size_t route_body_limit(const struct route *route);

/* False for a route that only reads, whatever its method. */
bool route_changes(const struct route *route);

/* One that does not is answered at once, however busy the workers are. */
bool route_needs_store(const struct route *route);

/* Admits the call, reads its query and body, and runs its handler. */
bool route_run(struct call *call, GError **error);

/* Every route's method, path, roles and parameters. */
json_t *routes_describe(void);
