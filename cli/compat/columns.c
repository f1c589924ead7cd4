/* Widths count characters. Values are users' and sites' text, so control characters are escaped. */
#include "cli/compat/columns.h"

#include "cli/compat/tool.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>

enum { NAMED_WIDTH = 20, MAX_WIDTH = 10000, WIDTH_TO_FIT = -1 };

struct column {
    const struct column_kind *kind;
    int width; /* 0: as wide as the value */
    bool right;
    GString *suffix;
};

struct columns {
    GString *prefix;
    GArray *list;
    GString *letters;
    bool ruled; /* has a line under the headings, and marks with + what is cut */
};

static void column_clear(void *column)
{
    g_string_free(((struct column *)column)->suffix, TRUE);
}

static struct columns *columns_new(void)
{
    struct columns *columns = g_new0(struct columns, 1);

    columns->prefix = g_string_new(NULL);
    columns->letters = g_string_new(NULL);
    columns->list = owning_array_new(sizeof(struct column), column_clear);
    return columns;
}

void columns_free(struct columns *columns)
{
    g_string_free(columns->prefix, TRUE);
    g_string_free(columns->letters, TRUE);
    g_array_unref(columns->list);
    g_free(columns);
}

/* Returns its suffix, which is empty. */
static GString *add(struct columns *columns, struct column column)
{
    column.suffix = g_string_new(NULL);
    g_array_append_val(columns->list, column);
    if (column.kind->letter)
        g_string_append_c(columns->letters, column.kind->letter);
    return column.suffix;
}

const char *columns_letters(const struct columns *columns)
{
    return columns->letters->str;
}

bool columns_need_attempts(const struct columns *columns)
{
    for (guint i = 0; i < columns->list->len; i++)
        if (g_array_index(columns->list, struct column, i).kind->of_attempt)
            return true;
    return false;
}

static const char *read_width(const char *text, struct column *column)
{
    const size_t digits = strspn(text, G_CSET_DIGITS);

    column->width = digits ? (int)MIN(g_ascii_strtoull(text, NULL, 10), MAX_WIDTH) : 0;
    return text + digits;
}

static const char *read_dotted_width(const char *text, struct column *column)
{
    column->right = *text == '.';
    text += column->right;
    if (*text != '#')
        return read_width(text, column);
    column->width = WIDTH_TO_FIT;
    return text + 1;
}

static const struct column_kind *find_letter(const struct column_kind *kind, char letter,
                                             GError **error)
{
    for (; kind->heading; kind++)
        if (letter && kind->letter == letter)
            return kind;
    error_set(error, ERR_UNSUPPORTED, _("the field %%%.1s is not supported by Gridspan"), &letter);
    return NULL;
}

static void add_all(struct columns *columns, const struct column_kind *kind)
{
    for (GString *before = NULL; kind->heading; kind++) {
        if (!kind->letter)
            continue;
        if (before)
            g_string_append_c(before, '|');
        before = add(columns, (struct column){kind});
    }
}

struct columns *columns_from_letters(const struct column_kind *kinds, const char *format,
                                     GError **error)
{
    owned(columns) columns = columns_new();
    GString *text = columns->prefix;

    if (g_ascii_strcasecmp(format, "%all") == 0) {
        add_all(columns, kinds);
        return g_steal_pointer(&columns);
    }
    for (const char *at = format; *at; at++) {
        struct column column;

        if (*at != '%' || at[1] == '%') {
            g_string_append_c(text, *at);
            at += *at == '%';
            continue;
        }
        at = read_dotted_width(at + 1, &column);
        column.kind = find_letter(kinds, *at, error);
        if (!column.kind)
            return NULL;
        text = add(columns, column);
    }
    return g_steal_pointer(&columns);
}

static const char *name_of(const struct column_kind *kind)
{
    return kind->name ? kind->name : kind->heading;
}

/* Of the names that only begin so, the first counts. */
static const struct column_kind *find_name(const struct column_kind *kinds, const char *name,
                                           size_t length, bool abridged)
{
    const struct column_kind *found = NULL;

    for (const struct column_kind *kind = kinds; length > 0 && kind->heading; kind++) {
        if (g_ascii_strncasecmp(name_of(kind), name, length) != 0)
            continue;
        if (!name_of(kind)[length])
            return kind;
        if (abridged && !found)
            found = kind;
    }
    return found;
}

struct columns *columns_from_names(const struct column_kind *kinds, const char *format,
                                   GError **error)
{
    owned(columns) columns = columns_new();
    g_auto(GStrv) items = g_strsplit(format, ",", -1);

    for (char **item = items; *item; item++) {
        const size_t length = strcspn(*item, ":");
        struct column column = {find_name(kinds, *item, length, false), NAMED_WIDTH};
        const char *suffix = (*item)[length] ? read_dotted_width(*item + length + 1, &column) : "";

        if (!column.kind) {
            error_set(error, ERR_UNSUPPORTED, _("the field \"%.*s\" is not supported by Gridspan"),
                      (int)length, *item);
            return NULL;
        }
        g_string_append(add(columns, column), suffix);
    }
    return g_steal_pointer(&columns);
}

