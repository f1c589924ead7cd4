/* Writing CSV (RFC 4180) that a spreadsheet can open without running anything. */
#pragma once

#include "common/json.h"

/* Appends a line for a list of strings, numbers and nulls. Text that a spreadsheet would take for
 * a formula gets an apostrophe before it. */
void csv_append_row(GString *csv, const json_t *cells);
