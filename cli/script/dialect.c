/* Pieces of syntax that the dialects have in common. */
#include "cli/script/dialect.h"

#include "cli/paths.h"
#include "common/units.h"

static bool read_word(const char **cursor, GString *word, GError **error)
{
    const char *at = *cursor;
    char quote = 0;

    for (; *at && (quote || (!g_ascii_isspace(*at) && *at != '#')); at++) {
        if (*at == '\\' && at[1])
            g_string_append_c(word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            g_string_append_c(word, *at);
    }
    *cursor = at;
    if (quote)
        return fail(error, ERR_INVALID_INPUT, _("a quote is not closed"));
    return true;
}

GStrv directive_words(const char *text, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (;;) {
        while (g_ascii_isspace(*text))
            text++;
        if (!*text || *text == '#')
            return g_strv_builder_end(words);

        g_autoptr(GString) word = g_string_new(NULL);
        if (!read_word(&text, word, error))
            return NULL;
        g_strv_builder_add(words, word->str);
    }
}

static bool read_range(GArray *indices, const char *text, GError **error)
{
    g_autofree char *from = g_strdup(text);
    char *to = strchr(from, '-');
    char *by = to ? strchr(to, ':') : NULL;
    int64_t first;
    int64_t step = 1;

    if (to)
        *to++ = '\0';
    if (by)
        *by++ = '\0';
    if (!parse_integer(from, 0, ARRAY_MAX_INDEX, &first, error))
        return false;

    int64_t last = first;
    if ((to && !parse_integer(to, first, ARRAY_MAX_INDEX, &last, error)) ||
        (by && !parse_integer(by, 1, ARRAY_MAX_INDEX, &step, error)))
        return false;
    if (indices->len + (last - first) / step > ARRAY_MAX_INDEX)
        return fail(error, ERR_TOO_LARGE, _("more than %d elements"), ARRAY_MAX_INDEX + 1);
    for (int index = (int)first; index <= last; index += (int)step)
        g_array_append_val(indices, index);
    return true;
}

static int compare_indices(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void sort_unique(GArray *indices)
{
    guint kept = 1;

    g_array_sort(indices, compare_indices);
    for (guint i = 1; i < indices->len; i++) {
        if (g_array_index(indices, int, i) != g_array_index(indices, int, kept - 1))
            g_array_index(indices, int, kept++) = g_array_index(indices, int, i);
    }
    g_array_set_size(indices, kept);
}

bool directive_read_array(struct script *script, const char *text, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(text, "%", 2);
    g_autoptr(GArray) indices = g_array_new(false, false, sizeof(int));
    int64_t limit = 0;

    if (!halves[0] || !*halves[0])
        return fail(error, ERR_INVALID_INPUT, _("no index is given"));
    if (halves[1] && !parse_integer(halves[1], 0, G_MAXINT, &limit, error))
        return false;

    g_auto(GStrv) ranges = g_strsplit(halves[0], ",", -1);
    for (char **range = ranges; *range; range++) {
        if (!read_range(indices, *range, error))
            return false;
    }
    sort_unique(indices);
    g_clear_pointer(&script->array_indices, g_array_unref);
    script->array_indices = g_steal_pointer(&indices);
    script->array_limit = (int)limit;
    return true;
}

const char *directive_remark_on_output(const char *name)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *relative = path_below(here, name);

    return relative || g_str_equal(name, "/dev/null")
               ? NULL
               : _("unless the job runs in place, the file is fetched with the job's others, not "
                   "to that folder");
}
