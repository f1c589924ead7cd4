/* The names that a script has from its home cluster, and what the user's settings make of them. */
#pragma once

#include "common/script/script.h"
#include "common/settings.h"

/* The federation's queue or account for a home cluster's; NULL if the settings have none. `name`
 * may be a list, of which the first that has one counts. Borrowed from the settings. */
const char *home_map(const struct settings *settings, enum home_kind kind, const char *name);

/* Puts the script's mapped names in its spec, and changes its notes to say so. */
void home_map_script(const struct settings *settings, struct script *script);

/* Puts the settings' set-up lines before the spec's own. */
void home_add_setup(const struct settings *settings, struct spec *spec);

/* Refuses, by its line, a setting of those sections that could never apply. */
bool home_check(const struct settings *settings, GError **error);
