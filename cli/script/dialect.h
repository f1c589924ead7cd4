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

/* What there is to say of a name for stdout or stderr; or NULL. */
const char *directive_remark_on_output(const char *name);
