/* Sets of indices. Ranges are ascending and do not interleave, so both look-ups are searches. */
#include "common/array.h"

#include "common/units.h"

struct range {
    int32_t first, last, step; /* `last` is a member */
    int32_t rank;              /* of `first` */
};

struct indices {
    GArray *ranges;
    int32_t count;
};

static struct range *range_at(const GArray *ranges, guint position)
{
    return &g_array_index(ranges, struct range, position);
}

static int32_t range_size(const struct range *range)
{
    return (range->last - range->first) / range->step + 1;
}

static bool read_numbers(char *text, struct range *range, GError **error)
{
    char *to = strchr(text, '-');
    char *by = to ? strchr(to, ':') : NULL;
    int64_t first, step = 1;

    if (to)
        *to++ = '\0';
    if (by)
        *by++ = '\0';
    if (!parse_integer(g_strstrip(text), 0, INDICES_MAX, &first, error))
        return false;
    int64_t last = first;

    if ((to && !parse_integer(g_strstrip(to), 0, INDICES_MAX, &last, error)) ||
        (by && !parse_integer(g_strstrip(by), 1, INDICES_MAX, &step, error)))
        return false;
    if (last < first)
        return fail(error, ERR_INVALID_INPUT, _("it ends before it begins"));
    *range = (struct range){(int32_t)first, (int32_t)(last - (last - first) % step), (int32_t)step};
    return true;
}

static bool read_range(const char *text, struct range *range, GError **error)
{
    g_autofree char *copy = g_strdup(text);

    if (read_numbers(copy, range, error))
        return true;
    if (strchr(text, '-'))
        g_prefix_error(error, _("the range \"%.40s\": "), text);
    error_hint(error, _("Write indices as in 1-100, 0-99:3 or 2,5,8-10."));
    return false;
}

/* Adds a range that lies above the others, joining it to the last where it carries that on. */
static void append(GArray *ranges, struct range next)
{
    struct range *last = ranges->len ? range_at(ranges, ranges->len - 1) : NULL;
    const int32_t gap = last ? next.first - last->last : 0;

    if (last && (last->first == last->last || last->step == gap) &&
        (next.first == next.last || next.step == gap)) {
        last->last = next.last;
        last->step = gap;
    } else {
        g_array_append_val(ranges, next);
    }
}

static int compare_ranges(const void *a, const void *b)
{
    return ((const struct range *)a)->first - ((const struct range *)b)->first;
}

static bool interleave(const GArray *sorted)
{
    for (guint i = 1; i < sorted->len; i++)
        if (range_at(sorted, i)->first <= range_at(sorted, i - 1)->last)
            return true;
    return false;
}

static bool append_union(GArray *ranges, const GArray *written, GError **error)
{
    g_autofree bool *present = g_new0(bool, INDICES_MAX + 1);
    int64_t named = 0;
    int32_t highest = 0;

    for (guint i = 0; i < written->len; i++) {
        const struct range *range = range_at(written, i);

        named += range_size(range);
        if (named > 2 * (int64_t)INDICES_MAX)
            return fail(error, ERR_TOO_LARGE, _("the ranges name more than %d indices"),
                        2 * INDICES_MAX);
        for (int32_t index = range->first; index <= range->last; index += range->step)
            present[index] = true;
        highest = MAX(highest, range->last);
    }
    for (int32_t index = 0; index <= highest; index++)
        if (present[index])
            append(ranges, (struct range){index, index, 1});
    return true;
}

static bool read_ranges(const char *text, GArray *ranges, GError **error)
{
    if (!*text)
        return fail(error, ERR_INVALID_INPUT, _("no index is given"));
    if (strlen(text) > INDICES_MAX_TEXT)
        return fail(error, ERR_TOO_LARGE, _("the indices are over %d bytes"), INDICES_MAX_TEXT);
    g_autoptr(GArray) written = g_array_new(false, false, sizeof(struct range));
    g_autofree char *copy = g_strdup(text);

    for (char *rest = copy; rest;) {
        struct range range;

        if (!read_range(strsep(&rest, ","), &range, error))
            return false;
        g_array_append_val(written, range);
    }
    g_array_sort(written, compare_ranges);
    if (interleave(written))
        return append_union(ranges, written, error);
    for (guint i = 0; i < written->len; i++)
        append(ranges, *range_at(written, i));
    return true;
}

