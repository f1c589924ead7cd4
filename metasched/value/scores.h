/* The scores that an operator imports, read from CSV. */
#pragma once

#include "common/json.h"

/* `criteria` is from criteria_read(). `known` has a list of names for "user" and for "account".
 * Returns `kind`, which of those the file is about; `imported` and `ignored`, the names of its
 * columns; and `scores`, an object with the scores by criterion for each name. */
json_t *scores_read(const char *csv, const json_t *criteria, const json_t *known, GError **error);
