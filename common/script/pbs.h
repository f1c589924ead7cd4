/* The PBS dialect: #PBS lines. */
#pragma once

#include "common/script/flags.h"

extern const struct flag_syntax pbs_syntax;

bool pbs_read(struct script *script, const GArray *directives, GError **error);
