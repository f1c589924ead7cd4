/* The LSF dialect: #BSUB lines. */
#pragma once

#include "common/script/flags.h"

extern const struct flag_syntax lsf_syntax;

bool lsf_read(struct script *script, const GArray *directives, GError **error);
