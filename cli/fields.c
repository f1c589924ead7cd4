/* From values as people write them to the API's. Their ranges are for the centre to check. */
#include "cli/fields.h"

#include "common/json.h"
#include "common/text.h"
#include "common/units.h"

enum { FILE_MAX_BYTES = 64 * 1024 };

struct given {
    GStrv words; /* every repeat */
    gboolean flag;
};

bool fields_means_none(const char *word)
{
    return !*word || g_ascii_strcasecmp(word, "none") == 0;
}

static json_t *read_name(const char *word, GError **error)
{
    if (fields_means_none(word))
        return json_string("");
    return text_check_name(word, error) ? json_string(word) : NULL;
}

static json_t *read_names(char **words, GError **error)
{
    g_autofree char *list = g_strjoinv(",", words);
    g_auto(GStrv) names = g_strsplit(fields_means_none(list) ? "" : list, ",", -1);

    for (char **name = names; *name; name++) {
        if (!text_check_name(g_strstrip(*name), error))
            return NULL;
    }
    return json_from_strings(names);
}

/* An empty file is more likely a failed export than a wish to unset the field. */
static json_t *read_file(const char *path, GError **error)
{
    if (fields_means_none(path))
        return json_string("");
    g_autoptr(GString) text = text_read_file(path, FILE_MAX_BYTES, error);

    if (!text)
        return NULL;
    if (!g_utf8_validate_len(text->str, text->len, NULL))
        error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not a text file"), path);
    else if (!*g_strstrip(text->str))
        error_set(error, ERR_INVALID_INPUT, _("\"%s\" is empty"), path);
    else
        return json_string(text->str);
    return NULL;
}

static json_t *read_texts(char **words)
{
    g_autofree char *list = g_strjoinv(",", words);
    g_auto(GStrv) texts = g_strsplit(list, ",", -1);

    for (char **text = texts; *text; text++)
        g_strstrip(*text);
    return json_from_strings(texts);
}

/* To the centre 0 means "no limit", which is the opposite of what someone who types it wants. */
static json_t *read_limit(enum field_kind kind, const char *word, GError **error)
{
    int64_t amount;

    if (fields_means_none(word))
        return json_integer(0);
    if (kind == FIELD_DURATION ? !parse_duration(word, &amount, error)
        : kind == FIELD_SIZE   ? !parse_size(word, &amount, error)
                               : !parse_integer(word, 0, INT_MAX, &amount, error))
        return NULL;
    if (amount > 0)
        return json_integer(amount);
    error_set(error, ERR_INVALID_INPUT, _("must be above zero"));
    error_hint(error, _("To unset it, write none."));
    return NULL;
}

static json_t *read_value(enum field_kind kind, char **words, GError **error)
{
    const char *last = words ? words[g_strv_length(words) - 1] : "";
    int64_t number;

    switch (kind) {
    case FIELD_TEXT:
        if (g_utf8_validate(last, -1, NULL))
            return json_string(last);
        error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not UTF-8"), last);
        return NULL;
    case FIELD_TEXTS:
        return read_texts(words);
    case FIELD_AMOUNT:
        return json_from_text(fields_means_none(last) ? "" : last);
    case FIELD_FILE:
        return read_file(last, error);
    case FIELD_NAME:
        return read_name(last, error);
    case FIELD_NAMES:
        return read_names(words, error);
    case FIELD_NUMBER:
        return parse_integer(last, INT_MIN, INT_MAX, &number, error) ? json_integer(number) : NULL;
    case FIELD_TRUE:
    case FIELD_FALSE:
        return json_boolean(kind == FIELD_TRUE);
    default:
        return read_limit(kind, last, error);
    }
}

static bool read_fields(const struct field *fields, const struct given *given, json_t *object,
                        GError **error)
{
    for (const struct field *field = fields; field->option; field++, given++) {
        if (!given->words && !given->flag)
            continue;
        /* Options that share a key stand next to each other. */
        if (json_object_get(object, field->key))
            return fail(error, ERR_USAGE, _("--%s and --%s exclude each other"), field[-1].option,
                        field->option);

        json_t *value = read_value(field->kind, given->words, error);
        if (!value) {
            g_prefix_error(error, "--%s: ", field->option);
            return false;
        }
        json_object_set_new(object, field->key, value);
    }
    return true;
}

GStrv fields_parse(const struct field *fields, const struct command *command, int argc, char **argv,
                   struct command_syntax syntax, json_t *object, GError **error)
{
    size_t count = 0;

    while (fields[count].option)
        count++;

    g_autofree struct given *given = g_new0(struct given, count + 1);
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, count + 1);
    for (size_t i = 0; i < count; i++) {
        bool is_flag = fields[i].kind == FIELD_TRUE || fields[i].kind == FIELD_FALSE;

        entries[i] = (GOptionEntry){
            .long_name = fields[i].option,
            .arg = is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
            .arg_data = is_flag ? (void *)&given[i].flag : (void *)&given[i].words,
            .description = fields[i].help,
            .arg_description = fields[i].placeholder,
        };
    }
    syntax.options = entries;

    GStrv arguments = command_parse(command, argc, argv, &syntax, error);
    if (arguments && !read_fields(fields, given, object, error))
        g_clear_pointer(&arguments, g_strfreev);
    for (size_t i = 0; i < count; i++)
        g_strfreev(given[i].words);
    return arguments;
}
