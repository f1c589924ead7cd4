/* `submit --wait`: running a job as if it were a local command. */
#pragma once

#include "cli/client.h"

enum { EXIT_JOB_TIMEOUT = 124, EXIT_OWN_FAILURE = 125, EXIT_JOB_CANCELLED = 130 };

/* Shows the output as it comes, fetches the files into the current folder, and returns the exit
 * status, with or without an error. With `json`, stdout has the job alone. */
int attend(struct client *client, const char *id, bool json, GError **error);
