/* Reading parameters' definitions, and holding values to them. A value stays the text that was
 * given, so that 1e-6 reaches the solver as it was typed. */
#include "metasched/templates/parameter.h"

#include "common/manifest.h"
#include "common/placeholder.h"
#include "common/text.h"

#include <math.h>
#include <regex.h>

enum { MAX_REPEATS = 1000, MAX_VALUE_BYTES = 4000, MAX_PATTERN_BYTES = 1000 };
#define EXACT_INTEGER_MAX (INT64_C(1) << 53) /* in a browser too */

static const char *const type_names[] = {"integer", "number", "text",   "choice",
                                         "flag",    "file",   "folder", NULL};

enum parameter_type parameter_type(const json_t *parameter)
{
    return enum_from_name(type_names, json_get_text(parameter, "type"));
}

bool parameter_is_path(const json_t *parameter)
{
    return parameter_type(parameter) == PARAMETER_FILE ||
           parameter_type(parameter) == PARAMETER_FOLDER;
}

const json_t *parameter_find(const json_t *template, const char *name)
{
    const json_t *parameter;
    size_t index;

    json_array_foreach (json_object_get(template, "parameters"), index, parameter)
        if (g_str_equal(json_get_text(parameter, "name"), name))
            return parameter;
    return NULL;
}

bool parameter_has_choice(const json_t *parameter, const char *value)
{
    const json_t *choice;
    size_t index;

    json_array_foreach (json_object_get(parameter, "choices"), index, choice)
        if (g_str_equal(json_string_value(choice), value))
            return true;
    return false;
}

char *path_tidy(const char *path, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    g_autoptr(GString) tidy = g_string_new(NULL);

    if (!*path || *path == '/' || names_have(parts, "..")) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.200s\" is not a path within the job's folder"),
                  path);
        return NULL;
    }
    for (char **part = parts; *part; part++)
        if (**part && !g_str_equal(*part, "."))
            g_string_append_printf(tidy, "%s%s", tidy->len ? "/" : "", *part);
    if (tidy->len == 0)
        return g_strdup(".");
    return manifest_check_path(tidy->str, error) ? g_strdup(tidy->str) : NULL;
}

static bool compile(regex_t *regex, const char *pattern, GError **error)
{
    char cause[100];

    if (strlen(pattern) > MAX_PATTERN_BYTES)
        return fail(error, ERR_TOO_LARGE, _("a pattern can have at most %d bytes"),
                    MAX_PATTERN_BYTES);
    const int fault = regcomp(regex, pattern, REG_EXTENDED);

    if (fault)
        regerror(fault, regex, cause, sizeof cause);
    return !fault || fail(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a regular expression: %s"),
                          pattern, cause);
}

bool pattern_check(const char *pattern, GError **error)
{
    regex_t regex;

    if (!compile(&regex, pattern, error))
        return false;
    regfree(&regex);
    return true;
}

static bool check_match(const char *pattern, const char *text, GError **error)
{
    regex_t regex;
    regmatch_t match;

    if (!compile(&regex, pattern, error))
        return false;
    const bool whole =
        regexec(&regex, text, 1, &match, 0) == 0 && match.rm_so == 0 && !text[match.rm_eo];

    regfree(&regex);
    return whole || fail(error, ERR_INVALID_INPUT, _("\"%.100s\" does not match the pattern %s"),
                         text, pattern);
}

/* NULL for what is not a string, a number or a boolean. */
static char *text_of(const json_t *value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "true" : "false");
    if (!json_is_real(value))
        return g_strdup(json_string_value(value));
    g_ascii_formatd(digits, sizeof digits, "%.15g", json_real_value(value));
    if (g_ascii_strtod(digits, NULL) != json_real_value(value))
        g_ascii_dtostr(digits, sizeof digits, json_real_value(value));
    return g_strdup(digits);
}

