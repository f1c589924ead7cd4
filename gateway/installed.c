/* Each key is NAME[/VERSION], alone or followed by .program.PROGRAM, .env.VARIABLE or .setup. */
#include "gateway/installed.h"

#include "common/application.h"

enum { MAX_LINES = 5000 };
enum line_kind { LINE_YES, LINE_NO, LINE_PROGRAM, LINE_VARIABLE, LINE_SETUP };

struct line {
    enum line_kind kind;
    char *label;
    char *name; /* of the program or variable; or NULL */
    char *text;
    GStrv words; /* for LINE_PROGRAM */
};

struct installed {
    GArray *lines;
};

static void line_clear(void *data)
{
    struct line *line = data;

    g_free(line->label);
    g_free(line->name);
    g_free(line->text);
    g_strfreev(line->words);
}

struct installed *installed_new(void)
{
    struct installed *installed = g_new(struct installed, 1);

    installed->lines = owning_array_new(sizeof(struct line), line_clear);
    return installed;
}

void installed_free(struct installed *installed)
{
    g_array_unref(installed->lines);
    g_free(installed);
}

static const struct line *line_at(const struct installed *installed, unsigned index)
{
    return &g_array_index(installed->lines, struct line, index);
}

/* A declaration counts as LINE_YES. */
static struct line read_key(const char *key)
{
    g_auto(GStrv) parts = g_regex_split_simple("\\.(program(?=\\..)|env(?=\\..)|setup\\z)\\.?(.*)",
                                               key, G_REGEX_CASELESS, 0);
    const bool declares = g_strv_length(parts) < 2;
    const size_t name_length = strcspn(parts[0], "/");
    g_autofree char *name = g_ascii_strdown(parts[0], (gssize)name_length);
    struct line line = {LINE_YES, g_strconcat(name, parts[0] + name_length, NULL)};

    if (declares)
        return line;
    line.kind = g_ascii_strcasecmp(parts[1], "program") == 0 ? LINE_PROGRAM
                : g_ascii_strcasecmp(parts[1], "env") == 0   ? LINE_VARIABLE
                                                             : LINE_SETUP;
    line.name = line.kind == LINE_SETUP ? NULL : g_strdup(parts[2]);
    return line;
}

static bool read_value(struct line *line, const char *text, GError **error)
{
    line->text = g_strdup(text);
    switch (line->kind) {
    case LINE_PROGRAM:
        return g_shell_parse_argv(text, NULL, &line->words, NULL) ||
               fail(error, ERR_INVALID_INPUT, _("it needs a command, with its quotes closed"));
    case LINE_VARIABLE:
        return g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", line->name, 0, 0) ||
               fail(error, ERR_INVALID_INPUT, _("\"%s\" is not a variable's name"), line->name);
    case LINE_SETUP:
        return true;
    default:
        line->kind = g_ascii_strcasecmp(text, "no") == 0 ? LINE_NO : LINE_YES;
        return line->kind == LINE_NO || g_ascii_strcasecmp(text, "yes") == 0 ||
               fail(error, ERR_INVALID_INPUT, _("\"%s\" is neither yes nor no"), text);
    }
}

static bool check_key(const char *label, GError **error)
{
    if (application_check_label(label, NULL))
        return true;
    return fail(error, ERR_INVALID_INPUT,
                _("expected NAME or NAME/VERSION, alone or with .program.PROGRAM, .env.VARIABLE or "
                  ".setup after it"));
}

/* A site that has every version cannot take one back. */
static bool check_consistent(const struct installed *installed, const struct line *line,
                             GError **error)
{
    for (unsigned i = 0; line->kind <= LINE_NO && i < installed->lines->len; i++) {
        const struct line *other = line_at(installed, i);
        const struct line *yes = line->kind == LINE_YES ? line : other;
        const struct line *no = line->kind == LINE_NO ? line : other;

        if (yes->kind == LINE_YES && no->kind == LINE_NO &&
            application_covers(yes->label, no->label))
            return fail(error, ERR_INVALID_INPUT,
                        _("\"%s = yes\" includes %s; name each version that is here instead"),
                        yes->label, no->label);
    }
    return true;
}

bool installed_add(struct installed *installed, const char *key, const char *text, GError **error)
{
    struct line line = read_key(key);

    if ((installed->lines->len < MAX_LINES ||
         fail(error, ERR_TOO_LARGE, _("the section has more than %d lines"), MAX_LINES)) &&
        check_key(line.label, error) && read_value(&line, text, error) &&
        check_consistent(installed, &line, error)) {
        g_array_append_val(installed->lines, line);
        return true;
    }
    line_clear(&line);
    return false;
}

bool installed_check_key(const struct installed *installed, const char *key, GError **error)
{
    __attribute__((cleanup(line_clear))) struct line line = read_key(key);

    for (unsigned i = 0; i < installed->lines->len; i++) {
        const struct line *other = line_at(installed, i);

        if (other->kind <= LINE_NO && (application_covers(other->label, line.label) ||
                                       application_covers(line.label, other->label)))
            return true;
    }
    return fail(error, ERR_INVALID_INPUT, _("no line says \"%s = yes\""), line.label);
}

GStrv installed_labels(const struct installed *installed)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

    for (unsigned i = 0; i < installed->lines->len; i++)
        if (line_at(installed, i)->kind == LINE_YES)
            g_strv_builder_add(labels, line_at(installed, i)->label);
    return g_strv_builder_end(labels);
}

static const struct line *find(const struct installed *installed, const char *label,
                               enum line_kind kind, const char *name)
{
    const struct line *best = NULL;

    for (unsigned i = 0; i < installed->lines->len; i++) {
        const struct line *line = line_at(installed, i);

        if (line->kind == kind && g_strcmp0(line->name, name) == 0 &&
            application_covers(line->label, label) && (!best || strchr(line->label, '/')))
            best = line;
    }
    return best;
}

char *const *installed_program(const struct installed *installed, const char *label,
                               const char *program)
{
    const struct line *line = find(installed, label, LINE_PROGRAM, program);

    return line ? line->words : NULL;
}

const char *installed_setup(const struct installed *installed, const char *label)
{
    const struct line *line = find(installed, label, LINE_SETUP, NULL);

    return line && *line->text ? line->text : NULL;
}

GStrv installed_set_variables(const struct installed *installed, const char *label, GStrv env)
{
    for (unsigned i = 0; i < installed->lines->len; i++) {
        const struct line *line = line_at(installed, i);

        if (line->kind == LINE_VARIABLE && application_covers(line->label, label))
            env = g_environ_setenv(env, line->name,
                                   find(installed, label, LINE_VARIABLE, line->name)->text, TRUE);
    }
    return env;
}
