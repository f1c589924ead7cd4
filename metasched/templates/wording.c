/* Checking placeholders, and putting parameters' values in their place. */
#include "metasched/templates/wording.h"

#include "common/placeholder.h"
#include "common/text.h"
#include "metasched/templates/parameter.h"

static const char *const job_placeholders[] = {JOB_PLACEHOLDERS, NULL};

/* Of a path: ${input}, ${input.stem} and so on. */
enum part { PART_WHOLE, PART_STEM, PART_NAME, PART_FOLDER };
static const char *const part_names[] = {"", ".stem", ".name", ".folder", NULL};

struct survey {
    const json_t *template;
    enum wording_use use;
    const json_t *repeated; /* the parameter in the text that repeats; or NULL */
};

static const json_t *parameter_of(const json_t *template, const char *placeholder)
{
    g_autofree char *name = g_strndup(placeholder, strcspn(placeholder, "."));

    return parameter_find(template, name);
}

static int part_of(const char *placeholder)
{
    return enum_from_name(part_names, placeholder + strcspn(placeholder, "."));
}

static bool check_use(const json_t *parameter, enum wording_use use, GError **error)
{
    const char *name = json_get_text(parameter, "name");
    const enum parameter_type type = parameter_type(parameter);

    if (use == USE_CODE && (type == PARAMETER_TEXT || parameter_is_path(parameter))) {
        error_set(error, ERR_INVALID_INPUT, _("a shell would run the parameter \"%s\" as code"),
                  name);
        error_hint(error, _("Write \"$1\" there, and add two <arg>: a name for $0, and ${%s}."),
                   name);
        return false;
    }
    if (use == USE_PROGRAM && type != PARAMETER_CHOICE && type != PARAMETER_FILE)
        return fail(error, ERR_INVALID_INPUT, _("only a choice or a file can name a program"));
    if (use == USE_PROGRAM && !json_get_bool(parameter, "required") &&
        !json_object_get(parameter, "default"))
        return fail(error, ERR_INVALID_INPUT, _("\"%s\" names a program, so it needs a value"),
                    name);
    return use != USE_AMOUNT || type == PARAMETER_INTEGER || type == PARAMETER_CHOICE ||
           fail(error, ERR_INVALID_INPUT, _("only an integer or a choice can be an amount"));
}

static bool check_placeholder(const char *name, G_GNUC_UNUSED GString *out, void *context,
                              GError **error)
{
    struct survey *survey = context;
    const json_t *parameter = parameter_of(survey->template, name);

    if (g_strv_contains(job_placeholders, name))
        return survey->use == USE_ARGUMENT || survey->use == USE_CODE ||
               survey->use == USE_VARIABLE ||
               (survey->use == USE_PATH && g_str_equal(name, PLACEHOLDER_INDEX)) ||
               fail(error, ERR_INVALID_INPUT, _("${%s} is not known early enough for this"), name);
    if (!parameter || part_of(name) < 0 ||
        (part_of(name) != PART_WHOLE && !parameter_is_path(parameter))) {
        error_set(error, ERR_INVALID_INPUT, _("there is no placeholder ${%.100s}"), name);
        error_hint(error, _("Name a parameter, or write $$ for a dollar sign. A file or folder "
                            "also has .stem, .name and .folder."));
        return false;
    }
    if (!json_get_bool(parameter, "repeat"))
        return check_use(parameter, survey->use, error);
    if (survey->use != USE_ARGUMENT || (survey->repeated && survey->repeated != parameter))
        return fail(error, ERR_INVALID_INPUT,
                    _("${%s} repeats, so it needs an <arg> in which nothing else does"), name);
    survey->repeated = parameter;
    return true;
}

bool wording_check(const json_t *template, const char *text, enum wording_use use, GError **error)
{
    struct survey survey = {template, use};
    g_autofree char *checked =
        placeholders_resolve(text ? text : "", check_placeholder, &survey, error);

    return checked != NULL;
}

