/* Reading a job's stdout and stderr, live or stored. */
#pragma once

#include "cli/client.h"
#include "common/manifest.h"

#include <stdio.h>

enum output_extent {
    OUTPUT_SO_FAR,
    OUTPUT_TO_THE_END, /* until the job is final, through any outage */
};

/* `stream` is FILE_STDOUT or FILE_STDERR, and `data` is never empty. */
typedef bool output_writer(const char *id, enum file_kind stream, GBytes *data, void *context,
                           GError **error);

struct output_sink {
    output_writer *write;
    void *context;
};

/* Passes on the streams byte for byte. If the job starts again, so does its output, with a note. */
bool output_read(struct client *client, const char *id, enum output_extent extent,
                 const struct output_sink *sink, GError **error);

struct output_files {
    FILE *out;
    FILE *err;
};

/* Its context is a struct output_files. */
output_writer output_write_files;

/* output_read() with that writer. */
bool output_copy(struct client *client, const char *id, enum output_extent extent, FILE *out,
                 FILE *err, GError **error);
