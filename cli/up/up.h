/* `grid up` and `grid down`: a private federation on this machine, made of the real programs. */
#pragma once

#include "common/command.h"

int up_run(const struct command *command, int argc, char **argv, GError **error);
int down_run(const struct command *command, int argc, char **argv, GError **error);