static bool holds(const struct wording *wording, const char *condition)
{
    const char *equals = strchr(condition, '=');
    g_autofree char *name = g_strndup(condition, strcspn(condition, "="));
    const char *value = json_get_text(wording->values, name);

    if (equals)
        return g_strcmp0(value, equals + 1) == 0;
    if (parameter_type(parameter_find(wording->template, name)) == PARAMETER_FLAG)
        return g_strcmp0(value, "true") == 0;
    return json_object_get(wording->values, name) != NULL;
}

bool wording_applies(const struct wording *wording, const json_t *element)
{
    const char *wanted = json_get_text(element, "if"), *unwanted = json_get_text(element, "unless");

    return (!wanted || holds(wording, wanted)) && (!unwanted || !holds(wording, unwanted));
}

struct pass {
    const struct wording *wording;
    enum wording_use use;
    size_t round;  /* which value of a parameter that repeats */
    size_t rounds; /* how many it has; 0 if some parameter has none */
};

static char *cut(const char *value, enum part part)
{
    const char *slash = strrchr(value, '/'), *base = slash ? slash + 1 : value;
    const char *dot = strrchr(base, '.');

    switch (part) {
    case PART_STEM:
        return dot && dot != base ? g_strndup(value, (gsize)(dot - value)) : g_strdup(value);
    case PART_NAME:
        return g_strdup(base);
    case PART_FOLDER:
        return g_path_get_dirname(value);
    default:
        return g_strdup(value);
    }
}

/* For a value with which an argument or a program's name begins. */
static bool guard_start(const struct pass *pass, const json_t *parameter, const char *value,
                        GString *out, GError **error)
{
    if (parameter_is_path(parameter) &&
        (pass->use == USE_PROGRAM || (g_ascii_ispunct(*value) && *value != '.')))
        g_string_append(out, "./");
    if (parameter_type(parameter) != PARAMETER_TEXT || *value != '-' ||
        json_get_bool(parameter, "allow_options"))
        return true;
    return fail(error, ERR_INVALID_INPUT,
                _("parameter \"%s\": \"%.100s\" begins with a dash, and would be taken for an "
                  "option"),
                json_get_text(parameter, "name"), value);
}

static bool put_value(const char *name, GString *out, void *context, GError **error)
{
    struct pass *pass = context;

    if (g_strv_contains(job_placeholders, name)) {
        g_string_append_printf(out, "${%s}", name);
        return true;
    }
    const json_t *parameter = parameter_of(pass->wording->template, name);
    const json_t *given = json_object_get(pass->wording->values, json_get_text(parameter, "name"));

    if (!given)
        pass->rounds = 0;
    if (pass->rounds == 0)
        return true;
    if (json_is_array(given)) {
        pass->rounds = json_array_size(given);
        given = json_array_get(given, pass->round);
    }
    g_autofree char *value = cut(json_string_value(given), part_of(name));

    if (out->len == 0 && (pass->use == USE_ARGUMENT || pass->use == USE_PROGRAM) &&
        !guard_start(pass, parameter, value, out, error))
        return false;
    value_append(out, value, pass->wording->is_array, pass->use == USE_GLOB ? "*?[\\" : "");
    return true;
}

bool wording_expand(const struct wording *wording, const char *text, enum wording_use use,
                    json_t *texts, GError **error)
{
    for (struct pass pass = {wording, use, 0, 1}; text && pass.round < pass.rounds; pass.round++) {
        g_autofree char *expanded = placeholders_resolve(text, put_value, &pass, error);

        if (!expanded)
            return false;
        if (pass.rounds == 0)
            break;
        g_autofree char *path =
            use == USE_PATH || use == USE_GLOB ? path_tidy(expanded, error) : g_strdup(expanded);

        if (!path)
            return false;
        json_array_append_new(texts, json_string(path));
    }
    return true;
}

bool wording_expand_one(const struct wording *wording, const char *text, enum wording_use use,
                        char **result, GError **error)
{
    g_autoptr(json_t) texts = json_array();
    const bool expanded = wording_expand(wording, text, use, texts, error);

    *result = g_strdup(json_string_value(json_array_get(texts, 0)));
    return expanded;
}
