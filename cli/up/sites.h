/* The gateways of a private federation. */
#pragma once

#include "cli/up/plan.h"
#include "common/http.h"

/* Joins the plan's new sites, starts the gateways that are down, and waits until each has
 * reported. A site that cannot join, or that has left the federation, is dropped from the plan.
 * `restored` says that the centre has just been put back to a backup. */
bool sites_start(const struct layout *layout, struct plan *plan, struct http *http, bool restored,
                 GError **error);
