/* A manager's XML as a tree. */
#include "adapters/xml.h"

#include "adapters/batch_output.h"

enum { MAX_DEPTH = 32 };

void element_free(struct element *element)
{
    g_free(element->name);
    g_strfreev(element->attribute_names);
    g_strfreev(element->attribute_values);
    g_string_free(element->text, TRUE);
    g_ptr_array_unref(element->children);
    g_free(element);
}

static struct element *element_new(const char *name, const char **names, const char **values)
{
    struct element *element = g_new(struct element, 1);

    *element = (struct element){g_strdup(name), g_strdupv((char **)names),
                                g_strdupv((char **)values), g_string_new(NULL),
                                g_ptr_array_new_with_free_func((GDestroyNotify)element_free)};
    return element;
}

/* `open` is the queue of the elements that have not ended, the innermost first. */
static void on_start(G_GNUC_UNUSED GMarkupParseContext *context, const char *name,
                     const char **names, const char **values, void *open, GError **error)
{
    const struct element *parent = g_queue_peek_head(open);
    struct element *element = element_new(name, names, values);

    g_ptr_array_add(parent->children, element);
    g_queue_push_head(open, element);
    if (g_queue_get_length(open) > MAX_DEPTH)
        batch_misread(name, error);
}

static void on_end(G_GNUC_UNUSED GMarkupParseContext *context, G_GNUC_UNUSED const char *name,
                   void *open, G_GNUC_UNUSED GError **error)
{
    g_queue_pop_head(open);
}

static void on_text(G_GNUC_UNUSED GMarkupParseContext *context, const char *text, size_t length,
                    void *open, G_GNUC_UNUSED GError **error)
{
    const struct element *element = g_queue_peek_head(open);

    g_string_append_len(element->text, text, (gssize)length);
}

struct element *xml_parse(const char *text, const char *top, GError **error)
{
    static const GMarkupParser parser = {on_start, on_end, on_text};
    g_autofree char *mended = g_utf8_make_valid(text, -1);
    owned(element) document = element_new("", NULL, NULL);
    g_autoptr(GQueue) open = g_queue_new();
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, open, NULL);

    g_queue_push_head(open, document);
    if (g_markup_parse_context_parse(context, mended, -1, NULL) &&
        g_markup_parse_context_end_parse(context, NULL) && document->children->len == 1 &&
        g_str_equal(((struct element *)document->children->pdata[0])->name, top))
        return g_ptr_array_steal_index(document->children, 0);
    batch_misread(mended, error);
    return NULL;
}

GPtrArray *element_find_all(const struct element *element, const char *name)
{
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(GQueue) left = g_queue_new();

    for (; element; element = g_queue_pop_head(left)) {
        if (g_str_equal(element->name, name))
            g_ptr_array_add(found, (struct element *)element);
        for (unsigned i = element->children->len; i > 0; i--)
            g_queue_push_head(left, element->children->pdata[i - 1]);
    }
    return found;
}

const char *element_child_text(const struct element *element, const char *name)
{
    for (unsigned i = 0; i < element->children->len; i++) {
        const struct element *child = element->children->pdata[i];
        if (g_str_equal(child->name, name))
            return child->text->str;
    }
    return "";
}

const char *element_attribute(const struct element *element, const char *name)
{
    for (size_t i = 0; element->attribute_names[i]; i++)
        if (g_str_equal(element->attribute_names[i], name))
            return element->attribute_values[i];
    return "";
}

bool element_misread(const struct element *element, GError **error)
{
    g_autoptr(GString) quotation = g_string_new(element->name);

    for (unsigned i = 0; i < element->children->len; i++) {
        const struct element *child = element->children->pdata[i];
        g_string_append_printf(quotation, " %s=%s", child->name,
                               child->children->len ? "..." : child->text->str);
    }
    return batch_misread(quotation->str, error);
}
