/* A job as it is submitted: what to run, with which files, and its request. */
#pragma once

#include "common/array.h"
#include "common/autoptr.h"
#include "common/checkpoint.h"
#include "common/dependency.h"
#include "common/notify.h"
#include "common/remote.h"
#include "common/request.h"

enum {
    SPEC_MAX_SCRIPT_BYTES = 4 << 20,
    SPEC_MAX_ARGUMENTS = 100000,
    SPEC_MAX_VARIABLES = 10000,
    SPEC_MAX_STRING_BYTES = 128 * 1024 - 1, /* one argument or variable: the limit of Linux */
    SPEC_MAX_STRINGS_BYTES = 1 << 20,       /* all arguments and variables together */
    SPEC_MAX_NAME_BYTES = 1024,
    SPEC_MAX_KEY_BYTES = 256,
    SPEC_MAX_SETUP_LINES = 200,
    SPEC_MAX_SETUP_BYTES = 4096, /* of one */
    SPEC_MAX_GLOBS = 1000,
    SPEC_MAX_PRIORITY = 1000000000,
    SPEC_MAX_RETRIES = 100,
    BATCH_MAX_JOBS = 100000,
};

/* Whose variables the job expects to see. */
enum dialect { DIALECT_NONE, DIALECT_SLURM, DIALECT_PBS, DIALECT_LSF, DIALECT_SGE };
extern const char *const dialect_names[];

struct spec {
    char *key;     /* a repeat returns the same job; or NULL */
    char *name;    /* NULL: the base name of command[0] */
    char *queue;   /* NULL: the default one */
    char *account; /* NULL: the user's own */
    struct request request;
    int priority;
    bool hold;
    bool requeue;            /* may restart after a failure that is not its own */
    int retries;             /* how often it runs again after a failure of its own */
    int64_t abandon_after_s; /* it restarts once its site has been silent so long; 0: never */
    struct checkpointing checkpoint;
    struct notify notify;

    struct indices *array; /* NULL: it is no array */
    int array_limit;       /* the most elements at sites at once; 0: no limit */
    GArray *dependencies;  /* of struct job_dependency */
    GArray *parent_inputs; /* likewise: the jobs whose results it is given */

    GStrv command;  /* with a script: the script's name, then its arguments */
    GBytes *script; /* or NULL */

    /* Or NULL. From a client, a template's name and parameters in place of a command. The centre
     * makes that the Recipe of docs/openapi.yaml, and then `command` is only for people. */
    json_t *application;

    enum dialect dialect;
    char *shell;        /* runs the script, whatever its first line says; or NULL */
    GStrv setup;        /* SITE:LINE, to run before the command there; the site "*" is every one */
    int ranks_per_node; /* lines for each node in a PBS node file; 0: one for each task */
    GStrv env;          /* NAME=VALUE */
    int warning_signal; /* sent `warning_s` seconds before the time limit; or 0 */
    int64_t warning_s;

    char *inputs;       /* a file set's id, or NULL */
    GStrv stage_out;    /* globs; none: all that the job made or changed */
    GPtrArray *remotes; /* of struct remote: files from and to URLs; may be NULL */
    char *submit_dir;   /* where `fetch` puts the results; or NULL */
    char *stdout_name;  /* patterns as in the script's -o and -e; or NULL */
    char *stderr_name;
    bool append_output; /* a job in place adds to those files */
};

/* Lists start empty, never NULL. */
struct spec *spec_new(void);
void spec_free(struct spec *spec);
DEFINE_OWNED(spec, spec_free)

/* Refuses text that is not UTF-8, bad variable names, paths that climb, and passed limits. */
bool spec_check(const struct spec *spec, GError **error);

/* The line in an entry of a spec's `setup`, if that is for the site; or else NULL. */
const char *setup_line_for(const char *entry, const char *site);

/* The field "script" or "script_base64"; NULL if there is neither. */
GBytes *spec_read_script(struct reader *in);

/* For /v1/jobs. Unless the job states its CPUs, they are left to its queue. */
json_t *spec_to_submission(const struct spec *spec, bool states_cpus);

/* Less what can be modified: its name, queue, account, priority and request. */
json_t *spec_fixed_to_json(const struct spec *spec);

json_t *spec_to_json(const struct spec *spec);
struct spec *spec_from_json(const json_t *json, enum unknown_fields unknown, GError **error);
