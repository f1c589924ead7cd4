/* The reader, and conversions between JSON and the program's own types. */
#include "common/json.h"

#include "common/text.h"
#include "common/units.h"

struct reader reader_begin(const json_t *object, GError **error)
{
    struct reader reader = {.object = object, .error = error};

    if (!json_is_object(object)) {
        error_set(error, ERR_INVALID_INPUT, _("a JSON object is expected"));
        reader.failed = true;
    }
    return reader;
}

bool reader_end(struct reader *reader, enum unknown_fields unknown)
{
    const char *field;
    json_t *value;

    if (reader->failed || unknown == UNKNOWN_IGNORED)
        return !reader->failed;
    json_object_foreach ((json_t *)reader->object, field, value) {
        if (g_strv_contains(reader->fields, field))
            continue;
        const char *nearest = text_nearest(field, reader->fields);

        error_set(reader->error, ERR_INVALID_INPUT, _("unknown field \"%.100s\""), field);
        if (nearest)
            error_hint(reader->error, _("Did you mean \"%s\"?"), nearest);
        return false;
    }
    return true;
}

void reader_reject(struct reader *reader, const char *field, const char *format, ...)
{
    va_list arguments;

    if (reader->failed)
        return;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(reader->error, ERR_INVALID_INPUT, "\"%s\" %s", field, cause);
    reader->failed = true;
}

static void reject_size(struct reader *reader, const char *field, const char *format, size_t limit)
{
    error_set(reader->error, ERR_TOO_LARGE, format, field, limit);
    reader->failed = true;
}

json_t *reader_any(struct reader *reader, const char *field)
{
    json_t *value = json_object_get(reader->object, field);

    if (!g_strv_contains(reader->fields, field)) {
        g_assert(reader->count < READER_MAX_FIELDS);
        reader->fields[reader->count++] = field;
    }
    return reader->failed || json_is_null(value) ? NULL : value;
}

void reader_require(struct reader *reader, const char *field)
{
    if (!reader_any(reader, field))
        reader_reject(reader, field, _("is missing"));
}

static json_t *read_typed(struct reader *reader, const char *field, json_type type,
                          const char *complaint)
{
    json_t *value = reader_any(reader, field);

    if (!value || json_typeof(value) == type)
        return value;
    reader_reject(reader, field, "%s", complaint);
    return NULL;
}

json_t *reader_object(struct reader *reader, const char *field)
{
    return read_typed(reader, field, JSON_OBJECT, _("must be an object"));
}

json_t *reader_array(struct reader *reader, const char *field, size_t max_items)
{
    json_t *array = read_typed(reader, field, JSON_ARRAY, _("must be a list"));

    if (json_array_size(array) <= max_items)
        return array;
    reject_size(reader, field, _("\"%s\" has more than %zu items"), max_items);
    return NULL;
}

const char *reader_text(struct reader *reader, const char *field, size_t max_bytes)
{
    const json_t *text = read_typed(reader, field, JSON_STRING, _("must be a string"));

    if (json_string_length(text) <= max_bytes)
        return json_string_value(text);
    reject_size(reader, field, _("\"%s\" is longer than %zu bytes"), max_bytes);
    return NULL;
}

int64_t reader_int(struct reader *reader, const char *field, int64_t min, int64_t max,
                   int64_t fallback)
{
    const json_t *value = reader_any(reader, field);
    const int64_t number = json_integer_value(value);

    if (json_is_integer(value) && number >= min && number <= max)
        return number;
    if (value)
        reader_reject(reader, field, _("must be a whole number from %ld to %ld"), (long)min,
                      (long)max);
    return fallback;
}

bool reader_bool(struct reader *reader, const char *field, bool fallback)
{
    const json_t *value = reader_any(reader, field);

    if (json_is_boolean(value))
        return json_is_true(value);
    if (value)
        reader_reject(reader, field, _("must be true or false"));
    return fallback;
}

int reader_enum(struct reader *reader, const char *field, const char *const *names, int fallback)
{
    const char *name = reader_text(reader, field, SIZE_MAX);
    const int index = enum_from_name(names, name);

    if (name && index < 0) {
        g_autofree char *choices = g_strjoinv(", ", (char **)names);

        reader_reject(reader, field, _("must be one of: %s"), choices);
    }
    return index < 0 ? fallback : index;
}

int64_t reader_time(struct reader *reader, const char *field)
{
    const char *text = reader_text(reader, field, SIZE_MAX);
    int64_t time = 0;

    if (!text || parse_time(text, &time, NULL))
        return time;
    reader_reject(reader, field, _("must be a time in RFC 3339, from 1970 on"));
    return 0;
}

int reader_signal(struct reader *reader, const char *field)
{
    const char *text = reader_text(reader, field, SIZE_MAX);
    int signal = 0;

    if (text && !parse_signal(text, &signal, NULL))
        reader_reject(reader, field, _("must name a signal, such as TERM or USR1"));
    return signal;
}

GStrv reader_strings(struct reader *reader, const char *field, size_t max_items, size_t max_bytes)
{
    const json_t *array = reader_array(reader, field, max_items);
    GStrv strings = g_new0(char *, json_array_size(array) + 1);

    for (size_t i = 0; i < json_array_size(array) && !reader->failed; i++) {
        const json_t *item = json_array_get(array, i);

        if (!json_is_string(item))
            reader_reject(reader, field, _("must be a list of strings"));
        else if (json_string_length(item) > max_bytes)
            reject_size(reader, field, _("\"%s\" has an item longer than %zu bytes"), max_bytes);
        else
            strings[i] = g_strdup(json_string_value(item));
    }
    return strings;
}

