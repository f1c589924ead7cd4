/* What a shell offers for the word that is being typed, from a program's table of commands. */
#pragma once

#include "common/command.h"

/* `words` follow the program's name, and the last is the unfinished one. Prints a line for each
 * command or option that fits, with a tab and its description. With no line, a shell offers files.
 */
void completion_print(const struct command *program, char *const *words);
