/* The grammar of templates, and all use of libxml2. The parser is stopped at a DOCTYPE, so no
 * entity can be declared and nothing is fetched. */
#include "metasched/templates/markup.h"

#include "common/application.h"

#include <libxml/parser.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)

enum { MAX_WORDS = 14 };
enum content { CONTENT_ELEMENTS, CONTENT_TEXT };
enum number { MANY, ONE };

struct rule {
    const char *name;
    enum content content;
    enum number number; /* in one parent */
    size_t required;    /* so many of the first attributes */
    const char *attributes[MAX_WORDS];
    const char *children[MAX_WORDS];
};

static const struct rule grammar[] = {
    {"application",
     .required = 2,
     {"name", "version"},
     {"title", "help", "parameter", "resources", "licence", "input", "output", "env", "step",
      "site"}},
    {"title", CONTENT_TEXT, ONE},
    {"help", CONTENT_TEXT, ONE},
    {"parameter",
     .required = 2,
     {"name", "type", "label", "unit", "default", "optional", "repeat", "min", "max", "pattern",
      "extension", "allow-options"},
     {"help", "choice"}},
    {"choice", CONTENT_TEXT},
    {"resources", .number = ONE,
     .attributes = {"nodes", "cpus", "cpus-per-task", "memory", "gpus", "time"}},
    {"licence", .required = 1, {"name", "count", "if", "unless"}},
    {"input", .required = 1, {"path", "optional", "if", "unless"}},
    {"output", .required = 1, {"path", "required", "if", "unless"}},
    {"env", CONTENT_TEXT, .required = 1, {"name", "if", "unless"}},
    {"step",
     .required = 1,
     {"program", "folder", "stdin", "if", "unless"},
     {"arg", "fail-on", "require"}},
    {"arg", CONTENT_TEXT, .attributes = {"if", "unless"}},
    {"fail-on", .attributes = {"contains", "matches", "file", "if", "unless"}},
    {"require", .attributes = {"contains", "matches", "file", "if", "unless"}},
    {"site", .required = 1, {"name"}, {"program", "env"}},
    {"program", CONTENT_TEXT, .required = 1, {"name"}},
};

void tag_free(struct tag *tag)
{
    json_decref(tag->attributes);
    g_free(tag->text);
    g_ptr_array_unref(tag->children);
    g_free(tag);
}

const char *tag_attribute(const struct tag *tag, const char *name)
{
    return json_get_text(tag->attributes, name);
}

bool parse_flag(const char *text, bool *value, GError **error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    g_autofree char *lower = g_ascii_strdown(text, -1);
    const int position = enum_from_name(words, lower);

    *value = position % 2 == 1;
    return position >= 0 ||
           fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is neither yes nor no"), text);
}

bool tag_flag(const struct tag *tag, const char *name, bool *value, GError **error)
{
    *value = false;
    return !tag_attribute(tag, name) || parse_flag(tag_attribute(tag, name), value, error);
}

char *tag_prose(const struct tag *tag, const char *name)
{
    for (unsigned i = 0; i < tag->children->len; i++) {
        const struct tag *child = tag->children->pdata[i];

        if (g_str_equal(child->name, name)) {
            g_auto(GStrv) words = g_regex_split_simple("[ \t\r\n]+", child->text, G_REGEX_RAW, 0);

            return g_strjoinv(" ", words);
        }
    }
    return NULL;
}

static bool blame_line(long line, GError **error)
{
    if (error && error_index(*error) < 0) {
        g_prefix_error(error, _("line %ld: "), line);
        error_set_index(error, line - 1);
    }
    return false;
}

bool tag_blame(const struct tag *tag, GError **error)
{
    return blame_line(tag->line, error);
}

static void hint_at_known(const char *word, const char *const *known, GError **error)
{
    const char *nearest = text_nearest(word, known);
    g_autofree char *all = g_strjoinv(", ", (char **)known);

    if (nearest)
        error_hint(error, _("Did you mean \"%s\"?"), nearest);
    else if (*all)
        error_hint(error, _("It can have: %s."), all);
}

static char *full_name(const xmlNs *space, const xmlChar *name)
{
    return space && space->prefix ? g_strconcat((const char *)space->prefix, ":", name, NULL)
                                  : g_strdup((const char *)name);
}

static bool read_attributes(struct tag *tag, const struct rule *rule, const xmlNode *node,
                            GError **error)
{
    for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        g_autofree char *name = full_name(attribute->ns, attribute->name);

        if (!g_strv_contains(rule->attributes, name)) {
            error_set(error, ERR_INVALID_INPUT, _("<%s> has no attribute \"%.100s\""), rule->name,
                      name);
            hint_at_known(name, rule->attributes, error);
            return false;
        }
        xmlChar *value = xmlNodeListGetString(node->doc, attribute->children, 1);

        json_object_set_new(tag->attributes, name, json_string(value ? (const char *)value : ""));
        xmlFree(value);
    }
    for (size_t i = 0; i < rule->required; i++)
        if (!tag_attribute(tag, rule->attributes[i]))
            return fail(error, ERR_INVALID_INPUT, _("<%s> needs the attribute \"%s\""), rule->name,
                        rule->attributes[i]);
    return true;
}

