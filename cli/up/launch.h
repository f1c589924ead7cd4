/* Starting a program as one of the federation's accounts. It gets default signal
 * handling, and of the caller's environment only a short list: root's may hold secrets, and
 * PG* variables would point PostgreSQL's tools elsewhere. */
#pragma once

#include "cli/up/account.h"

enum { LAUNCH_FAILED = 126 }; /* the exit status of a child that could not be set up */

struct launch {
    const struct account *account;
    const char *folder; /* its working folder */
    const char *home;   /* HOME, if not NULL */
    const char *const *argv;
    int input; /* for launch_run(): a descriptor to read as stdin, or 0 */
};

/* Waits for the program. If it fails, its stderr is the error's detail. `output`, if given,
 * receives its stdout without the white space around it. */
bool launch_run(const struct launch *launch, char **output, GError **error);

/* Starts it in a session of its own, writing to `log`. It holds a POSIX lock on the file `lock`
 * from before this returns until it ends. */
bool launch_daemon(const struct launch *launch, int log, const char *lock, GError **error);

/* Adds the last lines of what a program wrote to an error, as its detail. */
void launch_explain(GError **error, const char *output);
