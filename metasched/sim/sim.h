/* `grid-metasched sim`. */
#pragma once

#include "common/command.h"

int sim_run(const struct command *command, int argc, char **argv, GError **error);
