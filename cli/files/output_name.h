/* The file names that a script's -o and -e patterns stand for. */
#pragma once

#include "common/json.h"

/* Fills in a pattern from a job as the centre shows it, and makes it relative to the submit folder:
 * of one that lies outside, only the last part is kept. The caller checks the path. A job in place
 * has written the file itself, and gives "/dev/null". */
char *output_name_expand(const char *pattern, const json_t *job);
