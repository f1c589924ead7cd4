/* A spreadsheet may part cells at semicolons or tabs too, so those are quoted like commas. */
#include "common/csv.h"

#include "common/text.h"

static int line_of(const char *text, const char *place)
{
    int line = 1;

    for (; text < place; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

char *csv_read_file(const char *path, GError **error)
{
    g_autoptr(GString) text = text_read_file(path, CSV_MAX_BYTES, error);
    const char *fault;

    if (text && !g_utf8_validate_len(text->str, text->len, &fault)) {
        error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not CSV in UTF-8"), path);
        error_detail(error,
                     *fault ? _("Line %d has a character in another encoding.")
                            : _("Line %d has a NUL byte."),
                     line_of(text->str, fault));
        error_hint(error, _("Have the spreadsheet save it as \"CSV UTF-8\"."));
        return NULL;
    }
    return text ? g_strdup(text->str) : NULL;
}

static void append_text(GString *csv, const char *text)
{
    const char first = text[strspn(text, " ")];
    const bool quoted = strpbrk(text, ",;\"\t\r\n") != NULL;
    g_autoptr(GString) cell = g_string_new(text);

    if (first && strchr("=+-@\t\r\n", first))
        g_string_prepend_c(cell, '\'');
    g_string_replace(cell, "\"", "\"\"", 0);
    g_string_append_printf(csv, quoted ? "\"%s\"" : "%s", cell->str);
}

void csv_append_row(GString *csv, const json_t *cells)
{
    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *cell = json_array_get(cells, i);
        char number[G_ASCII_DTOSTR_BUF_SIZE];

        if (i > 0)
            g_string_append_c(csv, ',');
        if (json_is_string(cell))
            append_text(csv, json_string_value(cell));
        else if (json_is_number(cell))
            g_string_append(csv, g_ascii_formatd(number, sizeof number,
                                                 json_is_real(cell) ? "%.6f" : "%.0f",
                                                 json_number_value(cell)));
    }
    g_string_append(csv, "\r\n");
}
