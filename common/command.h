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

    struct command_outline *outline; /* only command_outline() sets it */
};

enum { COMMAND_FAILED = -1 };

/* The whole of main(): locale, --version, help, dispatch, and errors (as JSON after --json).
 * `--manual` prints the manual page, and `--complete WORD...` answers a shell. */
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

/* Where the options end in `argv`, whose first word is the command's name. It is past `argc` if
 * the last option lacks its value. */
int command_options_end(int argc, char *const *argv, const struct command_syntax *syntax);

struct command_outline {
    GArray *options; /* of GOptionEntry, zero-terminated: those that --help shows */
    enum option_order order;
};

/* Runs the command only as far as its call of command_parse(), before which it must do nothing. */
struct command_outline command_outline(const struct command *command);
void command_outline_clear(struct command_outline *outline);
#define auto_outline __attribute__((cleanup(command_outline_clear))) struct command_outline

void print_json(const json_t *value);

/* A line on stderr, in the reader's language and with control characters escaped. */
void print_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
