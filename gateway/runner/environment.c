/* The job's environment: the site's, then the user's variables, then the description's. */
#include "gateway/runner/runner.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Stands before the name of a variable of the site's manager that the job is not to see. */
#define HIDDEN "GRID_HIDDEN_"

static bool begins_with_any(const struct record *job, const char *key, const char *variable)
{
    for (const char *prefix = NULL; (prefix = record_next(job, key, prefix));)
        if (strncmp(variable, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

static char *name_of(const char *variable)
{
    return format("%.*s", (int)strcspn(variable, "="), variable);
}

static bool belongs_to_manager(const struct record *job, const char *variable)
{
    char *name = name_of(variable);
    bool belongs = begins_with_any(job, "keep", variable) && getenv(name);

    free(name);
    return belongs;
}

/* Replaces the variable at `place` by the one that `renamed` holds. Those behind it move up. */
static void rename_variable(char *const *place, char *renamed)
{
    char *name = name_of(*place);

    unsetenv(name);
    free(name);
    putenv(renamed);
}

static void hide(const struct record *job)
{
    for (size_t i = 0; environ[i];) {
        if (strchr(environ[i], '=') && begins_with_any(job, "hide", environ[i]) &&
            !begins_with_any(job, "spare", environ[i]))
            rename_variable(environ + i, format(HIDDEN "%s", environ[i]));
        else
            i++;
    }
}

void environment_unhide(void)
{
    for (size_t i = 0; environ[i];) {
        if (strchr(environ[i], '=') && strncmp(environ[i], HIDDEN, strlen(HIDDEN)) == 0)
            rename_variable(environ + i, format("%s", environ[i] + strlen(HIDDEN)));
        else
            i++;
    }
}

/* Each is NAME=SOURCE. Scripts say `PATH=$PBS_O_PATH`, for which only the job's own can serve. */
static void copy_variables(const struct record *job)
{
    for (const char *pair = NULL; (pair = record_next(job, "copy", pair));) {
        const char *source = strchr(pair, '=');
        const char *value = source ? getenv(source + 1) : NULL;
        char *name = name_of(pair);

        setenv(name, value ? value : "", 1);
        free(name);
    }
}

bool environment_enter(const struct run *run)
{
    const struct record *job = &run->job;
    const char *task = getenv("SGE_TASK_ID");

    /* Grid Engine's qrsh finds its job by it, and an array's element gets another. */
    if (task && run->hosts.count > 1)
        setenv(HIDDEN "SGE_TASK_ID", task, 1);
    for (const char *variable = NULL; (variable = record_next(job, "correct", variable));)
        putenv((char *)variable);
    /* Over several nodes, MPI's launchers need the manager's variables to reach the others. */
    if (run->hosts.count == 1)
        hide(job);
    for (const char *variable = NULL; (variable = record_next(job, "env", variable));)
        if (!belongs_to_manager(job, variable))
            putenv((char *)variable);
    for (const char *variable = NULL; (variable = record_next(job, "set", variable));)
        putenv((char *)variable);
    copy_variables(job);
    return hosts_export(run);
}
