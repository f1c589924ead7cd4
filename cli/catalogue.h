/* The centre's application templates, as a client reaches them. */
#pragma once

#include "cli/client.h"
#include "common/json.h"

/* The route for `label`, which is NAME or NAME/VERSION. NULL if it is neither. */
char *catalogue_route(const char *label, GError **error);

json_t *catalogue_get(struct client *client, const char *label, GError **error);

/* `source` is a file, or the name of a template that comes with Gridspan. Returns the template as
 * the centre has it. */
json_t *catalogue_add(struct http *http, const char *source, bool make_default, GError **error);
