/* `scontrol update`: changing a waiting job. */
#pragma once

#include "cli/client.h"

/* `words` are KEY=VALUE, among them JobId. What Slurm has words for is reported in those, and
 * fails without an error. */
bool update_job(struct client *client, char *const *words, GError **error);
