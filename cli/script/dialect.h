/* What the reader of one batch manager's directives is given, and what it may use. */
#pragma once

#include "cli/script/script.h"

struct directive {
    int line;
    const char *text; /* what follows the prefix */
};

/* Fills in the script from an array of struct directive. */
typedef bool (*dialect_reader)(struct script *script, const GArray *directives, GError **error);

/* Splits at spaces. Quotes and backslashes protect, and an unquoted # begins a comment. */
GStrv directive_words(const char *text, GError **error);

/* Reads "a,a-b,a-b:step%limit" into the script. */
bool directive_read_array(struct script *script, const char *text, GError **error);

/* Makes a name for stdout or stderr relative. `*moved` says that it lay outside the current
 * folder, so that only its last part is kept. */
char *directive_output_name(const char *name, bool *moved);