struct indices *indices_parse(const char *text, GError **error)
{
    owned(indices) indices = g_new0(struct indices, 1);

    indices->ranges = g_array_new(false, false, sizeof(struct range));
    if (!read_ranges(text, indices->ranges, error))
        return NULL;
    if (indices->ranges->len > INDICES_MAX_RANGES) {
        error_set(error, ERR_TOO_LARGE, _("the indices make more than %d ranges"),
                  INDICES_MAX_RANGES);
        return NULL;
    }
    for (guint i = 0; i < indices->ranges->len; i++) {
        range_at(indices->ranges, i)->rank = indices->count;
        indices->count += range_size(range_at(indices->ranges, i));
    }
    return g_steal_pointer(&indices);
}

struct indices *indices_parse_limited(const char *text, int *limit, GError **error)
{
    const char *percent = strchr(text, '%');
    g_autofree char *ranges = g_strndup(text, strcspn(text, "%"));
    int64_t most = 0;

    if (percent && !parse_integer(percent + 1, 0, G_MAXINT, &most, error))
        return NULL;
    *limit = (int)most;
    return indices_parse(ranges, error);
}

void indices_free(struct indices *indices)
{
    if (indices)
        g_array_unref(indices->ranges);
    g_free(indices);
}

char *indices_format(const struct indices *indices)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < indices->ranges->len; i++) {
        const struct range *range = range_at(indices->ranges, i);

        g_string_append_printf(text, i ? ",%d" : "%d", range->first);
        if (range->last == range->first)
            continue;
        if (range->step == 1)
            g_string_append_printf(text, "-%d", range->last);
        else if (range_size(range) == 2)
            g_string_append_printf(text, ",%d", range->last);
        else
            g_string_append_printf(text, "-%d:%d", range->last, range->step);
    }
    return g_string_free(text, false);
}

int32_t indices_count(const struct indices *indices)
{
    return indices->count;
}

enum key { BY_INDEX, BY_RANK };

/* The last range that begins at or before `value`, or else the first. */
static const struct range *search(const struct indices *indices, enum key key, int32_t value)
{
    guint low = 0, high = indices->ranges->len;

    while (high - low > 1) {
        const guint middle = low + (high - low) / 2;
        const struct range *range = range_at(indices->ranges, middle);

        if ((key == BY_RANK ? range->rank : range->first) <= value)
            low = middle;
        else
            high = middle;
    }
    return range_at(indices->ranges, low);
}

int32_t indices_at(const struct indices *indices, int32_t rank)
{
    const struct range *range = search(indices, BY_RANK, rank);

    return range->first + (rank - range->rank) * range->step;
}

int32_t indices_rank(const struct indices *indices, int32_t index)
{
    const struct range *range = search(indices, BY_INDEX, index);

    if (index < range->first || index > range->last || (index - range->first) % range->step)
        return -1;
    return range->rank + (index - range->first) / range->step;
}

int32_t indices_step(const struct indices *indices)
{
    return indices->ranges->len == 1 && indices->count > 1 ? range_at(indices->ranges, 0)->step : 1;
}

int32_t indices_find_missing(const struct indices *all, const struct indices *some)
{
    for (guint i = 0; i < some->ranges->len; i++) {
        const struct range *range = range_at(some->ranges, i);

        for (int32_t index = range->first; index <= range->last; index += range->step) {
            const struct range *around = search(all, BY_INDEX, index);

            if (indices_rank(all, index) < 0)
                return index;
            if (range->step % around->step == 0)
                index += (around->last - index) / range->step * range->step;
        }
    }
    return -1;
}
