/* Application templates: from XML to the JSON that is stored, shown and expanded. No I/O.
 * docs/applications.md describes the XML, and Application in docs/openapi.yaml the JSON. */
#pragma once

#include "common/json.h"

/* Refuses all that can be known to be wrong without a job, naming the line. */
json_t *template_read(const char *xml, GError **error);
