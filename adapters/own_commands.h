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

/* A child with `log` as its output, for the caller to reap. It spares the copy of this process that
 * own_start() makes, and is only for a process with one user. argv[0] is a path. The child must
 * itself leave our folder and close our descriptors, which posix_spawn() in glibc 2.28 cannot. */
bool own_start_child(const char *const *argv, char *const *environment, int log, pid_t *pid,
                     GError **error);