static json_t *parse_amount(enum parameter_type type, const char *text, GError **error)
{
    const bool whole = type == PARAMETER_INTEGER;
    const char *form =
        whole ? "^[-+]?[0-9]+\\z" : "^[-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?\\z";
    const double real = g_ascii_strtod(text, NULL);

    if (!g_regex_match_simple(form, text, G_REGEX_RAW, 0))
        error_set(error, ERR_INVALID_INPUT,
                  whole ? _("\"%.100s\" is not a whole number")
                        : _("\"%.100s\" is not a number, such as 0.5 or 1e-6"),
                  text);
    else if (whole ? fabs(real) >= (double)EXACT_INTEGER_MAX : !isfinite(real))
        error_set(error, ERR_INVALID_INPUT, _("%.100s is too large"), text);
    else
        return whole ? json_integer((json_int_t)real) : json_real(real);
    return NULL;
}

static char *settle_amount(const json_t *parameter, const char *text, GError **error)
{
    g_autoptr(json_t) amount = parse_amount(parameter_type(parameter), text, error);
    const json_t *min = json_object_get(parameter, "min"), *max = json_object_get(parameter, "max");

    if (!amount)
        return NULL;
    const bool low = min && json_number_value(amount) < json_number_value(min);
    const bool high = max && json_number_value(amount) > json_number_value(max);
    g_autofree char *bound = text_of(low ? min : max);

    if (!low && !high) /* To many programs 010 would be eight. */
        return json_is_integer(amount) ? text_of(amount) : g_strdup(text + (*text == '+'));
    error_set(error, ERR_INVALID_INPUT,
              low ? _("%.100s is below the minimum of %s") : _("%.100s is above the maximum of %s"),
              text, bound);
    return NULL;
}

static char *settle_choice(const json_t *parameter, const char *text, GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);
    const json_t *choice;
    size_t index;

    if (parameter_has_choice(parameter, text))
        return g_strdup(text);
    json_array_foreach (json_object_get(parameter, "choices"), index, choice) {
        g_string_append_printf(all, "%s%s", index ? ", " : "", json_string_value(choice));
    }
    error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not one of: %s"), text, all->str);
    return NULL;
}

static char *settle_path(const json_t *parameter, const char *text, GError **error)
{
    const char *extension = json_get_text(parameter, "extension");
    g_autofree char *path = path_tidy(text, error);

    if (path && extension && !g_str_has_suffix(path, extension)) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.200s\" does not end in %s"), text, extension);
        return NULL;
    }
    return g_steal_pointer(&path);
}

static char *settle_text(const json_t *parameter, const char *text, GError **error)
{
    const char *pattern = json_get_text(parameter, "pattern");
    bool flag;

    if (strlen(text) > MAX_VALUE_BYTES) {
        error_set(error, ERR_TOO_LARGE, _("the value is longer than %d bytes"), MAX_VALUE_BYTES);
        return NULL;
    }
    switch (parameter_type(parameter)) {
    case PARAMETER_INTEGER:
    case PARAMETER_NUMBER:
        return settle_amount(parameter, text, error);
    case PARAMETER_CHOICE:
        return settle_choice(parameter, text, error);
    case PARAMETER_FLAG:
        return parse_flag(text, &flag, error) ? g_strdup(flag ? "true" : "false") : NULL;
    case PARAMETER_TEXT:
        return !pattern || check_match(pattern, text, error) ? g_strdup(text) : NULL;
    default:
        return settle_path(parameter, text, error);
    }
}

void value_append(GString *out, const char *value, bool of_array, const char *escaped)
{
    static const char mark[] = "{index";

    for (const char *at = value; *at; at++) {
        if (of_array && g_str_has_prefix(at, mark) &&
            g_regex_match_simple("^(:[0-9]{1,2})?\\}", at + strlen(mark), G_REGEX_RAW, 0)) {
            g_string_append(out, "${" PLACEHOLDER_INDEX);
            at += strlen(mark);
        } else if (*at == '$') {
            g_string_append_c(out, '$');
        } else if (strchr(escaped, *at)) {
            g_string_append_c(out, '\\');
        }
        g_string_append_c(out, *at);
    }
}

char *value_at_index(const char *text, int32_t index)
{
    g_autoptr(json_t) values = json_pack("{s:o}", PLACEHOLDER_INDEX, json_sprintf("%d", index));

    return placeholders_fill(text, values);
}

