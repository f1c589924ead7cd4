/* A job script and what its directives ask for. Reading needs no server. A directive that is valid
 * but cannot be honoured is no error here: it is listed, so that `inspect` can show it. */
#pragma once

#include "common/spec.h"

struct dependency {
    char *type; /* such as "afterok" */
    char *job;  /* as written; NULL for a type that names none */
};

enum home_kind { HOME_QUEUE, HOME_ACCOUNT, HOME_KINDS };

/* A name from the script's home cluster. */
struct home_name {
    char *name; /* or NULL */
    int line;
    guint note; /* the one that passes it over */
};

/* What a script states, by its dialect's rules. The request is more where it had to be rounded up
 * or evened out. 0 means "not stated". */
struct totals {
    int64_t nodes;
    int64_t cpus;
    int64_t memory_mib;
    int64_t gpus;
};

struct slurm_caller;

struct script {
    const struct slurm_caller *caller; /* while it is being read; or NULL */
    bool uploaded;                     /* it is read far from its user's variables and folders */
    char *path;
    struct spec *spec; /* the text, and the directives that are honoured; no command */
    struct totals totals;
    bool states_cpus;    /* gives a number of tasks or of CPUs */
    bool unlimited_time; /* asks for no time limit, which no job can have */
    bool singleton;      /* waits for its user's other jobs of the same name */
    char *folder;        /* where it asks to run; or NULL */

    struct home_name home[HOME_KINDS];
    GArray *dependencies; /* of struct dependency: as written, also those that are refused */

    GPtrArray *notes;    /* sentences on what is passed over */
    GPtrArray *refusals; /* sentences on what keeps it from being submitted */
};

/* An empty array of struct dependency, which owns their texts. */
GArray *script_dependencies_new(void);

struct script *script_load(const char *path, GError **error);

/* `text` is normalised already, and `path` serves for messages. */
struct script *script_parse(const char *path, const GString *text, GError **error);

/* The same as sbatch does: with a command line, and in Slurm's dialect if it has no other. */
struct script *script_parse_for(const struct slurm_caller *caller, const char *path,
                                const GString *text, GError **error);

/* For the centre: neither the variables nor the files of this process are looked at. */
struct script *script_parse_uploaded(const char *path, const GString *text, GError **error);

json_t *script_to_json(const struct script *script);

void script_free(struct script *script);
DEFINE_OWNED(script, script_free)

/* Whether a job's site sets this NAME or NAME=VALUE, whatever the job asks for. */
bool variable_is_reserved(const char *variable);
