/* Reading a template. Each element becomes an object of its attributes, so that the JSON says
 * what the XML did. */
#include "metasched/templates/template.h"

#include "common/application.h"
#include "common/request.h"
#include "common/units.h"
#include "metasched/templates/parameter.h"
#include "metasched/templates/resources.h"
#include "metasched/templates/wording.h"

/* Checks an element, and adds to `item` what its attributes do not say. */
typedef bool element_reader(const json_t *template, const struct tag *tag, json_t *item,
                            GError **error);

struct element {
    const char *name;
    const char *list; /* the field of its parent that it goes into */
    element_reader *read;
    bool unique; /* by its name, within its parent */
};

static bool check_condition(const json_t *template, const char *condition, GError **error)
{
    if (!condition)
        return true;
    const char *equals = strchr(condition, '=');
    g_autofree char *name = g_strndup(condition, strcspn(condition, "="));
    const json_t *parameter = parameter_find(template, name);

    if (!parameter)
        return fail(error, ERR_INVALID_INPUT, _("there is no parameter \"%.100s\""), name);
    return !equals ||
           (parameter_has_choice(parameter, equals + 1) && !json_get_bool(parameter, "repeat")) ||
           fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a single choice of \"%s\""),
                equals + 1, name);
}

static bool check_unique(const json_t *elders, const struct tag *tag, GError **error)
{
    const char *name = tag_attribute(tag, "name");

    for (size_t i = 0; i < json_array_size(elders); i++)
        if (g_str_equal(json_get_text(json_array_get(elders, i), "name"), name))
            return fail(error, ERR_INVALID_INPUT, _("the %s \"%.100s\" is given twice"), tag->name,
                        name);
    return true;
}

/* Its children that `elements` has. Every error has its line. */
static bool read_children(const json_t *template, const struct tag *parent,
                          const struct element *elements, json_t *into, GError **error)
{
    for (const struct element *element = elements; element->name; element++) {
        json_t *list = json_object_get(into, element->list);

        if (!list)
            json_object_set_new(into, element->list, list = json_array());
        for (unsigned i = 0; i < parent->children->len; i++) {
            const struct tag *tag = parent->children->pdata[i];

            if (!g_str_equal(tag->name, element->name))
                continue;
            g_autoptr(json_t) item = json_copy(tag->attributes);

            if ((element->unique && !check_unique(list, tag, error)) ||
                !check_condition(template, tag_attribute(tag, "if"), error) ||
                !check_condition(template, tag_attribute(tag, "unless"), error) ||
                !element->read(template, tag, item, error))
                return tag_blame(tag, error);
            json_array_append(list, item);
        }
    }
    return true;
}

static bool read_parameter(G_GNUC_UNUSED const json_t *template, const struct tag *tag,
                           json_t *item, GError **error)
{
    json_object_clear(item);
    return json_object_update_new(item, parameter_read(tag, error)) == 0;
}

static bool read_licence(const json_t *template, const struct tag *tag, G_GNUC_UNUSED json_t *item,
                         GError **error)
{
    const char *count = tag_attribute(tag, "count");
    int64_t number;

    return text_check_name(tag_attribute(tag, "name"), error) &&
           wording_check(template, count, USE_AMOUNT, error) &&
           (!count || strchr(count, '$') ||
            parse_integer(count, 1, LICENCE_MAX_COUNT, &number, error));
}

static bool check_path(const json_t *template, const char *path, GError **error)
{
    g_autofree char *tidy = path ? path_tidy(path, error) : NULL;

    return !path || (tidy && wording_check(template, path, USE_PATH, error));
}

static bool read_file(const json_t *template, const struct tag *tag, json_t *item, GError **error)
{
    const bool input = g_str_equal(tag->name, "input");
    const char *path = tag_attribute(tag, "path"), *field = input ? "optional" : "required";
    bool flag;

    if (!tag_flag(tag, field, &flag, error) || !check_path(template, path, error))
        return false;
    json_object_set_new(item, field, json_boolean(flag));
    return !(input || flag) || !strpbrk(path, "*?[") ||
           fail(error, ERR_INVALID_INPUT,
                _("only an output that is not required can be a pattern"));
}

