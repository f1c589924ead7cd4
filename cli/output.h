/* Reading a job's stdout and stderr, live or stored. */
#pragma once

#include "cli/client.h"

#include <stdio.h>

enum output_extent {
    OUTPUT_SO_FAR,
    OUTPUT_TO_THE_END, /* until the job is final, through any outage */
};

/* Copies the streams byte for byte. If the job starts again, so does its output, with a note. */
bool output_copy(struct client *client, const char *id, enum output_extent extent, FILE *out,
                 FILE *err, GError **error);
