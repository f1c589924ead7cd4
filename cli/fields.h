/* Options that set fields of a user, a site, an account, a queue or a reservation. */
#pragma once

#include "common/command.h"

/* "none" unsets a name, a list of names, an amount and the three kinds of limit. */
enum field_kind {
    FIELD_TEXT,
    FIELD_TEXTS,  /* separated by commas, or repeated */
    FIELD_AMOUNT, /* of money */
    FIELD_FILE,   /* its text, without the white space around it */
    FIELD_NAME,
    FIELD_NAMES,
    FIELD_NUMBER,
    FIELD_COUNT,
    FIELD_DURATION,
    FIELD_SIZE,
    FIELD_TRUE,
    FIELD_FALSE,
};

/* A list of these ends with one that has no option. */
struct field {
    const char *option;
    const char *key; /* in the API */
    enum field_kind kind;
    const char *placeholder;
    const char *help;
};

/* As command_parse(), with `fields` for options. Those that are given are set in `object`. */
GStrv fields_parse(const struct field *fields, const struct command *command, int argc, char **argv,
                   struct command_syntax syntax, json_t *object, GError **error);

bool fields_means_none(const char *word);
