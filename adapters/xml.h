/* A manager's XML as a tree. No I/O. */
#pragma once

#include "common/autoptr.h"
#include "common/error.h"

struct element {
    char *name;
    GStrv attribute_names;
    GStrv attribute_values;
    GString *text;
    GPtrArray *children; /* of struct element */
};

/* The top element. Fails, quoting the text, unless that is whole and has the name `top`. */
struct element *xml_parse(const char *text, const char *top, GError **error);
void element_free(struct element *element);
DEFINE_OWNED(element, element_free)

/* The elements of that name at any depth, in order. The array borrows them. */
GPtrArray *element_find_all(const struct element *element, const char *name);

/* Both give "" for what is not there. */
const char *element_child_text(const struct element *element, const char *name);
const char *element_attribute(const struct element *element, const char *name);

/* Fails with a quotation of the element's fields, which could not be understood. */
bool element_misread(const struct element *element, GError **error);
