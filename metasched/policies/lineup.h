/* The policies in force, in the order in which they are asked. */
#pragma once

#include "common/autoptr.h"
#include "common/tunables.h"
#include "metasched/engine/policy.h"

struct lineup;

/* Loads NAME.so from `plugin_folder`, which may be NULL, for each name in the settings. */
struct lineup *lineup_new(const struct tunables *tunables, const char *plugin_folder,
                          GError **error);
void lineup_free(struct lineup *lineup);
DEFINE_OWNED(lineup, lineup_free)

/* NULL-terminated. */
const struct gs_policy *const *lineup_policies(const struct lineup *lineup);
