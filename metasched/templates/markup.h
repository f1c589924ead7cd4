/* A template's XML as a tree whose elements and attributes are all known. Nothing but the given
 * text is ever read. */
#pragma once

#include "common/autoptr.h"
#include "common/json.h"

struct tag {
    const char *name;
    long line;
    json_t *attributes;  /* of strings; those that are required are there */
    char *text;          /* without the white space around it */
    GPtrArray *children; /* of struct tag */
};

/* Every error begins with its line, but for a text that is too long. */
struct tag *markup_read(const char *xml, GError **error);
void tag_free(struct tag *tag);
DEFINE_OWNED(tag, tag_free)

const char *tag_attribute(const struct tag *tag, const char *name); /* NULL if absent */

/* true, yes, on or 1, and their opposites. */
bool parse_flag(const char *text, bool *value, GError **error);

/* An attribute that is a flag; false if absent. */
bool tag_flag(const struct tag *tag, const char *name, bool *value, GError **error);

/* The text of the child `name`, on one line; NULL if there is none. */
char *tag_prose(const struct tag *tag, const char *name);

/* Puts the tag's line before an error that has none yet, and in its index. Returns false. */
bool tag_blame(const struct tag *tag, GError **error);
