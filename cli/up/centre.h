/* The API and the scheduler of a private federation, and signing in its first operator. */
#pragma once

#include "cli/up/plan.h"
#include "common/http.h"

/* Starts whichever is down, once the database answers. Returns the operator's client. */
struct http *centre_start(const struct layout *layout, const struct plan *plan, GError **error);

/* The operator's client. Sends nothing. */
struct http *centre_connect(const struct layout *layout, GError **error);

/* The names of the parts, by enum pair. */
extern const char *const api_names[], *const scheduler_names[];