GBytes *json_get_bytes(const json_t *base64)
{
    const char *text = json_string_value(base64);
    gsize size;

    /* GLib skips what is not base64, which would lose data in silence. */
    if (!text || json_string_length(base64) % 4 != 0 ||
        text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+/=")] != '\0')
        return NULL;
    guchar *data = g_base64_decode(text, &size);

    return g_bytes_new_take(data, size);
}

GBytes *reader_bytes(struct reader *reader, const char *field, size_t max_bytes)
{
    const json_t *value = reader_any(reader, field);
    g_autoptr(GBytes) bytes = json_get_bytes(value);

    if (value && !bytes)
        reader_reject(reader, field, _("must be base64"));
    else if (bytes && g_bytes_get_size(bytes) > max_bytes)
        reject_size(reader, field, _("\"%s\" is longer than %zu bytes"), max_bytes);
    return reader->failed ? NULL : g_steal_pointer(&bytes);
}

/* On the text, so that nothing is built for a document that is refused. */
static bool check_extent(const char *text, size_t length, GError **error)
{
    bool quoted = false;
    long depth = 0, values = 1, containers = 0;
    long commas[JSON_MAX_DEPTH + 1] = {0}; /* of each container that is open */

    for (size_t i = 0; i < length; i++) {
        const bool opens = text[i] == '[' || text[i] == '{';

        if (text[i] == '"')
            quoted = !quoted;
        else if (quoted)
            i += text[i] == '\\';
        else if (text[i] == ']' || text[i] == '}')
            depth -= depth > 0;
        else if (opens && ++depth > JSON_MAX_DEPTH)
            return fail(error, ERR_TOO_LARGE, _("the JSON is nested more than %d deep"),
                        JSON_MAX_DEPTH);
        else if (opens && ++containers > JSON_MAX_CONTAINERS)
            return fail(error, ERR_TOO_LARGE, _("the JSON has more than %d objects and lists"),
                        JSON_MAX_CONTAINERS);
        else if (text[i] == ',' && ++commas[depth] >= JSON_MAX_ITEMS)
            return fail(error, ERR_TOO_LARGE,
                        _("the JSON has a list or object of more than %d items"), JSON_MAX_ITEMS);
        else if ((opens || text[i] == ',') && ++values > JSON_MAX_VALUES)
            return fail(error, ERR_TOO_LARGE, _("the JSON has more than %d values"),
                        JSON_MAX_VALUES);
        else if (opens)
            commas[depth] = 0;
    }
    return true;
}

json_t *json_parse(const char *text, size_t length, GError **error)
{
    json_error_t cause;

    if (!check_extent(text, length, error))
        return NULL;
    json_t *value = json_loadb(text ? text : "", length, JSON_REJECT_DUPLICATES, &cause);

    if (!value)
        error_set(error, ERR_INVALID_JSON, _("broken JSON at byte %d: %s"), cause.position,
                  json_error_code(&cause) == json_error_null_character
                      ? _("text cannot hold \\u0000")
                      : cause.text);
    return value;
}

GBytes *json_to_bytes(const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

    g_assert(text);
    return g_bytes_new_with_free_func(text, strlen(text), free, text);
}

json_t *json_from_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    return json_string_nocheck(valid);
}

json_t *json_from_strings(char *const *strings)
{
    json_t *array = json_array();

    for (; strings && *strings; strings++)
        json_array_append_new(array, json_from_text(*strings));
    return array;
}

json_t *json_from_time(int64_t time)
{
    g_autofree char *text = time ? format_time(time) : NULL;

    return json_from_text(text);
}

json_t *json_from_data(const void *data, size_t size)
{
    g_autofree char *text = g_base64_encode(data, size);

    return json_string_nocheck(text);
}

json_t *json_from_count(int64_t count)
{
    return count > 0 ? json_integer(count) : json_null();
}

const char *json_get_text(const json_t *object, const char *field)
{
    return json_string_value(json_object_get(object, field));
}

int64_t json_get_int(const json_t *object, const char *field)
{
    return json_integer_value(json_object_get(object, field));
}

bool json_get_bool(const json_t *object, const char *field)
{
    return json_is_true(json_object_get(object, field));
}

int64_t json_get_ms_offset(const json_t *object, const char *field)
{
    const int64_t ms = json_get_int(object, field);

    return ms >= -TIME_MAX && ms <= TIME_MAX ? ms : 0;
}

int64_t json_get_ms(const json_t *object, const char *field)
{
    const int64_t ms = json_get_ms_offset(object, field);

    return MAX(ms, 0);
}

int enum_from_name(const char *const *names, const char *name)
{
    for (int i = 0; name && names[i]; i++)
        if (g_str_equal(names[i], name))
            return i;
    return -1;
}

int64_t reader_id(struct reader *reader, const char *field)
{
    const char *text = reader_text(reader, field, SIZE_MAX);
    int64_t id = 0;

    if (text && !parse_integer(text, 1, INT64_MAX, &id, NULL))
        reader_reject(reader, field, _("must be an id, such as \"7\""));
    return id;
}

json_t *json_from_id(int64_t id)
{
    return id ? json_sprintf("%ld", (long)id) : json_null();
}
