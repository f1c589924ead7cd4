/* Tables. The headings are the first row of cells. */
#include "common/table.h"

#include "common/language.h"
#include "common/text.h"

#include <stdio.h>
#include <unistd.h>

enum { WRITE_BYTES = 64 * 1024 }; /* stdio alone would wake a pipe's reader for each 4 KiB */

struct cell {
    const char *text;
    int width;
    enum colour colour;
};

struct column {
    int width;
    bool right;
};

struct table {
    GArray *cells;
    GStringChunk *texts;
    struct column *columns;
    size_t column_count;
    bool headed;
};

struct table *table_new(const char *const *headings)
{
    struct table *table = g_new0(struct table, 1);

    table->column_count = g_strv_length((char **)headings);
    table->columns = g_new0(struct column, table->column_count);
    table->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    table->texts = g_string_chunk_new(4096);
    for (size_t i = 0; headings[i]; i++) {
        const char *whole = translated(headings[i]), *heading = whole + (whole[0] == '>');

        table->columns[i].right = heading != whole;
        table->headed |= *heading != '\0';
        table_add(table, heading);
    }
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    g_array_unref(table->cells);
    g_string_chunk_free(table->texts);
    g_free(table->columns);
    g_free(table);
}

int display_width(const char *text)
{
    int width = 0;

    for (; *text; text = g_utf8_next_char(text)) {
        const gunichar c = g_utf8_get_char(text);

        width += g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
    }
    return width;
}

int display_padding(const char *text, int width)
{
    return MAX(width - display_width(text), 0);
}

static struct cell make_cell(struct table *table, enum colour colour, const char *text)
{
    int length = 0;

    while (g_ascii_isprint(text[length]))
        length++;
    if (!text[length])
        return (struct cell){g_string_chunk_insert_len(table->texts, text, length), length, colour};
    g_autofree char *shown = text_printable(text);

    return (struct cell){g_string_chunk_insert(table->texts, shown), display_width(shown), colour};
}

void table_add_coloured(struct table *table, enum colour colour, const char *text)
{
    struct column *column = &table->columns[table->cells->len % table->column_count];
    const struct cell cell = make_cell(table, colour, text ? text : "-");

    column->width = MAX(column->width, cell.width);
    g_array_append_val(table->cells, cell);
}

void table_add(struct table *table, const char *text)
{
    table_add_coloured(table, COLOUR_NONE, text);
}

void table_add_message(struct table *table, const char *message)
{
    g_autofree char *text = translate(message);

    table_add(table, text);
}

void table_add_printf(struct table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_add(table, text);
}

void table_print(const struct table *table)
{
    static const int codes[] = {
        [COLOUR_GREEN] = 32, [COLOUR_YELLOW] = 33, [COLOUR_RED] = 31, [COLOUR_CYAN] = 36};
    const bool coloured = isatty(STDOUT_FILENO) && !g_getenv("NO_COLOR");
    g_autoptr(GString) out = g_string_new(NULL);
    int owed = 0; /* spaces, which are printed only if text follows them */

    for (size_t i = table->headed ? 0 : table->column_count; i < table->cells->len; i++) {
        const struct cell *cell = &g_array_index(table->cells, struct cell, i);
        const struct column *column = &table->columns[i % table->column_count];
        const int padding = column->width - cell->width;

        owed += column->right ? padding : 0;
        for (int space = 0; cell->text[0] && space < owed; space++)
            g_string_append_c(out, ' ');
        if (cell->text[0] && coloured && cell->colour != COLOUR_NONE)
            g_string_append_printf(out, "\033[%dm%s\033[0m", codes[cell->colour], cell->text);
        else
            g_string_append(out, cell->text);
        owed = (cell->text[0] ? 0 : owed) + (column->right ? 0 : padding) + 2;
        if ((i + 1) % table->column_count == 0) {
            g_string_append_c(out, '\n');
            owed = 0;
        }
        if (out->len >= WRITE_BYTES) {
            fputs(out->str, stdout);
            g_string_truncate(out, 0);
        }
    }
    fputs(out->str, stdout);
}
