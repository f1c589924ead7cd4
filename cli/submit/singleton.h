/* Slurm's dependency `singleton`. */
#pragma once

#include "cli/client.h"
#include "common/script/script.h"

/* Makes the script wait for the end of each job of that name that its user has unfinished now. */
bool singleton_resolve(struct client *client, struct script *script, const char *name,
                       GError **error);
