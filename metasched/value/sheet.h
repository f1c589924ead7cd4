/* CSV as spreadsheets save it. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

enum { SHEET_MAX_COLUMNS = 500 };

/* Rows and columns count from 0, as they stand in the file. */
struct cell {
    int row;
    int column;
};

struct sheet;

/* Cells are parted by commas, semicolons or tabs. `text` need not be UTF-8, but is refused if not.
 */
struct sheet *sheet_parse(const char *text, GError **error);
void sheet_free(struct sheet *sheet);
DEFINE_OWNED(sheet, sheet_free)

char sheet_separator(const struct sheet *sheet);
int sheet_height(const struct sheet *sheet);

/* The first column that is not empty in every row, and the one after a row's last text. */
int sheet_margin(const struct sheet *sheet);
int sheet_row_end(const struct sheet *sheet, int row);

/* Without the white space around it. Empty outside the sheet. */
const char *sheet_text(const struct sheet *sheet, struct cell cell);

/* Such as C4. */
struct cell_name {
    char text[16];
};
struct cell_name cell_name(struct cell cell);

/* Sets an error that begins with the cell's name. Returns false. */
bool cell_fail(GError **error, struct cell cell, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* What two spellings of one heading share: lower case, and single spaces for _ and - too. */
char *heading_key(const char *text);