static bool holds_for_index(const json_t *parameter, const char *text, int32_t index,
                            GError **error)
{
    g_autoptr(GString) marked = g_string_new(NULL);

    value_append(marked, text, true, "");
    g_autofree char *value = value_at_index(marked->str, index);
    g_autofree char *settled = settle_text(parameter, value, error);

    return settled != NULL;
}

static json_t *settle_one(const json_t *parameter, const json_t *value, const struct indices *array,
                          GError **error)
{
    g_autofree char *text = text_of(value);
    const enum parameter_type type = parameter_type(parameter);

    if (!text) {
        error_set(error, ERR_INVALID_INPUT, _("it takes a single value"));
        return NULL;
    }
    if (array && strstr(text, "{index") && type <= PARAMETER_TEXT)
        return holds_for_index(parameter, text, indices_at(array, 0), error) &&
                       holds_for_index(parameter, text, indices_at(array, indices_count(array) - 1),
                                       error)
                   ? json_string(text)
                   : NULL;
    g_autofree char *settled = settle_text(parameter, text, error);

    return json_string(settled);
}

static json_t *settle(const json_t *parameter, const json_t *value, const struct indices *array,
                      GError **error)
{
    g_autoptr(json_t) list = json_array();
    const size_t count = json_is_array(value) ? json_array_size(value) : 1;

    if (!json_get_bool(parameter, "repeat"))
        return settle_one(parameter, value, array, error);
    if (count > MAX_REPEATS) {
        error_set(error, ERR_TOO_LARGE, _("it takes at most %d values"), MAX_REPEATS);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;

        if (json_array_append_new(list, settle_one(parameter, item, array, error)) != 0)
            return NULL;
    }
    return g_steal_pointer(&list);
}

static bool check_known(const json_t *template, const char *name, GError **error)
{
    const json_t *parameters = json_object_get(template, "parameters");

    if (parameter_find(template, name))
        return true;
    g_autofree const char **names = g_new0(const char *, json_array_size(parameters) + 1);

    for (size_t i = 0; i < json_array_size(parameters); i++)
        names[i] = json_get_text(json_array_get(parameters, i), "name");
    error_set(error, ERR_INVALID_INPUT, _("%s has no parameter \"%.100s\""),
              json_get_text(template, "name"), name);
    if (text_nearest(name, names))
        error_hint(error, _("Did you mean \"%s\"?"), text_nearest(name, names));
    return false;
}

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0);
}

json_t *parameters_settle(const json_t *template, const json_t *given, const struct indices *array,
                          GError **error)
{
    g_autoptr(json_t) values = json_object();
    const json_t *parameter, *value;
    const char *name;
    size_t index;

    json_object_foreach ((json_t *)given, name, value)
        if (!check_known(template, name, error))
            return NULL;
    json_array_foreach (json_object_get(template, "parameters"), index, parameter) {
        name = json_get_text(parameter, "name");
        value = json_object_get(given, name);
        if (is_absent(value))
            value = json_object_get(parameter, "default");
        if (!value && json_get_bool(parameter, "required")) {
            error_set(error, ERR_INVALID_INPUT, _("%s needs the parameter \"%s\""),
                      json_get_text(template, "name"), name);
            return NULL;
        }
        if (value && json_object_set_new(values, name, settle(parameter, value, array, error))) {
            g_prefix_error(error, _("parameter \"%s\": "), name);
            return NULL;
        }
    }
    return g_steal_pointer(&values);
}

static bool check_fitting(const struct tag *tag, enum parameter_type type, GError **error)
{
    static const struct {
        const char *attribute;
        unsigned types;
    } fitting[] = {
        {"min", 1 << PARAMETER_INTEGER | 1 << PARAMETER_NUMBER},
        {"max", 1 << PARAMETER_INTEGER | 1 << PARAMETER_NUMBER},
        {"unit", 1 << PARAMETER_INTEGER | 1 << PARAMETER_NUMBER},
        {"pattern", 1 << PARAMETER_TEXT},
        {"allow-options", 1 << PARAMETER_TEXT},
        {"extension", 1 << PARAMETER_FILE},
        {"repeat", ~(1U << PARAMETER_FLAG)},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(fitting); i++)
        if (tag_attribute(tag, fitting[i].attribute) && !(fitting[i].types & 1U << type))
            return fail(error, ERR_INVALID_INPUT, _("\"%s\" does not apply to the type %s"),
                        fitting[i].attribute, type_names[type]);
    return true;
}

