/* `grid up --app`: an application for a private federation, whose sites are running. */
#pragma once

#include "cli/up/plan.h"
#include "common/http.h"

/* `text` is [SITE:]SOURCE, where SOURCE is an application that the centre has, one that comes with
 * Gridspan, or a template's file. Returns when that site, or every one of the plan, offers it. */
bool apps_install(const struct layout *layout, const struct plan *plan, struct http *http,
                  const char *text, GError **error);
