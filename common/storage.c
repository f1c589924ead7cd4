/* Reading lists of storage, and finding a folder in them. */
#include "common/storage.h"

#include "common/manifest.h"
#include "common/text.h"

char *storage_machine_name(void)
{
    g_autofree char *id = NULL;

    /* Copies of an image share the id, and unrelated clusters may share a host's name. */
    g_file_get_contents("/etc/machine-id", &id, NULL, NULL);

    g_autofree char *both = g_strconcat("gridspan ", g_get_host_name(), " ", id, NULL);
    g_autofree char *hash = text_sha256(both, strlen(both));

    return g_strdup_printf("machine@%.16s", hash);
}

bool storage_is_machine(const char *name)
{
    return g_str_has_prefix(name, "machine@");
}

char *storage_parse_folder(const char *text, GError **error)
{
    if (text[0] != '/' || strpbrk(text, "\\$") || strstr(text, " #") || strstr(text, "\t#")) {
        error_set(error, ERR_INVALID_INPUT, _("cannot use \"%.200s\" as an absolute path"), text);
        error_hint(error, _("Write it out in full: no ~, $, quotes, backslash or comment."));
        return NULL;
    }
    g_autofree char *folder = g_canonicalize_filename(text + strspn(text, "/"), "/");

    return folder[1] == '\0' || manifest_check_path(folder + 1, error) ? g_steal_pointer(&folder)
                                                                       : NULL;
}

bool storage_add_mount(GStrv *mounts, const char *name, const char *folder, GError **error)
{
    g_autofree char *known_as = g_ascii_strcasecmp(name, STORAGE_OF_MACHINE) == 0
                                    ? storage_machine_name()
                                    : g_ascii_strdown(name, -1);
    g_autofree char *plain =
        text_check_name(name, error) ? storage_parse_folder(folder, error) : NULL;

    if (!plain)
        return false;
    if (storage_is_machine(known_as) && !g_str_equal(plain, "/"))
        return fail(error, ERR_INVALID_INPUT, _("a machine's own folders are mounted at /"));
    if (g_environ_getenv(*mounts, known_as))
        return fail(error, ERR_INVALID_INPUT, _("the name is there twice"));
    /* A client adds one for its machine. */
    if (*mounts && g_strv_length(*mounts) == STORAGE_MAX_NAMES - 1)
        return fail(error, ERR_TOO_LARGE, _("there may be at most %d"), STORAGE_MAX_NAMES - 1);
    *mounts = g_environ_setenv(*mounts, known_as, plain, true);
    return true;
}

GStrv storage_read_mounts(const struct settings *settings, GError **error)
{
    g_auto(GStrv) lines = settings_section(settings, "storage");
    g_auto(GStrv) mounts = g_new0(char *, 1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) halves = g_strsplit(*line, "=", 2);
        g_autofree char *setting = g_strconcat("storage.", halves[0], NULL);

        if (!storage_add_mount(&mounts, halves[0], halves[1], error)) {
            settings_blame(settings, setting, error);
            return NULL;
        }
    }
    return g_steal_pointer(&mounts);
}

json_t *storage_to_json(char *const *list)
{
    json_t *json = json_object();

    for (; list && *list; list++) {
        g_auto(GStrv) halves = g_strsplit(*list, "=", 2);

        json_object_set_new(json, halves[0], json_from_text(halves[1]));
    }
    return json;
}

GStrv storage_from_json(struct reader *in, const char *field)
{
    json_t *json = reader_object(in, field), *path;
    GStrv list = NULL;
    const char *name;

    json_object_foreach (json, name, path) {
        g_autofree char *lower = g_ascii_strdown(name, -1);

        if (json_is_string(path) && json_string_length(path) <= MANIFEST_MAX_PATH + 1 &&
            text_check_name(name, NULL) && json_object_size(json) <= STORAGE_MAX_NAMES)
            list = g_environ_setenv(list, lower, json_string_value(path), true);
        else
            reader_reject(in, field, _("must have at most %d names, each with a path"),
                          STORAGE_MAX_NAMES);
    }
    return list;
}

char *storage_find_folder(char *const *mounts, char *const *places)
{
    for (; places && *places; places++) {
        g_autofree char *name = g_strndup(*places, strcspn(*places, "="));
        const char *mount = g_environ_getenv((char **)mounts, name);

        if (mount)
            return g_build_filename(mount, *places + strlen(name) + 1, NULL);
    }
    return NULL;
}