static bool read_range(const struct tag *tag, json_t *parameter, GError **error)
{
    for (const char *const *end = (const char *const[]){"min", "max", NULL}; *end; end++) {
        const char *text = tag_attribute(tag, *end);

        if (text && json_object_set_new(parameter, *end,
                                        parse_amount(parameter_type(parameter), text, error)))
            return false;
    }
    const json_t *min = json_object_get(parameter, "min"), *max = json_object_get(parameter, "max");

    return !min || !max || json_number_value(min) <= json_number_value(max) ||
           fail(error, ERR_INVALID_INPUT, _("the minimum is above the maximum"));
}

static bool read_choices(const struct tag *tag, json_t *parameter, GError **error)
{
    g_autoptr(json_t) choices = json_array();

    for (unsigned i = 0; i < tag->children->len; i++) {
        const struct tag *child = tag->children->pdata[i];

        if (g_str_equal(child->name, "choice"))
            json_array_append_new(choices, json_string(child->text));
    }
    if (parameter_type(parameter) != PARAMETER_CHOICE)
        return json_array_size(choices) == 0 ||
               fail(error, ERR_INVALID_INPUT, _("only the type choice has <choice>"));
    json_object_set(parameter, "choices", choices);
    return json_array_size(choices) > 0 ||
           fail(error, ERR_INVALID_INPUT, _("a choice needs at least one <choice>"));
}

/* It is held to the definition, and has the parameter's own type in JSON. */
static bool read_default(const struct tag *tag, json_t *parameter, GError **error)
{
    const enum parameter_type type = parameter_type(parameter);
    const char *given = tag_attribute(tag, "default");

    if (!given && type != PARAMETER_FLAG)
        return true;
    g_autofree char *text = settle_text(parameter, given ? given : "false", error);

    if (!text) {
        g_prefix_error(error, _("the default: "));
        return false;
    }
    json_object_set_new(parameter, "default",
                        type == PARAMETER_FLAG     ? json_boolean(g_str_equal(text, "true"))
                        : type <= PARAMETER_NUMBER ? parse_amount(type, text, NULL)
                                                   : json_string(text));
    json_object_set_new(parameter, "required", json_false());
    return true;
}

json_t *parameter_read(const struct tag *tag, GError **error)
{
    const char *name = tag_attribute(tag, "name"), *pattern = tag_attribute(tag, "pattern");
    const int type = enum_from_name(type_names, tag_attribute(tag, "type"));
    g_autofree char *help = tag_prose(tag, "help");
    bool optional, repeat, allow_options;

    if (!g_regex_match_simple("^[A-Za-z][-\\w]{0,62}\\z", name, G_REGEX_RAW, 0)) {
        error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a parameter's name"), name);
        error_hint(error, _("Begin with a letter, and use letters, digits, - and _."));
        return NULL;
    }
    if (type < 0) {
        error_set(error, ERR_INVALID_INPUT, _("there is no type \"%.100s\""),
                  tag_attribute(tag, "type"));
        error_hint(error, _("The types are integer, number, text, choice, flag, file and folder."));
        return NULL;
    }
    if (!check_fitting(tag, type, error) || !tag_flag(tag, "optional", &optional, error) ||
        !tag_flag(tag, "repeat", &repeat, error) ||
        !tag_flag(tag, "allow-options", &allow_options, error) ||
        (pattern && !pattern_check(pattern, error)))
        return NULL;
    g_autoptr(json_t) parameter = json_pack(
        "{s:s, s:s, s:s*, s:s*, s:s*, s:b, s:b, s:b, s:s*, s:s*}", "name", name, "type",
        type_names[type], "label", tag_attribute(tag, "label"), "help", help, "unit",
        tag_attribute(tag, "unit"), "required", !optional, "repeat", repeat, "allow_options",
        allow_options, "pattern", pattern, "extension", tag_attribute(tag, "extension"));

    return read_range(tag, parameter, error) && read_choices(tag, parameter, error) &&
                   read_default(tag, parameter, error)
               ? g_steal_pointer(&parameter)
               : NULL;
}
