/* A front end's command line, as getopt reads it, with its help and version. */
#pragma once

#include "cli/compat/tool.h"

#include <getopt.h>

/* A list of these ends with one that has no name. */
struct tool_option {
    const char *name;
    char letter;          /* or 0 */
    int argument;         /* no_argument, required_argument or optional_argument */
    const char **value;   /* gets the argument, or "" without one. NULL: it is not supported */
    const char *variable; /* gives the value if the option is absent; or NULL */
};

/* Returns the words that are no options, which lie in `argv`. After a wrong option, which getopt
 * has reported, NULL comes without an error. --help and --version print and exit. */
char **arguments_parse(int argc, char **argv, const struct tool_option *options, GError **error);

/* getopt_long(), with Slurm's advice after a wrong option. */
int arguments_next(int argc, char **argv, const char *letters, const struct option *longs);

void arguments_print_version(void);
void arguments_print_option(char letter, const char *name, bool valued);
void arguments_print_help_end(void);
