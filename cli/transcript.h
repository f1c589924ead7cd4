/* The stdout and stderr of an array's elements, one element after the other by index. */
#pragma once

#include "cli/output.h"

/* `job` is an array as the centre shows it. `states` (with commas; or NULL) chooses elements, and
 * needs OUTPUT_SO_FAR. To the end, it follows the first unfinished element while others wait their
 * turn. */
bool transcript_read(struct client *client, const json_t *job, const char *states,
                     enum output_extent extent, const struct output_sink *sink, GError **error);

/* The same into two files. A note on stderr names each element that has any output. */
bool transcript_copy(struct client *client, const json_t *job, const char *states,
                     enum output_extent extent, FILE *out, FILE *err, GError **error);
