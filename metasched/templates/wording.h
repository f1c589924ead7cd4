/* A template's texts, and how parameters get into them. A value becomes part of one argument,
 * path or variable, and is never split or read again. */
#pragma once

#include "common/json.h"

/* What a text is for. */
enum wording_use {
    USE_ARGUMENT,
    USE_CODE, /* an argument that a shell runs */
    USE_PROGRAM,
    USE_PATH,
    USE_GLOB,
    USE_VARIABLE,
    USE_AMOUNT,
};

/* Whether the placeholders of `text`, which may be NULL, can stand there. */
bool wording_check(const json_t *template, const char *text, enum wording_use use, GError **error);

/* One job's parameters. */
struct wording {
    const json_t *template;
    const json_t *values; /* from parameters_settle() */
    bool is_array;
};

/* Whether an element's "if" and "unless" let it count. */
bool wording_applies(const struct wording *wording, const json_t *element);

/* Appends the text to the list `texts`, once for each value of a parameter that repeats, and not
 * at all if it is NULL or a parameter has no value. They are ready for placeholders_fill(). */
bool wording_expand(const struct wording *wording, const char *text, enum wording_use use,
                    json_t *texts, GError **error);

/* The same for a text that cannot repeat. `result` is NULL where it has none. */
bool wording_expand_one(const struct wording *wording, const char *text, enum wording_use use,
                        char **result, GError **error);
