/* The Grid Engine dialect: #$ lines. */
#pragma once

#include "common/script/flags.h"

extern const struct flag_syntax sge_syntax;

bool sge_read(struct script *script, const GArray *directives, GError **error);