static bool read_variable(const json_t *template, const struct tag *tag, json_t *item,
                          GError **error)
{
    const char *name = tag_attribute(tag, "name");

    if (!g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*\\z", name, G_REGEX_RAW, 0))
        return fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a variable's name"), name);
    json_object_set_new(item, "value", json_string(tag->text));
    return wording_check(template, tag->text, USE_VARIABLE, error);
}

static bool read_argument(const json_t *template, const struct tag *tag, json_t *item,
                          GError **error)
{
    json_object_set_new(item, "value", json_string(tag->text));
    return wording_check(template, tag->text, USE_ARGUMENT, error);
}

static bool read_sign(const json_t *template, const struct tag *tag, G_GNUC_UNUSED json_t *item,
                      GError **error)
{
    const char *contains = tag_attribute(tag, "contains"), *matches = tag_attribute(tag, "matches");

    if (!contains == !matches || !*(contains ? contains : matches))
        return fail(error, ERR_INVALID_INPUT, _("<%s> needs either \"contains\" or \"matches\""),
                    tag->name);
    return (!matches || pattern_check(matches, error)) &&
           check_path(template, tag_attribute(tag, "file"), error);
}

static bool is_shell(const char *program)
{
    return g_regex_match_simple("(^|/)(ba|da|k|z|t?c|fi)?sh\\z", program, 0, 0);
}

static bool may_be_left_out(const struct tag *arg)
{
    return tag_attribute(arg, "if") || tag_attribute(arg, "unless") || strstr(arg->text, "${");
}

/* A shell may run a template's own lines, with the parameters after them as $1 and so on. */
static bool check_no_code(const json_t *template, const struct tag *step, GError **error)
{
    bool in_shell = is_shell(tag_attribute(step, "program")), is_code = false;
    bool is_value = false; /* of an option, as in -o pipefail */

    for (unsigned i = 0; i < step->children->len; i++) {
        const struct tag *arg = step->children->pdata[i];

        if (!g_str_equal(arg->name, "arg"))
            continue;
        if (is_code && !wording_check(template, arg->text, USE_CODE, error))
            return tag_blame(arg, error);
        const bool is_option = in_shell && (*arg->text == '-' || *arg->text == '+');

        if (is_option)
            is_code |= g_regex_match_simple("^-[A-Za-z]*c[A-Za-z]*\\z", arg->text, 0, 0);
        else if (!is_value && !may_be_left_out(arg))
            is_code = false;
        is_value = is_option && g_regex_match_simple("^.[A-Za-z]*[oO]\\z", arg->text, 0, 0);
        in_shell |= is_shell(arg->text);
    }
    return true;
}

static bool read_step(const json_t *template, const struct tag *tag, json_t *item, GError **error)
{
    static const struct element parts[] = {{"arg", "args", read_argument},
                                           {"fail-on", "fail_on", read_sign},
                                           {"require", "require", read_sign},
                                           {NULL}};
    const char *program = tag_attribute(tag, "program");

    if (!*program || strchr(program, ' ')) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not one program"), program);
        error_hint(error, _("Give each of its arguments in an <arg>."));
        return false;
    }
    return wording_check(template, program, USE_PROGRAM, error) &&
           check_path(template, tag_attribute(tag, "folder"), error) &&
           check_path(template, tag_attribute(tag, "stdin"), error) &&
           read_children(template, tag, parts, item, error) && check_no_code(template, tag, error);
}

static bool may_be_run(const json_t *template, const char *name)
{
    const json_t *step;
    size_t index;

    json_array_foreach (json_object_get(template, "steps"), index, step) {
        const char *program = json_get_text(step, "program");

        if (g_str_equal(program, name) || strchr(program, '$'))
            return true;
    }
    return false;
}

static bool read_program(const json_t *template, const struct tag *tag, json_t *item,
                         GError **error)
{
    g_auto(GStrv) words = NULL;

    if (!may_be_run(template, tag_attribute(tag, "name")))
        return fail(error, ERR_INVALID_INPUT, _("no step has the program \"%.100s\""),
                    tag_attribute(tag, "name"));
    if (!g_shell_parse_argv(tag->text, NULL, &words, NULL))
        return fail(error, ERR_INVALID_INPUT,
                    _("<program> needs a command, with its quotes closed"));
    json_object_set_new(item, "command", json_from_strings(words));
    return true;
}

static bool read_site(const json_t *template, const struct tag *tag, json_t *item, GError **error)
{
    static const struct element parts[] = {{"program", "programs", read_program, .unique = true},
                                           {"env", "env", read_variable},
                                           {NULL}};

    return text_check_name(tag_attribute(tag, "name"), error) &&
           read_children(template, tag, parts, item, error);
}

static bool read_resources(json_t *template, const struct tag *top, GError **error)
{
    json_object_set_new(template, "resources", json_object());
    for (unsigned i = 0; i < top->children->len; i++) {
        const struct tag *tag = top->children->pdata[i];

        if (!g_str_equal(tag->name, "resources"))
            continue;
        if (!resources_check(template, tag->attributes, error))
            return tag_blame(tag, error);
        json_object_set(template, "resources", tag->attributes);
    }
    return true;
}

json_t *template_read(const char *xml, GError **error)
{
    /* Parameters come first, since the others name them. */
    static const struct element parts[] = {
        {"parameter", "parameters", read_parameter, .unique = true},
        {"licence", "licences", read_licence},
        {"input", "inputs", read_file},
        {"output", "outputs", read_file},
        {"env", "env", read_variable},
        {"step", "steps", read_step},
        {"site", "site_commands", read_site, .unique = true},
        {NULL}};
    owned(tag) top = markup_read(xml, error);

    if (!top)
        return NULL;
    g_autofree char *title = tag_prose(top, "title"), *help = tag_prose(top, "help");
    g_autoptr(json_t) template =
        json_pack("{s:s, s:s, s:s?, s:s?}", "name", tag_attribute(top, "name"), "version",
                  tag_attribute(top, "version"), "title", title, "help", help);

    if (application_check_name(tag_attribute(top, "name"), error) &&
        application_check_version(tag_attribute(top, "version"), error) &&
        read_children(template, top, parts, template, error) &&
        read_resources(template, top, error) &&
        (json_array_size(json_object_get(template, "steps")) > 0 ||
         fail(error, ERR_INVALID_INPUT, _("an application needs at least one <step>"))))
        return g_steal_pointer(&template);
    tag_blame(top, error);
    return NULL;
}