/* The rule for a child of `parent`, which has the elder children already. */
static const struct rule *admit_child(const struct tag *parent, const struct rule *parent_rule,
                                      const xmlNode *node, GError **error)
{
    g_autofree char *given = full_name(node->ns, node->name);
    const char *name = g_str_equal(given, "license") ? "licence" : given;
    const struct rule *rule = grammar;

    if (!g_strv_contains(parent_rule->children, name)) {
        error_set(error, ERR_INVALID_INPUT, _("<%s> has no element <%.100s>"), parent->name, given);
        hint_at_known(name, parent_rule->children, error);
        return NULL;
    }
    while (!g_str_equal(rule->name, name))
        rule++;
    for (unsigned i = 0; rule->number == ONE && i < parent->children->len; i++) {
        const struct tag *elder = parent->children->pdata[i];

        if (elder->name == rule->name) {
            error_set(error, ERR_INVALID_INPUT, _("<%s> is already given on line %ld"), name,
                      elder->line);
            return NULL;
        }
    }
    return rule;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the grammar */
static struct tag *read_element(const xmlNode *node, const struct rule *rule, GError **error)
{
    owned(tag) tag = g_new(struct tag, 1);
    g_autoptr(GString) text = g_string_new(NULL);

    *tag = (struct tag){rule->name, xmlGetLineNo(node), json_object(), NULL,
                        g_ptr_array_new_with_free_func((GDestroyNotify)tag_free)};
    if (!read_attributes(tag, rule, node, error)) {
        tag_blame(tag, error);
        return NULL;
    }
    for (const xmlNode *child = node->children; child; child = child->next) {
        if (child->type == XML_TEXT_NODE)
            g_string_append(text, (const char *)child->content);
        if (child->type != XML_ELEMENT_NODE)
            continue;
        const struct rule *child_rule = admit_child(tag, rule, child, error);
        struct tag *read = child_rule ? read_element(child, child_rule, error) : NULL;

        if (!child_rule)
            blame_line(xmlGetLineNo(child), error);
        if (!read)
            return NULL;
        g_ptr_array_add(tag->children, read);
    }
    tag->text = g_strstrip(g_strdup(text->str));
    if (*tag->text && rule->content != CONTENT_TEXT) {
        error_set(error, ERR_INVALID_INPUT, _("<%s> cannot hold the text \"%.40s\""), rule->name,
                  tag->text);
        tag_blame(tag, error);
        return NULL;
    }
    return g_steal_pointer(&tag);
}

/* Only the first fault is kept: the later ones follow from it. */
static void note_fault(void *data, const xmlError *fault)
{
    GError **error = ((xmlParserCtxt *)data)->_private;
    g_autofree char *message = g_strdup(fault->message ? fault->message : "");

    if (*error || fault->level < XML_ERR_ERROR)
        return;
    error_set(error, ERR_INVALID_INPUT, _("the XML is malformed: %.200s"), g_strstrip(message));
    if (fault->code == XML_ERR_UNDECLARED_ENTITY)
        error_hint(error, _("The only entities are &lt; &gt; &amp; &quot; and &apos;."));
    blame_line(fault->line, error);
}

static void refuse_doctype(void *data, G_GNUC_UNUSED const xmlChar *name,
                           G_GNUC_UNUSED const xmlChar *external,
                           G_GNUC_UNUSED const xmlChar *system)
{
    xmlParserCtxt *parser = data;
    GError **error = parser->_private;

    if (!*error) {
        error_set(error, ERR_INVALID_INPUT, _("a template cannot have a DTD or declare entities"));
        error_hint(error, _("Remove the <!DOCTYPE>."));
        blame_line(parser->input->line, error);
    }
    xmlStopParser(parser);
}

static void *start_library(G_GNUC_UNUSED void *data)
{
    xmlInitParser();
    return NULL;
}

static xmlDoc *parse(const char *xml, GError **error)
{
    static GOnce started = G_ONCE_INIT;
    GError *fault = NULL;

    g_once(&started, start_library, NULL);
    g_autoptr(xmlParserCtxt) parser = xmlNewParserCtxt();

    parser->_private = &fault;
    parser->sax->serror = (xmlStructuredErrorFunc)note_fault;
    parser->sax->internalSubset = refuse_doctype;
    g_autoptr(xmlDoc) document =
        xmlCtxtReadMemory(parser, xml, (int)strlen(xml), NULL, "UTF-8",
                          XML_PARSE_NONET | XML_PARSE_NOCDATA | XML_PARSE_IGNORE_ENC);

    if (document && !fault)
        return g_steal_pointer(&document);
    if (!fault)
        error_set(&fault, ERR_INVALID_INPUT, _("the template is empty"));
    blame_line(1, &fault);
    g_propagate_error(error, fault);
    return NULL;
}

struct tag *markup_read(const char *xml, GError **error)
{
    if (strlen(xml) > TEMPLATE_MAX_BYTES) {
        error_set(error, ERR_TOO_LARGE, _("a template can have at most %d KiB"),
                  TEMPLATE_MAX_BYTES >> 10);
        return NULL;
    }
    g_autoptr(xmlDoc) document = parse(xml, error);

    if (!document)
        return NULL;
    const xmlNode *top = xmlDocGetRootElement(document);
    g_autofree char *name = full_name(top->ns, top->name);

    if (g_str_equal(name, grammar->name))
        return read_element(top, grammar, error);
    error_set(error, ERR_INVALID_INPUT, _("expected <%s>, not <%.100s>"), grammar->name, name);
    blame_line(xmlGetLineNo(top), error);
    return NULL;
}
