/* Starting programs as this process's effective user, which becomes their only one. Each gets a
 * session of its own and exactly `environment`. account.h says how they fail. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

enum { COMMAND_MAX_OUTPUT = 256 << 20 };

struct own_command {
    const char *const *argv;
    char *const *environment;
    const char *input;
    int deadline_s;
    bool any_status;
};

GString *own_run(const struct own_command *command, GError **error);

/* `streams` are its stdin, stdout and stderr; -1 is /dev/null for the first, and ours for the rest.
 * It is no child of this process. */
bool own_start(const char *const *argv, char *const *environment, const int streams[3], pid_t *pid,
               GError **error);