struct columns *columns_for_report(const struct column_kind *kinds, const char *format,
                                   const char *delimiter, bool trailing, GError **error)
{
    owned(columns) columns = columns_new();
    g_auto(GStrv) items = tool_split(format);

    columns->ruled = !delimiter;
    for (char **item = items; *item; item++) {
        const size_t length = strcspn(*item, "%");
        const char *width = *item + length;
        struct column column = {find_name(kinds, *item, length, true)};

        if (!column.kind) {
            error_set(error, ERR_UNSUPPORTED, "Invalid field requested: \"%.*s\"", (int)length,
                      *item);
            return NULL;
        }
        column.width = ABS(column.kind->width);
        column.right = *width ? width[1] != '-' : column.kind->width > 0;
        if (*width)
            read_width(width + 1 + !column.right, &column);
        if (delimiter)
            column.width = 0;
        g_string_append(add(columns, column), !delimiter            ? " "
                                              : item[1] || trailing ? delimiter
                                                                    : "");
    }
    return g_steal_pointer(&columns);
}

char *column_value(const struct column_kind *kind, const json_t *row)
{
    const json_t *stored = kind->key ? json_object_get(row, kind->key) : NULL;
    g_autofree char *value = kind->read ? kind->read(row) : g_strdup(json_string_value(stored));

    if (json_is_integer(stored))
        return g_strdup_printf("%" PRId64, (int64_t)json_integer_value(stored));
    return text_printable(value ? value : kind->none ? kind->none : "");
}

struct sort_item {
    char *value;
    json_t *row;
};

static void sort_item_clear(void *data)
{
    struct sort_item *item = data;

    g_free(item->value);
    json_decref(item->row);
}

static int compare_items(const void *a, const void *b, void *sign)
{
    return *(const int *)sign *
           strverscmp(((const struct sort_item *)a)->value, ((const struct sort_item *)b)->value);
}

static void sort_by(const struct column_kind *kind, int sign, json_t *rows)
{
    g_autoptr(GArray) items = owning_array_new(sizeof(struct sort_item), sort_item_clear);
    json_t *row;
    size_t index;

    json_array_foreach (rows, index, row) {
        const struct sort_item item = {column_value(kind, row), json_incref(row)};

        g_array_append_val(items, item);
    }
    g_array_sort_with_data(items, compare_items, &sign);
    for (guint i = 0; i < items->len; i++)
        json_array_set(rows, i, g_array_index(items, struct sort_item, i).row);
}

bool columns_sort(const struct column_kind *kinds, const char *keys, json_t *rows, GError **error)
{
    g_auto(GStrv) list = tool_split(keys);

    for (guint i = g_strv_length(list); i-- > 0;) {
        const struct column_kind *kind = find_letter(kinds, list[i][strspn(list[i], "+-#")], error);

        if (!kind)
            return false;
        sort_by(kind, list[i][0] == '-' ? -1 : 1, rows);
    }
    return true;
}

static void fit(struct column *column, const json_t *rows)
{
    const json_t *row;
    size_t index;

    column->width = (int)strlen(column->kind->heading);
    json_array_foreach (rows, index, row) {
        g_autofree char *value = column_value(column->kind, row);

        column->width = MAX(column->width, (int)g_utf8_strlen(value, -1));
    }
}

static void put_cell(GString *line, const struct column *column, const char *value, bool marks_cuts)
{
    const int room = column->width - (int)g_utf8_strlen(value, -1);

    if (column->width > 0 && room < 0) {
        g_string_append_len(line, value,
                            g_utf8_offset_to_pointer(value, column->width - marks_cuts) - value);
        g_string_append(line, marks_cuts ? "+" : "");
    } else {
        g_string_append_printf(line, "%*s%s%*s", column->right ? MAX(room, 0) : 0, "", value,
                               column->right ? 0 : MAX(room, 0), "");
    }
    g_string_append(line, column->suffix->str);
}

enum line { LINE_HEADINGS, LINE_RULE, LINE_VALUES };

static void put_line(GString *text, const struct columns *columns, enum line line,
                     const json_t *row)
{
    g_string_append(text, columns->prefix->str);
    for (guint i = 0; i < columns->list->len; i++) {
        const struct column *column = &g_array_index(columns->list, struct column, i);
        g_autofree char *cell = line == LINE_VALUES ? column_value(column->kind, row)
                                : line == LINE_RULE ? g_strnfill(column->width, '-')
                                                    : g_strdup(column->kind->heading);

        if (line == LINE_VALUES && column->kind->whole && (int)strlen(cell) > column->width)
            g_string_append_printf(text, "%s%s", cell, column->suffix->str);
        else
            put_cell(text, column, cell, columns->ruled && line == LINE_VALUES);
    }
    g_string_append_c(text, '\n');
}

char *columns_render(struct columns *columns, const json_t *rows, bool headed)
{
    GString *text = g_string_new(NULL);
    const json_t *row;
    size_t index;

    for (guint i = 0; i < columns->list->len; i++)
        if (g_array_index(columns->list, struct column, i).width == WIDTH_TO_FIT)
            fit(&g_array_index(columns->list, struct column, i), rows);
    if (headed)
        put_line(text, columns, LINE_HEADINGS, NULL);
    if (headed && columns->ruled)
        put_line(text, columns, LINE_RULE, NULL);
    json_array_foreach (rows, index, row) {
        put_line(text, columns, LINE_VALUES, row);
    }
    return g_string_free(text, FALSE);
}

void columns_print(struct columns *columns, const json_t *rows, bool headed)
{
    g_autofree char *text = columns_render(columns, rows, headed);

    fputs(text, stdout);
}
