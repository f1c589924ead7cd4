/* Ignore patterns. The last one that matches decides. A wildcard never matches a leading dot, so
 * only a pattern that spells the dot brings a dotfile back. */
#include "cli/files/ignore.h"

#include "common/text.h"

#include <fnmatch.h>
#include <unistd.h>

enum { IGNORE_MAX_BYTES = 1 << 20 };

struct rule {
    GStrv parts; /* "**" stands for any number of them */
    bool keeps;
    bool folders_only;
};

struct ignore {
    GArray *rules;
};

static void rule_clear(void *item)
{
    g_strfreev(((struct rule *)item)->parts);
}

static void add_rule(GArray *rules, char *line)
{
    struct rule rule = {.keeps = *line == '!'};
    char *pattern = line + rule.keeps;

    rule.folders_only = g_str_has_suffix(pattern, "/");
    if (rule.folders_only)
        pattern[strlen(pattern) - 1] = '\0';

    bool anchored = strchr(pattern, '/');
    if (g_str_has_prefix(pattern, "./"))
        pattern++;
    pattern += strspn(pattern, "/");

    /* A final "**" matches what is inside a folder, but not the folder. */
    g_autofree char *full = g_strconcat(anchored ? "" : "**/", pattern,
                                        g_str_has_suffix(pattern, "/**") ? "/*" : "", NULL);
    rule.parts = g_strsplit(full, "/", -1);
    g_array_append_val(rules, rule);
}

struct ignore *ignore_parse(const char *text)
{
    struct ignore *ignore = g_new(struct ignore, 1);
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);

    ignore->rules = g_array_new(false, false, sizeof(struct rule));
    g_array_set_clear_func(ignore->rules, rule_clear);
    for (char **line = lines; *line; line++) {
        if (*g_strstrip(*line) && **line != '#')
            add_rule(ignore->rules, *line);
    }
    return ignore;
}

struct ignore *ignore_load(const char *path, GError **error)
{
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return ignore_parse("");

    g_autoptr(GString) text = text_read_file(path, IGNORE_MAX_BYTES, error);
    return text ? ignore_parse(text->str) : NULL;
}

void ignore_free(struct ignore *ignore)
{
    g_array_unref(ignore->rules);
    g_free(ignore);
}

/* Going back to the latest "**" alone is enough, and keeps the time polynomial. */
static bool parts_match(char *const *pattern, char *const *part)
{
    char *const *after_wildcard = NULL;
    char *const *retry = NULL;

    while (*part) {
        if (*pattern && g_str_equal(*pattern, "**")) {
            after_wildcard = ++pattern;
            retry = part;
        } else if (*pattern && fnmatch(*pattern, *part, FNM_PERIOD) == 0) {
            pattern++;
            part++;
        } else if (after_wildcard) {
            pattern = after_wildcard;
            part = ++retry;
        } else {
            return false;
        }
    }
    return !*pattern;
}

bool ignore_matches(const struct ignore *ignore, const char *path, bool is_folder)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    guint count = g_strv_length(parts);
    bool hidden = count > 0 && parts[count - 1][0] == '.';

    for (guint i = ignore->rules->len; i-- > 0;) {
        const struct rule *rule = &g_array_index(ignore->rules, struct rule, i);
        guint length = g_strv_length(rule->parts);

        if (hidden && rule->keeps && (!length || rule->parts[length - 1][0] != '.'))
            continue;
        if ((is_folder || !rule->folders_only) && parts_match(rule->parts, parts))
            return !rule->keeps;
    }
    return hidden;
}
