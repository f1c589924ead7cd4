/* A job script and what its directives ask for. Reading needs no server. A directive that is valid
 * but cannot be honoured is no error here: it is listed, so that `inspect` can show it. */
#pragma once

#include "common/spec.h"

enum { ARRAY_MAX_INDEX = 4000000 };

struct dependency {
    char *type; /* such as "afterok" */
    char *job;  /* as written; NULL for a type that names none */
};

struct script {
    char *path;
    struct spec *spec;   /* the text, and the directives that are honoured; no command */
    int64_t memory_kib;  /* the spec's memory before it was rounded up */
    bool states_cpus;    /* gives a number of tasks or of CPUs */
    bool unlimited_time; /* asks for no time limit, which no job can have */
    char *folder;        /* where it asks to run; or NULL */

    GArray *array_indices; /* of int, ascending; NULL if it is no array */
    int array_limit;       /* 0: none */
    GArray *dependencies;  /* of struct dependency */

    GPtrArray *notes;    /* sentences on what is passed over */
    GPtrArray *refusals; /* sentences on what keeps it from being submitted */
};

struct script *script_load(const char *path, GError **error);

/* `text` is normalised already, and `path` serves for messages. */
struct script *script_parse(const char *path, const GString *text, GError **error);

void script_free(struct script *script);
DEFINE_OWNED(script, script_free)

/* Over all nodes, rounded up once; 0 if not stated. */
int64_t script_memory_mib(const struct script *script);

/* Whether a job's site sets this NAME or NAME=VALUE, whatever the job asks for. */
bool variable_is_reserved(const char *variable);
