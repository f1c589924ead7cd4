/* Expanding lists of nodes. */
#include "adapters/hostlist.h"

#include "adapters/batch.h"

/* Adds `stem` with each number of such as "01-03" or "7". */
static bool add_range(GPtrArray *names, const char *stem, const char *range)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    int64_t first;
    int64_t last;

    if (!ends[0] || !batch_number(ends[0], &first) ||
        !batch_number(ends[1] ? ends[1] : ends[0], &last) || last < first ||
        last - first + names->len >= SITE_MAX_NODES)
        return false;
    for (int64_t number = first; number <= last; number++)
        g_ptr_array_add(
            names, g_strdup_printf("%s%0*" G_GINT64_FORMAT, stem, (int)strlen(ends[0]), number));
    return true;
}

/* Every stem with every ending that the piece stands for. NULL if it makes no sense. */
static GPtrArray *extend(const GPtrArray *stems, const char *piece, bool bracketed)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) endings = g_strsplit(piece, ",", -1);

    for (unsigned i = 0; i < stems->len; i++) {
        for (char **ending = endings; *ending; ending++) {
            if (!bracketed)
                g_ptr_array_add(names, g_strconcat(stems->pdata[i], *ending, NULL));
            else if (!add_range(names, stems->pdata[i], *ending))
                return NULL;
        }
    }
    return g_steal_pointer(&names);
}

/* Reads up to the next comma outside brackets, and moves `text` there. */
static GPtrArray *expand_item(const char **text)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(names, g_strdup(""));
    while (names && **text && **text != ',') {
        bool bracketed = **text == '[';
        const char *begin = *text + bracketed;
        size_t length = strcspn(begin, bracketed ? "]" : "[,");
        if (bracketed && !begin[length])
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

    for (; *text; text += *text == ',') {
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
