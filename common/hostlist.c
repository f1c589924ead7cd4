/* Expanding and shortening lists of nodes. */
#include "common/hostlist.h"

#include "common/counters.h"

#include <inttypes.h>

enum { NUMBER_MAX_DIGITS = 12, NAME_MAX_PIECES = 17 /* room for eight brackets */ };

static bool read_number(const char *text, int64_t *value)
{
    return g_ascii_string_to_signed(text, 10, 0, INT64_C(1) << 40, value, NULL);
}

/* Takes `name`. */
static bool add_name(GPtrArray *names, char *name)
{
    g_ptr_array_add(names, name);
    return strlen(name) <= NODE_MAX_NAME;
}

/* Adds `stem` with each number of such as "01-03" or "7". */
static bool add_range(GPtrArray *names, const char *stem, const char *range)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    int64_t first;
    int64_t last;

    if (!ends[0] || !read_number(ends[0], &first) ||
        !read_number(ends[1] ? ends[1] : ends[0], &last) || last < first ||
        last - first + names->len >= SITE_MAX_NODES)
        return false;
    for (int64_t number = first; number <= last; number++)
        if (!add_name(names, g_strdup_printf("%s%0*" PRId64, stem, (int)strlen(ends[0]), number)))
            return false;
    return true;
}

/* Every stem with every ending that the piece stands for. NULL if it makes no sense. */
static GPtrArray *extend(const GPtrArray *stems, const char *piece, bool bracketed)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) endings = g_strsplit_set(piece, ",", -1);

    for (unsigned i = 0; i < stems->len; i++)
        for (char **ending = endings; *ending; ending++)
            if (bracketed ? !add_range(names, stems->pdata[i], *ending)
                          : !add_name(names, g_strconcat(stems->pdata[i], *ending, NULL)))
                return NULL;
    return *endings ? g_steal_pointer(&names) : NULL;
}

/* Reads up to the next comma outside brackets, and moves `text` there. */
static GPtrArray *expand_item(const char **text)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(names, g_strdup(""));
    for (int pieces = 1; names && **text && **text != ','; pieces++) {
        bool bracketed = **text == '[';
        const char *begin = *text + bracketed;
        size_t length = strcspn(begin, bracketed ? "]" : "[,");
        if (pieces > NAME_MAX_PIECES || (bracketed && !begin[length]))
            return NULL;
        g_autofree char *piece = g_strndup(begin, length);
        GPtrArray *longer = extend(names, piece, bracketed);
        g_ptr_array_unref(names);
        names = longer;
        *text = begin + length + bracketed;
    }
    return g_steal_pointer(&names);
}

GPtrArray *hostlist_expand(const char *text)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);

    while (*(text += strspn(text, ","))) {
        GPtrArray *names = expand_item(&text);
        if (names)
            g_ptr_array_extend_and_steal(all, names);
        if (!names || all->len > SITE_MAX_NODES) {
            g_ptr_array_set_size(all, 0);
            break;
        }
    }
    return all;
}

/* The length of a name without the number that ends it. */
static size_t stem_length(const char *name)
{
    size_t length = strlen(name);

    for (int i = 0; i < NUMBER_MAX_DIGITS && length > 0 && g_ascii_isdigit(name[length - 1]); i++)
        length--;
    return length;
}

static bool has_stem(const char *name, const char *other, size_t stem)
{
    return name[stem_length(name)] && stem_length(name) == stem && strncmp(name, other, stem) == 0;
}

/* Whether `next` comes after `digits` when both are written as wide as `first`. */
static bool follows(const char *first, const char *digits, const char *next)
{
    g_autofree char *expected =
        g_strdup_printf("%0*" PRId64, (int)strlen(first), g_ascii_strtoll(digits, NULL, 10) + 1);

    return g_str_equal(expected, next);
}

static void add_ranges(GString *text, char *const *names, size_t count, size_t stem)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count &&
               follows(names[first] + stem, names[last] + stem, names[last + 1] + stem))
            last++;
        g_string_append_printf(text, first ? ",%s" : "%s", names[first] + stem);
        if (last > first)
            g_string_append_printf(text, "-%s", names[last] + stem);
    }
}

char *hostlist_shorten(const GPtrArray *list)
{
    char *const *names = (char *const *)list->pdata;
    GString *text = g_string_new(NULL);

    for (size_t first = 0, end = 1; first < list->len; first = end++) {
        const size_t stem = stem_length(names[first]);

        while (names[first][stem] && end < list->len && has_stem(names[end], names[first], stem))
            end++;
        g_string_append(text, first ? "," : "");
        if (end == first + 1) {
            g_string_append(text, names[first]);
            continue;
        }
        g_string_append_printf(text, "%.*s[", (int)stem, names[first]);
        add_ranges(text, names + first, end - first, stem);
        g_string_append_c(text, ']');
    }
    return g_string_free(text, FALSE);
}
