/* What a user says about a job, on a command line or on a line of a batch. Both give the same
 * words, and options_apply() alone gives them meaning. */
#pragma once

#include "common/spec.h"

enum option {
    OPT_NAME,
    OPT_CPUS,
    OPT_NODES,
    OPT_MEM,
    OPT_GPUS,
    OPT_TIME,
    OPT_QUEUE,
    OPT_ACCOUNT,
    OPT_SITE,
    OPT_EXCLUDE_SITE,
    OPT_FEATURE,
    OPT_COUNTER,
    OPT_LICENCE,
    OPT_DATASET,
    OPT_RESERVATION,
    OPT_PRIORITY,
    OPT_EXPORT,
    OPT_ENV,
    OPT_SETUP,
    OPT_STAGE_IN,
    OPT_STAGE_OUT,
    OPT_NO_STAGE,
    OPT_IN_PLACE,
    OPT_HOLD,
    OPT_NO_REQUEUE,
    OPT_ABANDON_AFTER,
    OPT_CHECKPOINT,
    OPT_CHECKPOINT_SIGNAL,
    OPT_CHECKPOINT_GRACE,
    OPT_KEY,
    OPT_ARRAY,
    OPT_ARRAY_LIMIT,
    OPT_DEPENDENCY,
    OPT_RETRIES,
    OPT_NOTIFY_TO,
    OPT_NOTIFY,
    OPT_COUNT
};

struct options {
    GStrv values[OPT_COUNT]; /* every repeat, in order; NULL if not given */
    gboolean flags[OPT_COUNT];
};

enum option_use { FOR_SUBMIT = 1 << 0, FOR_MODIFY = 1 << 1 };

void options_clear(struct options *options);
#define auto_options __attribute__((cleanup(options_clear))) struct options

/* An array of GOptionEntry that fill `options`, followed by `more`, which may be NULL. */
GArray *options_entries(struct options *options, enum option_use use, const GOptionEntry *more);

/* Reads the fields of a batch line that are options, over a copy of `defaults`. */
void options_read(struct options *options, const struct options *defaults, struct reader *reader);

bool options_any(const struct options *options);

/* The last value of an option, or NULL. */
const char *options_value(const struct options *options, enum option option);

/* Overrides what the spec says. The key and the files to send are the caller's to handle. */
bool options_apply(const struct options *options, struct spec *spec, GError **error);
