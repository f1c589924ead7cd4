/* The subcommands of grid-gateway. */
#pragma once

#include "common/command.h"

#define DIR_OPTION(variable)                                                                       \
    {                                                                                              \
        "dir", 0, 0, G_OPTION_ARG_FILENAME, variable,                                              \
            N_("The gateway's folder (default: $GRID_GATEWAY_DIR, or under XDG_DATA_HOME)"), "DIR" \
    }

/* Parses --dir, and `option` and --json where those are not NULL. Returns the folder of a site that
 * has joined. */
char *command_folder(const struct command *command, int argc, char **argv,
                     const GOptionEntry *option, bool *json, GError **error);

int command_join(const struct command *command, int argc, char **argv, GError **error);
int command_run(const struct command *command, int argc, char **argv, GError **error);
int command_start(const struct command *command, int argc, char **argv, GError **error);
int command_stop(const struct command *command, int argc, char **argv, GError **error);
int command_check(const struct command *command, int argc, char **argv, GError **error);
int command_status(const struct command *command, int argc, char **argv, GError **error);
int command_jobs(const struct command *command, int argc, char **argv, GError **error);
int command_drain(const struct command *command, int argc, char **argv, GError **error);
int command_evict(const struct command *command, int argc, char **argv, GError **error);
int command_reload(const struct command *command, int argc, char **argv, GError **error);
int command_resume(const struct command *command, int argc, char **argv, GError **error);
int command_app(const struct command *command, int argc, char **argv, GError **error);
int command_leave(const struct command *command, int argc, char **argv, GError **error);

extern const struct command window_commands[];

/* Waits a while for the gateway to end, and returns whether it has. */
bool command_await_end(const char *dir);
