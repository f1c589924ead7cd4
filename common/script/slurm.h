/* The Slurm dialect: #SBATCH lines, read as sbatch reads them. */
#pragma once

#include "common/script/dialect.h"

/* In place of a line's number. */
enum { LINE_OF_COMMAND = 0, LINE_OF_VARIABLE = -1 };

struct slurm_setting {
    const struct slurm_option *option;
    const char *value; /* NULL if none was given */
    int line;
};

/* The sbatch front end, which has a command line besides the script. */
struct slurm_caller {
    const GArray *settings; /* of struct slurm_setting, read after the directives */

    /* Sees each setting first, and returns true for one that the reader is to leave alone. */
    bool (*intercept)(const struct slurm_setting *setting, void *context);
    void *context;
};

/* With a caller, it may also follow the reader of another dialect, with no directives. */
bool slurm_read(struct script *script, const GArray *directives, GError **error);
