/* The separator is the one that most rows have outside quotes. A comma loses a tie, since it is
 * also a decimal mark. */
#include "metasched/value/sheet.h"

#define SEPARATORS "\t;,"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct row {
    guint first; /* in `cells` */
    int end;
};

struct sheet {
    GStringChunk *texts;
    GPtrArray *cells;
    GArray *rows;
    char separator;
    int margin;
};

void sheet_free(struct sheet *sheet)
{
    if (!sheet)
        return;
    g_string_chunk_free(sheet->texts);
    g_ptr_array_unref(sheet->cells);
    g_array_unref(sheet->rows);
    g_free(sheet);
}

struct cell_name cell_name(struct cell cell)
{
    enum { LETTERS = 26 };
    const char tens[] = {(char)(cell.column < LETTERS ? 0 : 'A' + cell.column / LETTERS - 1), 0};
    struct cell_name name;

    g_snprintf(name.text, sizeof name.text, "%s%c%d", tens, 'A' + cell.column % LETTERS,
               cell.row + 1);
    return name;
}

bool cell_fail(GError **error, struct cell cell, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(cause, -1);

    return fail(error, ERR_INVALID_INPUT, _("cell %s: %s"), cell_name(cell).text, valid);
}

static char find_separator(const char *text)
{
    int rows[sizeof SEPARATORS] = {0}, best = 0;
    unsigned seen = 0;
    bool quoted = false;

    for (; *text; text++) {
        const char *separator = strchr(SEPARATORS, *text);

        quoted ^= *text == '"';
        if (!quoted && strchr("\r\n", *text))
            seen = 0;
        if (quoted || !separator)
            continue;
        rows[separator - SEPARATORS] += !(seen >> (separator - SEPARATORS) & 1);
        seen |= 1U << (separator - SEPARATORS);
    }
    for (int i = 1; SEPARATORS[i]; i++)
        best = rows[i] > rows[best] ? i : best;
    return SEPARATORS[best];
}

/* Leaves `rest` at the end of the cell. */
static bool read_cell(const char **rest, char separator, GString *text)
{
    const char ends[] = {separator, '\r', '\n', '\0'};
    const char *next = *rest + strspn(*rest, " ");

    g_string_truncate(text, 0);
    for (bool again = false; *next == '"'; again = true) {
        const char *closing = strchr(next + 1, '"');

        if (!closing)
            return false;
        g_string_append_len(text, next + !again, closing - next - !again);
        next = closing + 1;
    }
    g_string_append_len(text, next, (gssize)strcspn(next, ends));
    *rest = next + strcspn(next, ends);
    return true;
}

static bool is_blank(const char *character)
{
    const gunichar code = g_utf8_get_char(character);

    return g_unichar_isspace(code) || g_unichar_type(code) == G_UNICODE_FORMAT;
}

static char *keep_trimmed(struct sheet *sheet, const GString *text)
{
    const char *start = text->str, *end = text->str + text->len;

    while (start < end && is_blank(start))
        start = g_utf8_next_char(start);
    while (start < end && is_blank(g_utf8_prev_char(end)))
        end = g_utf8_prev_char(end);
    return g_string_chunk_insert_len(sheet->texts, start, end - start);
}

static bool read_row(struct sheet *sheet, const char **rest, GString *text, GError **error)
{
    struct row row = {sheet->cells->len};

    for (struct cell cell = {sheet_height(sheet)};; cell.column++, (*rest)++) {
        if (cell.column == SHEET_MAX_COLUMNS)
            return fail(error, ERR_TOO_LARGE, _("row %d has more than %d cells"), cell.row + 1,
                        SHEET_MAX_COLUMNS);
        if (!read_cell(rest, sheet->separator, text))
            return cell_fail(error, cell, _("its quote is never closed"));
        if (!g_utf8_validate(text->str, -1, NULL))
            return cell_fail(error, cell, _("it is not UTF-8; save the file as \"CSV UTF-8\""));
        char *kept = keep_trimmed(sheet, text);

        g_ptr_array_add(sheet->cells, kept);
        if (*kept) {
            row.end = cell.column + 1;
            sheet->margin = MIN(sheet->margin, cell.column);
        }
        if (**rest != sheet->separator)
            break;
    }
    *rest += **rest == '\r';
    *rest += **rest == '\n';
    g_array_append_val(sheet->rows, row);
    return true;
}

struct sheet *sheet_parse(const char *text, GError **error)
{
    owned(sheet) sheet = g_new(struct sheet, 1);
    g_autoptr(GString) cell = g_string_new(NULL);

    text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    *sheet = (struct sheet){g_string_chunk_new(SHEET_MAX_COLUMNS), g_ptr_array_new(),
                            g_array_new(FALSE, FALSE, sizeof(struct row)), find_separator(text),
                            SHEET_MAX_COLUMNS};
    /* Excel's way to name the separator. It shows no row for it. */
    if (g_regex_match_simple("^sep=[\\t;,|][\\r\\n]", text, G_REGEX_RAW, 0)) {
        sheet->separator = text[strlen("sep=")];
        text += strcspn(text, "\r\n");
        text += g_str_has_prefix(text, "\r\n") ? 2 : 1;
    }
    while (*text)
        if (!read_row(sheet, &text, cell, error))
            return NULL;
    return g_steal_pointer(&sheet);
}

char sheet_separator(const struct sheet *sheet)
{
    return sheet->separator;
}

int sheet_height(const struct sheet *sheet)
{
    return (int)sheet->rows->len;
}

int sheet_margin(const struct sheet *sheet)
{
    return sheet->margin;
}

int sheet_row_end(const struct sheet *sheet, int row)
{
    return row < sheet_height(sheet) ? g_array_index(sheet->rows, struct row, row).end : 0;
}

const char *sheet_text(const struct sheet *sheet, struct cell cell)
{
    return cell.column < sheet_row_end(sheet, cell.row)
               ? sheet->cells
                     ->pdata[g_array_index(sheet->rows, struct row, cell.row).first + cell.column]
               : "";
}

char *heading_key(const char *text)
{
    g_autofree char *normal = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    g_autofree char *lower = g_utf8_strdown(normal, -1);
    GString *key = g_string_new(NULL);

    for (const char *next = g_strdelimit(lower, "_-\t\r\n", ' '); *next; next++)
        if (*next != ' ' || (key->len && next[1] && next[1] != ' '))
            g_string_append_c(key, *next);
    return g_string_free(key, FALSE);
}
