/* CSV files, from and for spreadsheets. */
#pragma once

#include "common/json.h"

enum { CSV_MAX_BYTES = 4 << 20 };

/* The text of a file ("-" is stdin). Refuses one that is not UTF-8. */
char *csv_read_file(const char *path, GError **error);

/* Appends a line (RFC 4180) for a list of strings, numbers and nulls. Text that a spreadsheet would
 * take for a formula gets an apostrophe before it. */
void csv_append_row(GString *csv, const json_t *cells);
