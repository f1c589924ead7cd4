/* Looking for a line in what a solver wrote. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A longer line counts as several. */
enum { SCAN_MAX_LINE = 64 * 1024, SCAN_MAX_QUOTE = 400 };

struct sought {
    const char *text;
    bool is_pattern; /* a POSIX extended regular expression */
};

/* Whether a line of the regular file `path` has it, from `offset` on. `quote` gets the first such
 * line, tidied; and the next too if it ends in a colon, as a heading does. */
bool scan_file(const char *path, off_t offset, struct sought sought,
               char quote[static SCAN_MAX_QUOTE]);
