/* Settings files. GKeyFile reads one line at a time here, so that every fault has a line number
 * and a key given twice is seen. */
#include "common/settings.h"

#include "common/text.h"

#include <fcntl.h>

enum { SETTINGS_MAX_BYTES = 1 << 20 };

struct entry {
    char *name; /* section.key */
    char *value;
    size_t line;
};

struct settings {
    char *path;
    GArray *entries;
};

static void entry_clear(void *data)
{
    struct entry *entry = data;

    g_free(entry->name);
    g_free(entry->value);
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    g_free(settings->path);
    g_array_unref(settings->entries);
    g_free(settings);
}

static const struct entry *find(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->entries->len; i++)
        if (g_str_equal(g_array_index(settings->entries, struct entry, i).name, name))
            return &g_array_index(settings->entries, struct entry, i);
    return NULL;
}

static void hint_at_known(const char *name, const char *const *known, GError **error)
{
    const char *nearest = text_nearest(name, known);

    for (; *known && !nearest; known++)
        if (g_str_equal(strchr(*known, '.'), strchr(name, '.')))
            nearest = *known;
    if (nearest)
        error_hint(error, _("Did you mean \"%s\" in the section [%.*s]?"), strchr(nearest, '.') + 1,
                   (int)strcspn(nearest, "."), nearest);
}

static char *known_name(const char *section, const char *key, const char *const *known,
                        GError **error)
{
    g_autofree char *any = g_strconcat(section, ".*", NULL);
    g_autofree char *lower = g_ascii_strdown(key, -1);
    const bool open_section = g_strv_contains(known, any);
    g_autofree char *name = g_strconcat(section, ".", open_section ? key : lower, NULL);

    if (open_section || g_strv_contains(known, name))
        return g_steal_pointer(&name);
    if (*section)
        error_set(error, ERR_INVALID_SETTINGS, _("unknown setting \"%.100s\" in [%.100s]"), key,
                  section);
    else
        error_set(error, ERR_INVALID_SETTINGS, _("\"%.100s\" stands before any [section]"), key);
    hint_at_known(name, known, error);
    return NULL;
}

/* Variables and the like, in a section that takes any key, may hold anything. */
static bool check_no_comment(const char *name, const char *line, const char *const *known,
                             GError **error)
{
    if (!g_strv_contains(known, name) || (!strstr(line, " #") && !strstr(line, "\t#")))
        return true;
    return fail(error, ERR_INVALID_SETTINGS, _("%s: a comment must stand on a line of its own"),
                name);
}

bool settings_check_spaces(const char *line, GError **error)
{
    return !strstr(line, "\xc2\xa0") ||
           fail(error, ERR_INVALID_SETTINGS,
                _("the line has a no-break space; type a plain one in its place"));
}

static bool read_line(struct settings *settings, const char *line, size_t number, char **section,
                      const char *const *known, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *text = g_strconcat(line[0] == '[' ? "" : "[line]\n", line, NULL);

    if (!g_utf8_validate(line, -1, NULL))
        return fail(error, ERR_INVALID_SETTINGS, _("the line is not UTF-8"));
    if (!settings_check_spaces(line, error))
        return false;
    if (!g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_KEEP_TRANSLATIONS, NULL))
        return fail(error, ERR_INVALID_SETTINGS,
                    _("expected [section], key = value or a # comment, not \"%.100s\""), line);

    g_autofree char *group = g_key_file_get_start_group(file);
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);

    if (!keys[0]) {
        g_free(*section);
        *section = g_ascii_strdown(g_strstrip(group), -1);
        return true;
    }
    g_autofree char *name = known_name(*section, keys[0], known, error);
    const struct entry *earlier = name ? find(settings, name) : NULL;

    if (earlier)
        return fail(error, ERR_INVALID_SETTINGS, _("\"%s\" is already set on line %zu"), keys[0],
                    earlier->line);
    if (!name || !check_no_comment(name, line, known, error))
        return false;
    const struct entry entry = {g_steal_pointer(&name),
                                g_key_file_get_value(file, group, keys[0], NULL), number};

    g_array_append_val(settings->entries, entry);
    return true;
}

struct settings *settings_load(const char *path, const char *const *known, GError **error)
{
    g_autoptr(GString) text = text_read_file(path, SETTINGS_MAX_BYTES, error);

    if (!text)
        return NULL;
    if (strlen(text->str) != text->len) {
        error_set(error, ERR_INVALID_SETTINGS, _("\"%s\" is not text in UTF-8"), path);
        return NULL;
    }
    owned(settings) settings = g_new0(struct settings, 1);
    g_auto(GStrv) lines = g_strsplit_set(text->str, "\r\n", -1);
    g_autofree char *section = g_strdup("");

    settings->path = g_canonicalize_filename(path, NULL);
    settings->entries = owning_array_new(sizeof(struct entry), entry_clear);
    for (size_t i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);

        if (*line && *line != '#' && !read_line(settings, line, i + 1, &section, known, error)) {
            g_prefix_error(error, _("%s, line %zu: "), path, i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&settings);
}

const char *settings_text(const struct settings *settings, const char *name)
{
    const struct entry *entry = find(settings, name);

    return entry && entry->value[0] ? entry->value : NULL;
}

char *settings_path(const struct settings *settings, const char *name)
{
    const char *value = settings_text(settings, name);
    g_autofree char *folder = g_path_get_dirname(settings->path);

    return value ? g_canonicalize_filename(value, folder) : NULL;
}

GStrv settings_list(const struct settings *settings, const char *name)
{
    const char *value = settings_text(settings, name);
    g_auto(GStrv) items = g_strsplit_set(value ? value : "", ";,", -1);
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();

    for (char **item = items; *item; item++)
        if (*g_strstrip(*item))
            g_strv_builder_add(list, *item);
    return g_strv_builder_end(list);
}

GStrv settings_section(const struct settings *settings, const char *section)
{
    g_autofree char *prefix = g_strconcat(section, ".", NULL);
    GStrv pairs = g_new0(char *, settings->entries->len + 1);

    for (size_t i = 0, count = 0; i < settings->entries->len; i++) {
        const struct entry *entry = &g_array_index(settings->entries, struct entry, i);

        if (g_str_has_prefix(entry->name, prefix))
            pairs[count++] = g_strconcat(entry->name + strlen(prefix), "=", entry->value, NULL);
    }
    return pairs;
}

void settings_blame(const struct settings *settings, const char *name, GError **error)
{
    const struct entry *entry = find(settings, name);

    if (entry)
        g_prefix_error(error, _("%s, line %zu: %s: "), settings->path, entry->line, name);
    else
        g_prefix_error(error, "%s: %s: ", settings->path, name);
    error_recode(error, ERR_INVALID_SETTINGS);
}

bool settings_write(const char *path, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail_errno(error, _("cannot make the folder \"%s\""), folder);
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error);
}
