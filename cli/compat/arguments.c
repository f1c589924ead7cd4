/* getopt reports wrong options itself, in the words that Slurm's programs have from it. */
#include "cli/compat/arguments.h"

#include <stdio.h>
#include <unistd.h>

/* The release whose output is followed. */
#define SLURM_RELEASE "22.05.0"

enum { FIRST_LONG = 256, HELP = FIRST_LONG - 1, VERSION = 'V' };

/* Programs take the version from a line of two words, so only people are told more. */
void arguments_print_version(void)
{
    puts("slurm " SLURM_RELEASE);
    if (isatty(STDOUT_FILENO))
        print_note(_("This is the front end of Gridspan %s."), GRIDSPAN_VERSION);
}

void arguments_print_help_end(void)
{
    printf(_("\nThis is the front end of Gridspan %s. The options mean what they do in Slurm;\n"
             "slurm-commands.md in Gridspan's manual has the differences.\n"),
           GRIDSPAN_VERSION);
}

void arguments_print_option(char letter, const char *name, bool valued)
{
    printf(letter ? "  -%c, " : "      ", letter);
    printf("--%s%s\n", name, valued ? "=VALUE" : "");
}

static void print_help(const struct tool_option *option)
{
    printf("Usage: %s [OPTIONS]\n", g_get_prgname());
    for (; option->name; option++)
        if (option->value)
            arguments_print_option(option->letter, option->name, option->argument != no_argument);
    arguments_print_help_end();
}

int arguments_next(int argc, char **argv, const char *letters, const struct option *longs)
{
    const int code = getopt_long(argc, argv, letters, longs, NULL);

    if (code == '?')
        print_note("Try \"%s --help\" for more information", g_get_prgname());
    return code;
}

static int code_of(const struct tool_option *options, const struct tool_option *option)
{
    return option->letter ? option->letter : FIRST_LONG + (int)(option - options);
}

static bool take(const struct tool_option *options, int code, GError **error)
{
    for (const struct tool_option *option = options; option->name; option++) {
        if (code_of(options, option) != code)
            continue;
        if (!option->value)
            return fail(error, ERR_UNSUPPORTED, _("--%s is not supported by Gridspan"),
                        option->name);
        *option->value = optarg ? optarg : "";
        return true;
    }
    if (code == HELP || code == 'h')
        print_help(options);
    else if (code == VERSION)
        arguments_print_version();
    else
        return false;
    exit(EXIT_SUCCESS);
}

char **arguments_parse(int argc, char **argv, const struct tool_option *options, GError **error)
{
    const struct option standard[] = {{"help", no_argument, NULL, HELP},
                                      {"usage", no_argument, NULL, HELP},
                                      {"version", no_argument, NULL, VERSION}};
    g_autoptr(GArray) longs = g_array_new(TRUE, TRUE, sizeof(struct option));
    g_autoptr(GString) letters = g_string_new("Vh");

    for (const struct tool_option *option = options; option->name; option++) {
        const struct option entry = {option->name, option->argument, NULL,
                                     code_of(options, option)};

        g_array_append_val(longs, entry);
        if (option->letter)
            g_string_append_printf(letters, "%c%.*s", option->letter, option->argument, "::");
        if (option->variable && g_getenv(option->variable))
            *option->value = g_getenv(option->variable);
    }
    g_array_append_vals(longs, standard, G_N_ELEMENTS(standard));

    for (;;) {
        const int code = arguments_next(argc, argv, letters->str, (struct option *)longs->data);

        if (code == -1)
            return argv + optind;
        if (!take(options, code, error))
            return NULL;
    }
}
