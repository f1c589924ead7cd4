/* A template's typed parameters. A definition is a Parameter of docs/openapi.yaml. */
#pragma once

#include "common/array.h"
#include "metasched/templates/markup.h"

enum parameter_type {
    PARAMETER_INTEGER,
    PARAMETER_NUMBER,
    PARAMETER_TEXT,
    PARAMETER_CHOICE,
    PARAMETER_FLAG,
    PARAMETER_FILE,
    PARAMETER_FOLDER,
};

/* The definition that a <parameter> gives. */
json_t *parameter_read(const struct tag *tag, GError **error);

const json_t *parameter_find(const json_t *template, const char *name);
enum parameter_type parameter_type(const json_t *parameter);
bool parameter_is_path(const json_t *parameter);
bool parameter_has_choice(const json_t *parameter, const char *value);

/* Checks `given` and adds the defaults. The result has each value as text, or as a list of texts
 * for a parameter that repeats, and lacks those without one. `array` may be NULL. */
json_t *parameters_settle(const json_t *template, const json_t *given, const struct indices *array,
                          GError **error);

/* Appends a value as a text for placeholders_fill(), with a backslash before each character of
 * `escaped`. In an array's value, {index} and {index:DIGITS} become placeholders. */
void value_append(GString *out, const char *value, bool of_array, const char *escaped);

/* What such a text is for one element. */
char *value_at_index(const char *text, int32_t index);

/* Without empty and "." parts; "." for the job's folder itself. NULL if it leads out of that. */
char *path_tidy(const char *path, GError **error);

/* Whether it is a POSIX extended regular expression. */
bool pattern_check(const char *pattern, GError **error);
