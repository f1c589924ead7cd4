/* The parts of the runner. It is one short-lived thread with every signal blocked. */
#pragma once

#include "gateway/runner/layout.h"
#include "gateway/runner/record.h"

#include <limits.h>
#include <sys/types.h>

enum { MESSAGE_SIZE = 1024 };

struct run {
    int folder;
    struct record job;

    pid_t script; /* 0 once it has been reaped */
    int status;   /* as from wait() */
    enum ending ending;
    char message[MESSAGE_SIZE];
};

/* files.c. Failures set errno. */

/* A NUL-terminated copy of a regular file of at most `limit` bytes, or NULL. */
char *file_read(int folder, const char *name, size_t limit, size_t *size);

/* Overwrites in place, so that room which the file has is used again. */
bool file_write(int folder, const char *name, const char *text, size_t size);

/* launch.c */

/* Starts the script, or explains in `run` why not. A command that cannot be executed counts as
 * started, and exits as it would in a shell. */
bool launch(struct run *run, char *const *hosts);

/* scratch.c */

struct scratch {
    const char *site; /* its TMPDIR; NULL if the attempt has no folder there */
    mode_t site_mode;
    char own[PATH_MAX];
};

/* Sets TMPDIR for a job on one node. Start with zeros. */
void scratch_make(struct scratch *scratch, bool spans_nodes);

/* Puts back the site's TMPDIR, if the job has removed it. */
void scratch_mend_site(const struct scratch *scratch);
void scratch_remove(const struct scratch *scratch);

/* supervise.c */

/* Returns when the script and all that it started have ended. */
void supervise(struct run *run);

/* descendants.c */

bool descendants_include(pid_t pid);
void descendants_signal(int signal);

/* Also reaches those that are being forked. */
void descendants_stop(void);

/* Signals the outermost processes that have a handler for it, or else the script. So a shell with
 * a trap gets it alone, and a shell without one is not killed by a signal meant for its program. */
void descendants_deliver(pid_t script, int signal);

/* signals.c */

int signal_from_name(const char *name); /* 0 if unknown */
const char *signal_to_name(int signal); /* NULL if it has none */
