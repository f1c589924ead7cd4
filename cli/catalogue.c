/* XML is only carried here: the centre reads it. */
#include "cli/catalogue.h"

#include "common/application.h"

/* Names and texts in turn, then NULL. The build makes it from apps/shipped/. */
extern const char *const shipped_templates[];

char *catalogue_route(const char *label, GError **error)
{
    if (!application_check_label(label, error))
        return NULL;
    g_auto(GStrv) halves = g_strsplit(label, "/", 2);

    return g_strconcat("/v1/applications/", halves[0], halves[1] ? "?version=" : NULL, halves[1],
                       NULL);
}

json_t *catalogue_get(struct client *client, const char *label, GError **error)
{
    g_autofree char *path = catalogue_route(label, error);

    return path ? client_get(client, path, error) : NULL;
}

static bool check_text(const GString *xml, const char *source, GError **error)
{
    const char *end;
    int line = 1;

    if (g_utf8_validate_len(xml->str, xml->len, &end))
        return true;
    for (const char *at = xml->str; at < end; at++)
        line += *at == '\n';
    return fail(error, ERR_INVALID_INPUT, _("%s, line %d: the text is not UTF-8"), source, line);
}

static GString *read_source(const char *source, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (const char *const *shipped = shipped_templates; *shipped; shipped += 2) {
        if (g_str_equal(*shipped, source))
            return g_string_new(shipped[1]);
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", *shipped);
    }
    g_autoptr(GString) xml = text_read_file(source, TEMPLATE_MAX_BYTES, error);

    if (!xml && !g_file_test(source, G_FILE_TEST_EXISTS))
        error_hint(error, _("Name an XML file, or one that comes with Gridspan: %s."), names->str);
    return xml && check_text(xml, source, error) ? g_steal_pointer(&xml) : NULL;
}

json_t *catalogue_add(struct http *http, const char *source, bool make_default, GError **error)
{
    g_autoptr(GString) xml = read_source(source, error);

    if (!xml)
        return NULL;
    g_autoptr(json_t) body = json_pack("{s:s, s:b}", "xml", xml->str, "default", make_default);
    json_t *added = http_json(http, "POST", "/v1/applications", body, REPEAT_SAFE, error);

    if (!added && error_index(*error) >= 0)
        g_prefix_error(error, "%s, ", source);
    return added;
}
