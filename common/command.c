/* Dispatch to subcommands, and their help. Help is printed here, not by GOption, which would
 * convert it by the locale. */
#include "common/command.h"

#include "common/completion.h"
#include "common/json.h"
#include "common/language.h"
#include "common/manual.h"
#include "common/text.h"

#include <stdio.h>

enum { HELP_COLUMN = 28 };

static void print_examples(const struct command *command)
{
    if (!command->examples)
        return;
    g_auto(GStrv) lines = g_strsplit(command->examples, "\n", -1);

    printf("\n%s\n", translated(_("Examples:")));
    for (char **line = lines; *line; line++)
        if (**line || line[1])
            printf("  %s\n", *line);
}

static void print_commands(const struct command *parent)
{
    int width = 0;

    printf(translated(_("Usage: %s COMMAND ...\n\n%s\n\nCommands:\n")), g_get_prgname(),
           parent->summary ? translated(parent->summary) : "");
    for (const struct command *child = parent->children; child->name; child++)
        width = MAX(width, (int)strlen(child->name));
    for (const struct command *child = parent->children; child->name; child++)
        if (child->summary)
            printf("  %-*s  %s\n", width, child->name, translated(child->summary));
    print_examples(parent);
    printf(translated(_("\n\"%s COMMAND --help\" says more.\n")), g_get_prgname());
}

static void print_options(const GOptionEntry *option)
{
    for (; option && option->long_name; option++) {
        g_autoptr(GString) left = g_string_new(NULL);

        if (option->flags & G_OPTION_FLAG_HIDDEN)
            continue;
        if (option->short_name)
            g_string_printf(left, "-%c, ", option->short_name);
        g_string_append_printf(left, "--%s %s", option->long_name,
                               option->arg_description ? option->arg_description : "");
        printf("  %-*s %s\n", HELP_COLUMN, left->str,
               option->description ? translated(option->description) : "");
    }
}

static void print_usage(const struct command *command, const GOptionEntry *options,
                        const GOptionEntry *standard)
{
    printf(translated(_("Usage: %s [OPTION]... %s\n\n%s\n\nOptions:\n")), g_get_prgname(),
           command->arguments ? command->arguments : "",
           command->summary ? translated(command->summary) : "");
    print_options(options);
    print_options(standard);
    print_examples(command);
}

static void hint_at_help(GError **error)
{
    error_hint(error, _("See \"%s --help\"."), g_get_prgname());
}

static const struct command *find_child(const struct command *parent, const char *name,
                                        GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (const struct command *child = parent->children; child->name; child++) {
        if (g_str_equal(child->name, name))
            return child;
        if (child->summary)
            g_ptr_array_add(names, (char *)child->name);
    }
    g_ptr_array_add(names, NULL);
    const char *nearest = text_nearest(name, (const char *const *)names->pdata);

    error_set(error, ERR_USAGE, _("unknown command \"%.100s\""), name);
    if (nearest)
        error_hint(error, _("Did you mean \"%s %s\"?"), g_get_prgname(), nearest);
    else
        hint_at_help(error);
    return NULL;
}

static bool asks_for_help(const char *word)
{
    return g_strv_contains((const char *const[]){"help", "--help", "-h", NULL}, word);
}

/* The program's name in GLib grows with each subcommand, and so is what the user typed. */
static int dispatch(const struct command *command, int argc, char **argv, GError **error)
{
    bool help = false;

    while (command->children) {
        for (; argc > 1 && asks_for_help(argv[1]); argc--, argv++)
            help = true;
        if (argc < 2) {
            print_commands(command);
            return help ? EXIT_DONE : EXIT_USAGE;
        }
        command = find_child(command, argv[1], error);
        if (!command)
            return COMMAND_FAILED;
        g_autofree char *typed = g_strjoin(" ", g_get_prgname(), command->name, NULL);

        g_set_prgname(typed);
        argc--;
        argv++;
    }
    if (help)
        return command->run(command, 2, (char *[]){argv[0], (char[]){"--help"}, NULL}, error);
    return command->run(command, argc, argv, error);
}

static bool asks_for_json(char *const *argv)
{
    for (; *argv && !g_str_equal(*argv, "--"); argv++)
        if (g_str_equal(*argv, "--json"))
            return true;
    return false;
}

int command_main(const struct command *program, int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    const bool json = asks_for_json(argv);
    int status = EXIT_DONE;

    language_begin();
    if (json)
        language_keep_english();
    g_set_prgname(program->name);
    if (argc == 2 && g_str_equal(argv[1], "--version"))
        printf("%s %s\n", program->name, GRIDSPAN_VERSION);
    else if (argc == 2 && g_str_equal(argv[1], "--manual"))
        manual_print(program);
    else if (argc > 2 && g_str_equal(argv[1], "--complete"))
        completion_print(program, argv + 2);
    else
        status = dispatch(program, argc, argv, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout))) {
        error_set_errno(&error, _("could not write the output"));
        status = COMMAND_FAILED;
    }
    if (!error)
        return status;
    if (json) {
        g_autoptr(json_t) body = error_to_json(error);

        json_dumpf(body, stderr, JSON_COMPACT);
        fputc('\n', stderr);
    } else {
        error_print(error);
    }
    return status == COMMAND_FAILED ? (int)error_exit_status(error) : status;
}

