/* What a template asks for, under what the job itself does. */
#pragma once

#include "metasched/templates/wording.h"

/* `resources` has the attributes of <resources>. */
bool resources_check(const json_t *template, const json_t *resources, GError **error);

/* The request `given`, which may be NULL, with the template's resources where it is silent, its
 * licences and its name. What both leave unsaid stays so, for the queue. */
json_t *resources_merge(const struct wording *wording, const json_t *given, GError **error);
