/* The scripts in common/install/ ask the program itself, so they never fall behind it. */
#include "common/completion.h"

#include "common/language.h"

#include <stdio.h>

static void offer(const char *begun, const char *dashes, const char *name, const char *description)
{
    g_autofree char *word = g_strconcat(dashes, name, NULL);

    if (g_str_has_prefix(word, begun))
        printf("%s\t%s\n", word, description ? translated(description) : "");
}

static void offer_commands(const struct command *parent, const char *begun)
{
    for (const struct command *child = parent->children; child->name; child++)
        if (child->summary)
            offer(begun, "", child->name, child->summary);
    if (*begun == '-')
        offer(begun, "--", "help", N_("Show this help"));
}

/* Not after an option that wants its value, nor among the arguments of a job's own command. */
static bool may_be_option(const struct command_outline *outline, char *const *words)
{
    const struct command_syntax syntax = {(GOptionEntry *)outline->options->data,
                                          .order = outline->order};
    int last = (int)g_strv_length((char **)words) - 1;

    return words[last][0] == '-' && command_options_end(last, words, &syntax) == last;
}

/* words[0] is the command's name. */
static void offer_options(const struct command *command, char *const *words)
{
    auto_outline outline = command_outline(command);
    const char *begun = words[g_strv_length((char **)words) - 1];

    if (!may_be_option(&outline, words))
        return;
    for (unsigned i = 0; i < outline.options->len; i++) {
        const GOptionEntry *option = &g_array_index(outline.options, GOptionEntry, i);

        offer(begun, "--", option->long_name, option->description);
    }
}

void completion_print(const struct command *program, char *const *words)
{
    for (const struct command *parent = program; words[0]; words++) {
        const struct command *child = parent->children;

        if (!words[1]) {
            offer_commands(parent, words[0]);
            return;
        }
        if (words[0][0] == '-' || g_str_equal(words[0], "help"))
            continue;
        while (child->name && !g_str_equal(child->name, words[0]))
            child++;
        if (child->run)
            offer_options(child, words);
        if (!child->children)
            return;
        parent = child;
    }
}
