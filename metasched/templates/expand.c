/* Making a job's recipe. The job keeps it, so nothing that later happens to its template can
 * change what it runs. */
#include "metasched/templates/expand.h"

#include "common/manifest.h"
#include "common/placeholder.h"
#include "common/spec.h"
#include "metasched/templates/parameter.h"
#include "metasched/templates/resources.h"

/* Appends to `list` what one element of the template becomes. */
typedef bool element_expander(const struct wording *wording, const json_t *element, json_t *list,
                              GError **error);

static bool expand_all(const struct wording *wording, const json_t *parent, const char *field,
                       element_expander *expand, json_t *list, GError **error)
{
    const json_t *element;
    size_t index;

    json_array_foreach (json_object_get(parent, field), index, element)
        if (wording_applies(wording, element) && !expand(wording, element, list, error))
            return false;
    return true;
}

static bool expand_path(const struct wording *wording, const json_t *element, const char *field,
                        char **path, GError **error)
{
    return wording_expand_one(wording, json_get_text(element, field), USE_PATH, path, error);
}

static bool expand_argument(const struct wording *wording, const json_t *element, json_t *list,
                            GError **error)
{
    return wording_expand(wording, json_get_text(element, "value"), USE_ARGUMENT, list, error);
}

static bool expand_variable(const struct wording *wording, const json_t *element, json_t *list,
                            GError **error)
{
    g_autofree char *text =
        g_strconcat(json_get_text(element, "name"), "=", json_get_text(element, "value"), NULL);

    return wording_expand(wording, text, USE_VARIABLE, list, error);
}

static bool expand_sign(const struct wording *wording, const json_t *element, json_t *list,
                        GError **error)
{
    g_autofree char *file = NULL;

    if (!expand_path(wording, element, "file", &file, error))
        return false;
    if (file || !json_get_text(element, "file"))
        json_array_append_new(list, json_pack("{s:s*, s:s*, s:s*}", "contains",
                                              json_get_text(element, "contains"), "matches",
                                              json_get_text(element, "matches"), "file", file));
    return true;
}

static bool expand_step(const struct wording *wording, const json_t *element, json_t *list,
                        GError **error)
{
    g_autoptr(json_t) step = json_pack("{s:[], s:[], s:[]}", "command", "fail_on", "require");
    json_t *command = json_object_get(step, "command");
    g_autofree char *folder = NULL;
    g_autofree char *input = NULL;

    if (!wording_expand(wording, json_get_text(element, "program"), USE_PROGRAM, command, error) ||
        !expand_all(wording, element, "args", expand_argument, command, error) ||
        !expand_all(wording, element, "fail_on", expand_sign, json_object_get(step, "fail_on"),
                    error) ||
        !expand_all(wording, element, "require", expand_sign, json_object_get(step, "require"),
                    error) ||
        !expand_path(wording, element, "folder", &folder, error) ||
        !expand_path(wording, element, "stdin", &input, error))
        return false;
    json_object_update_new(step, json_pack("{s:s*, s:s*}", "folder", folder, "stdin", input));
    json_array_append(list, step);
    return true;
}

static bool expand_site(const struct wording *wording, const json_t *element, json_t *list,
                        GError **error)
{
    json_t *env = json_array();

    json_array_append_new(list,
                          json_pack("{s:O, s:O, s:o}", "name", json_object_get(element, "name"),
                                    "programs", json_object_get(element, "programs"), "env", env));
    return expand_all(wording, element, "env", expand_variable, env, error);
}

static bool expand_input(const struct wording *wording, const json_t *element, json_t *list,
                         GError **error)
{
    g_autofree char *path = NULL;

    if (!expand_path(wording, element, "path", &path, error))
        return false;
    if (path)
        json_array_append_new(list, json_pack("{s:s, s:b}", "path", path, "optional",
                                              json_get_bool(element, "optional")));
    return true;
}

static bool expand_named_input(const struct wording *wording, const json_t *parameter, json_t *list,
                               GError **error)
{
    g_autofree char *text = g_strdup_printf("${%s}", json_get_text(parameter, "name"));
    g_autoptr(json_t) paths = json_array();

    if (parameter_is_path(parameter) && !wording_expand(wording, text, USE_PATH, paths, error))
        return false;
    for (size_t i = 0; i < json_array_size(paths); i++)
        json_array_append_new(list, json_pack("{s:O, s:b, s:O}", "path", json_array_get(paths, i),
                                              "optional", false, "type",
                                              json_object_get(parameter, "type")));
    return true;
}

