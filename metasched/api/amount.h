/* Money in a request: decimal text, so that nothing is rounded on the way. */
#pragma once

#include "common/json.h"

/* Borrowed from the object. NULL if it is absent; it may be empty. */
const char *read_amount(struct reader *in, const char *field);
