/* Prometheus's text format. The samples of a metric follow its declaration. */
#pragma once

#include "common/histogram.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct exposition {
    GString *text;
    const char *metric; /* the last that was declared */
};

/* `name` outlasts the exposition, and gets the prefix "gridspan_". */
void expose_gauge(struct exposition *out, const char *name, const char *help);
void expose_counter(struct exposition *out, const char *name, const char *help);
void expose_histogram(struct exposition *out, const char *name, const char *help);

/* Labels follow: a name, its value, and so on until this. */
#define LABELS_END ((const char *)NULL)
void expose_sample(struct exposition *out, double value, ...) G_GNUC_NULL_TERMINATED;
void expose_buckets(struct exposition *out, const struct histogram *histogram,
                    ...) G_GNUC_NULL_TERMINATED;

/* A gauge with one sample and no labels, unless `value` is no number. */
void expose_single(struct exposition *out, const char *name, const char *help, const json_t *value);
