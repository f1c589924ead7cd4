/* The file has the `windows` and the `last_id`, so that no id is used twice. It is replaced whole,
 * so readers need no lock. */
#include "gateway/windows.h"

#include "common/autoptr.h"
#include "common/hostlist.h"
#include "common/protocol.h"
#include "common/settings.h"
#include "common/tree.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define WINDOWS_FILE "windows.json"
#define WINDOWS_LOCK "windows.lock"

enum { WINDOWS_MAX = 1000, FILE_MAX_BYTES = 64 << 20, NODES_MAX_BYTES = 32 << 10 };

static void window_clear(void *item)
{
    struct window *window = item;

    g_free(window->reason);
    g_free(window->nodes);
    g_clear_pointer(&window->names, g_hash_table_unref);
}

GArray *window_array_new(void)
{
    return owning_array_new(sizeof(struct window), window_clear);
}

static bool name_nodes(struct window *window, GError **error)
{
    g_autoptr(GPtrArray) names = window->nodes ? hostlist_expand(window->nodes) : NULL;

    if (!names)
        return true;
    window->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < names->len; i++)
        g_hash_table_add(window->names, g_strdup(names->pdata[i]));
    if (names->len > 0 && g_regex_match_simple("^[][\\w.,-]+$", window->nodes, G_REGEX_RAW, 0))
        return true;
    error_set(error, ERR_INVALID_INPUT, _("\"%s\" is not a list of nodes"), window->nodes);
    error_hint(error, _("Write it as n1,n7 or n[01-16], without spaces."));
    return false;
}

static bool append(GArray *windows, const json_t *json, GError **error)
{
    struct reader in = reader_begin(json, error);

    reader_require(&in, "id");
    reader_require(&in, "start");
    reader_require(&in, "end");
    reader_require(&in, "reason");
    g_array_set_size(windows, windows->len + 1);
    struct window *window = &g_array_index(windows, struct window, windows->len - 1);
    window->id = reader_int(&in, "id", 1, INT32_MAX, 1);
    window->start = reader_time(&in, "start");
    window->end = reader_time(&in, "end");
    window->reason = g_strdup(reader_text(&in, "reason", REPORT_MAX_TEXT / 10));
    window->nodes = g_strdup(reader_text(&in, "nodes", NODES_MAX_BYTES));
    if (!reader_end(&in, UNKNOWN_REFUSED) || !name_nodes(window, error))
        return false;
    if (window->end <= time_now())
        g_array_set_size(windows, windows->len - 1);
    return true;
}

static bool read_file(const char *path, GArray *windows, int64_t *last_id, GError **error)
{
    g_autoptr(GString) text = text_read_file(path, FILE_MAX_BYTES, error);
    g_autoptr(json_t) json = text ? json_parse(text->str, text->len, error) : NULL;

    if (!json)
        return false;
    struct reader in = reader_begin(json, error);
    reader_require(&in, "windows");
    const json_t *list = reader_array(&in, "windows", WINDOWS_MAX);
    *last_id = reader_int(&in, "last_id", 0, INT32_MAX - 1, 0);
    if (!reader_end(&in, UNKNOWN_REFUSED))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!append(windows, json_array_get(list, i), error))
            return false;
    return true;
}

static GArray *load(const char *dir, int64_t *last_id, GError **error)
{
    g_autofree char *path = g_build_filename(dir, WINDOWS_FILE, NULL);
    g_autoptr(GArray) windows = window_array_new();

    *last_id = 0;
    if ((access(path, F_OK) != 0 && errno == ENOENT) || read_file(path, windows, last_id, error))
        return g_steal_pointer(&windows);
    g_prefix_error(error, _("cannot read the windows in %s: "), path);
    error_hint(error, _("Remove the file, and add them again."));
    return NULL;
}

GArray *windows_load(const char *dir, GError **error)
{
    int64_t last_id;

    return load(dir, &last_id, error);
}

static json_t *window_to_json(const struct window *window)
{
    return json_pack("{s:I, s:o, s:o, s:o, s:o}", "id", (json_int_t)window->id, "start",
                     json_from_time(window->start), "end", json_from_time(window->end), "nodes",
                     json_from_text(window->nodes), "reason", json_from_text(window->reason));
}

json_t *windows_to_json(const GArray *windows)
{
    json_t *list = json_array();

    for (unsigned i = 0; i < windows->len; i++)
        json_array_append_new(list, window_to_json(&g_array_index(windows, struct window, i)));
    return list;
}

static bool save(const char *dir, const GArray *windows, int64_t last_id, GError **error)
{
    g_autofree char *path = g_build_filename(dir, WINDOWS_FILE, NULL);
    g_autoptr(json_t) json = json_pack("{s:I, s:o}", "last_id", (json_int_t)last_id, "windows",
                                       windows_to_json(windows));
    g_autofree char *text = json_dumps(json, JSON_INDENT(2));

    return settings_write(path, text, error);
}

static int lock(const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, WINDOWS_LOCK, NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0 || fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) != 0) {
        error_set_errno(error, _("cannot lock %s"), path);
        fd_close(&fd);
    }
    return fd;
}

int64_t windows_add(const char *dir, int64_t start, int64_t end, const char *nodes,
                    const char *reason, GError **error)
{
    auto_fd locked = lock(dir, error);
    int64_t last_id;
    g_autoptr(GArray) windows = locked < 0 ? NULL : load(dir, &last_id, error);

    if (!windows)
        return 0;
    if (windows->len == WINDOWS_MAX)
        return fail(error, ERR_TOO_LARGE, _("a site can have at most %d windows"), WINDOWS_MAX);
    g_autoptr(json_t) json =
        window_to_json(&(struct window){++last_id, start, end, (char *)reason, (char *)nodes});
    return append(windows, json, error) && save(dir, windows, last_id, error) ? last_id : 0;
}

bool windows_remove(const char *dir, int64_t id, GError **error)
{
    auto_fd locked = lock(dir, error);
    int64_t last_id;
    g_autoptr(GArray) windows = locked < 0 ? NULL : load(dir, &last_id, error);

    if (!windows)
        return false;
    for (unsigned i = 0; i < windows->len; i++)
        if (g_array_index(windows, struct window, i).id == id)
            return save(dir, g_array_remove_index(windows, i), last_id, error);
    error_set(error, ERR_NOT_FOUND, _("there is no window %ld"), (long)id);
    error_hint(error, _("\"grid-gateway window list\" shows those that have yet to end."));
    return false;
}

bool window_overlaps(const struct window *window, int64_t from, int64_t until)
{
    return MAX(from, window->start) < MIN(until, window->end);
}

bool window_has_node(const struct window *window, const char *name)
{
    return !window->names || g_hash_table_contains(window->names, name);
}
