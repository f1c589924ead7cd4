/* Subcommands, options and help, alike for all three programs. */
#pragma once

#include "common/error.h"

struct command;
typedef int command_runner(const struct command *command, int argc, char **argv, GError **error);

struct command {
    const char *name;
    const char *arguments; /* for the usage line, such as "ID..." */
    const char *summary;   /* marked with N_(); NULL keeps it out of the help */
    const char *examples;  /* lines; or NULL */

    /* argv[0] is the command's name. Returns the exit status; or sets `error`, which is printed,
     * and returns COMMAND_FAILED for the error's own exit status. */
    command_runner *run;

    /* In place of `run`: further commands, ended by one without a name. */
    const struct command *children;
};

enum { COMMAND_FAILED = -1 };

/* The whole of main(): locale, --version, help, dispatch, and errors (as JSON after --json). */
int command_main(const struct command *program, int argc, char **argv);

enum option_order { OPTIONS_ANYWHERE, OPTIONS_FIRST };

struct command_syntax {
    const GOptionEntry *options; /* may be NULL */
    int min_arguments;
    int max_arguments; /* -1: any number */
    enum option_order order;
    bool *json;      /* if given, --json is accepted and stored here */
    bool *separated; /* if given, learns whether "--" stood before the arguments */
};

/* Returns the arguments that are not options. --help prints and exits. Declare text options as
 * G_OPTION_ARG_FILENAME, which keeps their bytes whatever the locale. */
GStrv command_parse(const struct command *command, int argc, char **argv,
                    const struct command_syntax *syntax, GError **error);

void print_json(const json_t *value);

/* A line on stderr, with control characters escaped. */
void print_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