static void hint_at_option(char *const *argv, const GOptionEntry *options, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (; options && options->long_name; options++)
        g_ptr_array_add(names, (char *)options->long_name);
    g_ptr_array_add(names, "json");
    g_ptr_array_add(names, "help");
    g_ptr_array_add(names, NULL);
    hint_at_help(error);
    for (; *argv; argv++) {
        if (!g_str_has_prefix(*argv, "--"))
            continue;
        g_autofree char *name = g_strndup(*argv + 2, strcspn(*argv + 2, "="));
        const char *nearest = text_nearest(name, (const char *const *)names->pdata);

        if (nearest && !g_str_equal(nearest, name)) {
            error_hint(error, _("Did you mean --%s?"), nearest);
            return;
        }
    }
}

static bool check_count(const struct command *command, const struct command_syntax *syntax,
                        char *const *arguments, GError **error)
{
    const int count = (int)g_strv_length((char **)arguments);

    if (count < syntax->min_arguments)
        error_set(error, ERR_USAGE, _("\"%s\" needs %s"), g_get_prgname(), command->arguments);
    else if (syntax->max_arguments >= 0 && count > syntax->max_arguments)
        error_set(error, ERR_USAGE, _("unexpected argument \"%.100s\""),
                  arguments[syntax->max_arguments]);
    else
        return true;
    hint_at_help(error);
    return false;
}

static bool takes_value(const GOptionEntry *option, const char *word)
{
    for (; option && option->long_name; option++)
        if (word[1] == '-' ? g_str_equal(word + 2, option->long_name)
                           : word[strlen(word) - 1] == option->short_name)
            return option->arg != G_OPTION_ARG_NONE &&
                   !(option->flags & (G_OPTION_FLAG_NO_ARG | G_OPTION_FLAG_OPTIONAL_ARG));
    return false;
}

/* GOption does not tell, and keeps "--" only in some cases. */
int command_options_end(int argc, char *const *argv, const struct command_syntax *syntax)
{
    int end = 1;

    while (end < argc && !g_str_equal(argv[end], "--")) {
        const bool option = argv[end][0] == '-' && argv[end][1];

        if (!option && syntax->order == OPTIONS_FIRST)
            break;
        end += option && takes_value(syntax->options, argv[end]) ? 2 : 1;
    }
    return end;
}

static void add_to_outline(struct command_outline *outline, const GOptionEntry *option)
{
    for (; option && option->long_name; option++)
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            g_array_append_val(outline->options, *option);
}

struct command_outline command_outline(const struct command *command)
{
    struct command_outline outline = {g_array_new(TRUE, TRUE, sizeof(GOptionEntry))};
    struct command asked = *command;
    g_autoptr(GError) stopped = NULL;

    asked.outline = &outline;
    asked.run(&asked, 2, (char *[]){(char *)command->name, (char[]){"--help"}, NULL}, &stopped);
    return outline;
}

void command_outline_clear(struct command_outline *outline)
{
    g_array_unref(outline->options);
}

GStrv command_parse(const struct command *command, int argc, char **argv,
                    const struct command_syntax *syntax, GError **error)
{
    gboolean json = FALSE, help = FALSE;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, N_("Print JSON"), NULL},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help, N_("Show this help"), NULL},
        {NULL},
    };
    const GOptionEntry *standard = syntax->json ? entries : entries + 1;
    const int end = MIN(command_options_end(argc, argv, syntax), argc);
    const bool separated = end < argc && g_str_equal(argv[end], "--");
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autofree char **words = g_memdup2(argv, ((size_t)argc + 1) * sizeof *argv);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GError) failure = NULL;
    int count = end;

    if (command->outline) {
        command->outline->order = syntax->order;
        add_to_outline(command->outline, syntax->options);
        add_to_outline(command->outline, standard);
        error_set(error, ERR_USAGE, "%s", command->name);
        return NULL;
    }
    words[end] = NULL;
    g_option_context_set_help_enabled(context, FALSE);
    if (syntax->options)
        g_option_context_add_main_entries(context, syntax->options, NULL);
    g_option_context_add_main_entries(context, standard, NULL);
    if (!g_option_context_parse(context, &count, &words, &failure)) {
        if (failure->domain == G_OPTION_ERROR) {
            failure->message[0] = g_ascii_tolower(failure->message[0]);
            hint_at_option(argv, syntax->options, &failure);
        }
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (help) {
        print_usage(command, syntax->options, standard);
        exit(EXIT_DONE);
    }
    if (syntax->json)
        *syntax->json = json;
    if (syntax->separated)
        *syntax->separated = separated;
    for (int i = 1; i < count; i++)
        g_strv_builder_add(builder, words[i]);
    for (int i = end + separated; i < argc; i++)
        g_strv_builder_add(builder, argv[i]);

    g_auto(GStrv) arguments = g_strv_builder_end(builder);

    return check_count(command, syntax, arguments, error) ? g_steal_pointer(&arguments) : NULL;
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENCODE_ANY);
    putchar('\n');
}

void print_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *note = translate_take(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    g_autofree char *printable = text_printable(note);

    fflush(stdout);
    fprintf(stderr, "%s\n", printable);
}
