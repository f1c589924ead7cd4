/* Aligned tables on stdout. Wide characters count double, control characters are escaped, and
 * colour is used only on a terminal. */
#pragma once

#include "common/autoptr.h"

enum colour { COLOUR_NONE, COLOUR_GREEN, COLOUR_YELLOW, COLOUR_RED, COLOUR_CYAN };

struct table;

/* `headings` is NULL-terminated, and is translated. One that begins with '>' aligns its column to
 * the right. If all are empty, no heading line is printed. */
struct table *table_new(const char *const *headings);
void table_free(struct table *table);
DEFINE_OWNED(table, table_free)

/* Cells fill rows from left to right. NULL shows as "-". */
void table_add(struct table *table, const char *text);
void table_add_coloured(struct table *table, enum colour colour, const char *text);
void table_add_message(struct table *table, const char *message); /* in the reader's language */
void table_add_printf(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

void table_print(const struct table *table);

/* The columns that valid UTF-8 takes on a terminal, and what it lacks of `width`. */
int display_width(const char *text);
int display_padding(const char *text, int width);
