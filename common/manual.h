/* A program's manual page, written from its table of commands. */
#pragma once

#include "common/command.h"

/* Prints, in English and for the man macros, all sections up to and including the commands. */
void manual_print(const struct command *program);
