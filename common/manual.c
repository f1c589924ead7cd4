/* Every text is escaped, so that roff takes none of it for a request. */
#include "common/manual.h"

#include <stdio.h>

static void print_escaped(const char *text)
{
    if (*text == '.')
        fputs("\\&", stdout);
    for (; *text; text = g_utf8_next_char(text)) {
        const gunichar letter = g_utf8_get_char(text);

        if (letter == '-')
            fputs("\\-", stdout);
        else if (letter > '~' || strchr("\\'\"`^~", (int)letter))
            printf("\\[u%04X]", letter);
        else
            putchar((int)letter);
    }
}

static void print_line(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_escaped(text ? text : "");
    puts(after);
}

static void print_summary(const struct command *command)
{
    print_line(".PP\n", command->summary, g_str_has_suffix(command->summary, ".") ? "" : ".");
}

static void print_examples(const struct command *command)
{
    if (!command->examples)
        return;
    g_auto(GStrv) lines = g_strsplit(command->examples, "\n", -1);

    puts(".PP\nFor example:\n.RS\n.EX");
    for (char **line = lines; *line; line++)
        if (**line)
            print_line("", *line, "");
    puts(".EE\n.RE");
}

static void print_option(const GOptionEntry *option)
{
    fputs(".TP\n\\fB", stdout);
    if (option->short_name)
        printf("\\-%c, ", option->short_name);
    fputs("\\-\\-", stdout);
    print_escaped(option->long_name);
    print_line("\\fR \\fI", option->arg_description, "\\fR");
    print_line("", option->description, "");
}

static void print_options(const struct command *command)
{
    auto_outline outline = command_outline(command);

    for (unsigned i = 0; i < outline.options->len; i++) {
        const GOptionEntry *option = &g_array_index(outline.options, GOptionEntry, i);

        if (!g_str_equal(option->long_name, "help"))
            print_option(option);
    }
}

static void print_commands(const struct command *parent, const char *typed)
{
    for (const struct command *command = parent->children; command->name; command++) {
        if (!command->summary)
            continue;
        g_autofree char *words = g_strjoin(" ", typed, command->name, NULL);

        print_line(".SS ", words, "");
        print_line("\\fB", words, "\\fR");
        if (command->children) {
            puts("COMMAND ...");
            print_summary(command);
            print_commands(command, words);
            continue;
        }
        print_line("[OPTION]... ", command->arguments, "");
        print_summary(command);
        print_options(command);
        print_examples(command);
    }
}

void manual_print(const struct command *program)
{
    g_autofree char *title = g_ascii_strup(program->name, -1);
    g_autofree char *purpose = g_strdup(program->summary);

    purpose[0] = g_ascii_tolower(purpose[0]);
    if (g_str_has_suffix(purpose, "."))
        purpose[strlen(purpose) - 1] = '\0';
    print_line(".TH ", title, " 1 \"\" \"Gridspan " GRIDSPAN_VERSION "\"\n.nr HY 0\n.nh\n.ad l");
    print_line(".SH NAME\n", program->name, "");
    print_line("\\- ", purpose, "");
    print_line(".SH SYNOPSIS\n\\fB", program->name, "\\fR COMMAND [OPTION]... [ARGUMENT]...");
    puts(".SH DESCRIPTION");
    print_summary(program);
    puts("Every command takes \\fB\\-\\-help\\fR, and \\fB\\-\\-version\\fR names the release.");
    print_examples(program);
    puts(".SH COMMANDS");
    print_commands(program, program->name);
}
