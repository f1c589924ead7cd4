/* The names of the files for a job's stdout and stderr. A spec has them as Slurm's patterns, into
 * which the other dialects' are translated. For those, "%." and "%-" stand for that character and
 * the index in an array's element, and for nothing in another job. */
#pragma once

#include "common/spec.h"

#define STREAM_DISCARDED "/dev/null"

struct stream_facts {
    enum dialect dialect;
    const char *id; /* "42" or "42_7" */
    const char *name;
    const char *user;
    const char *node;
};

/* What is filled in can add no folder, since a site chooses some of it. */
char *stream_name_expand(const char *pattern, const struct stream_facts *facts);