static bool expand_required_output(const struct wording *wording, const json_t *element,
                                   json_t *list, GError **error)
{
    return !json_get_bool(element, "required") ||
           wording_expand(wording, json_get_text(element, "path"), USE_PATH, list, error);
}

/* All elements of an array share their patterns. */
static bool expand_glob(const struct wording *wording, const json_t *element, json_t *list,
                        GError **error)
{
    g_autoptr(json_t) any = json_pack("{s:s}", PLACEHOLDER_INDEX, "*");
    g_autofree char *text = NULL;

    if (!wording_expand_one(wording, json_get_text(element, "path"), USE_GLOB, &text, error))
        return false;
    g_autofree char *glob = placeholders_fill(text, any);

    if (glob)
        json_array_append_new(list, json_string(g_str_equal(glob, ".") ? "*" : glob));
    return true;
}

/* What `grid show` gives as the command: what one would type after `grid app run`. */
static json_t *describe_command(const char *label, json_t *values)
{
    json_t *words = json_pack("[s]", label), *value;
    const char *name;

    json_object_foreach (values, name, value)
        for (size_t i = 0; i < MAX(json_array_size(value), 1); i++)
            json_array_append_new(
                words, json_sprintf("%s=%s", name,
                                    json_string_value(
                                        json_is_array(value) ? json_array_get(value, i) : value)));
    return words;
}

static json_t *make_recipe(const struct wording *wording, GError **error)
{
    static const struct {
        const char *from;
        element_expander *expand;
        const char *to;
    } lists[] = {
        {"parameters", expand_named_input, "inputs"},
        {"inputs", expand_input, "inputs"},
        {"env", expand_variable, "env"},
        {"steps", expand_step, "steps"},
        {"outputs", expand_required_output, "outputs"},
        {"site_commands", expand_site, "site_commands"},
    };
    const json_t *template = wording->template;
    g_autoptr(json_t) recipe = json_pack(
        "{s:O, s:O, s:O, s:[], s:[], s:[], s:[], s:[]}", "name", json_object_get(template, "name"),
        "version", json_object_get(template, "version"), "parameters", wording->values, "inputs",
        "env", "steps", "outputs", "site_commands");

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (!expand_all(wording, template, lists[i].from, lists[i].expand,
                        json_object_get(recipe, lists[i].to), error))
            return NULL;
    if (json_array_size(json_object_get(recipe, "steps")) == 0)
        error_set(error, ERR_INVALID_INPUT, _("with these parameters %s has no step to run"),
                  json_get_text(template, "name"));
    else if (json_dumpb(recipe, NULL, 0, JSON_COMPACT) > SPEC_MAX_STRINGS_BYTES)
        error_set(error, ERR_TOO_LARGE, _("the job's arguments and variables are over %d MiB"),
                  SPEC_MAX_STRINGS_BYTES >> 20);
    else
        return g_steal_pointer(&recipe);
    return NULL;
}

json_t *template_expand(const json_t *template, const json_t *parameters, const json_t *request,
                        const struct indices *array, GError **error)
{
    g_autoptr(json_t) values = parameters_settle(template, parameters, array, error);
    const struct wording wording = {template, values, array != NULL};
    g_autoptr(json_t) recipe = values ? make_recipe(&wording, error) : NULL;
    g_autoptr(json_t) merged = recipe ? resources_merge(&wording, request, error) : NULL;
    g_autoptr(json_t) globs = json_array();

    if (!merged || !expand_all(&wording, template, "outputs", expand_glob, globs, error))
        return NULL;
    return json_pack("{s:O, s:O, s:o, s:O}", "application", recipe, "request", merged, "command",
                     describe_command(json_get_text(merged, "application"), values), "stage_out",
                     globs);
}

json_t *recipe_list_inputs(const json_t *recipe, const struct indices *array, GError **error)
{
    g_autoptr(json_t) list = json_array();
    json_t *input;
    size_t position;

    json_array_foreach (json_object_get(recipe, "inputs"), position, input) {
        const char *text = json_get_text(input, "path");
        const int32_t count =
            array && strstr(text, "${" PLACEHOLDER_INDEX) ? indices_count(array) : 1;

        if (json_array_size(list) + (size_t)count > MANIFEST_MAX_FILES) {
            error_set(error, ERR_TOO_LARGE, _("a job can have at most %d input files"),
                      MANIFEST_MAX_FILES);
            return NULL;
        }
        for (int32_t rank = 0; rank < count; rank++) {
            g_autofree char *path = value_at_index(text, array ? indices_at(array, rank) : 0);
            json_t *copy = json_copy(input);

            json_object_set_new(copy, "path", json_string(path));
            json_array_append_new(list, copy);
        }
    }
    return g_steal_pointer(&list);
}
