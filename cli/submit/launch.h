/* The end of every command that submits: sending the jobs, and telling the user. */
#pragma once

#include "cli/submit/submission.h"

struct launch {
    const char *file; /* the batch or graph that the jobs were read from; NULL for a lone job */
    bool dry_run;
    bool wait; /* for a lone job */
    bool json;
};

/* Returns what a command's `run` does. */
int launch(struct client *client, struct submission *submission, const struct launch *how,
           GError **error);

/* The same for an error that came before launch(): under --wait it must not pass for the job's. */
int launch_failure(const struct launch *how, const GError *error);
