/* The journal is a log of JSON lines: a header, then changes. A last line that was cut short was
 * never committed and is dropped. When the log has grown it is replaced by the present state, and
 * the summaries of retired attempts move to a history file for each month. */
#include "gateway/journal.h"

#include "common/settings.h"
#include "common/text.h"
#include "common/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define HISTORY_PREFIX "history-"

enum { JOURNAL_FORMAT = 1, RETIRED_KEPT = 10000, COMPACT_BYTES = 4 << 20 };

struct journal {
    char *dir;
    char *path;
    char *id;
    struct journal_position position;
    struct journal_position committed;
    json_t *entries;
    json_t *retired;  /* token to true, oldest first */
    GString *history; /* summaries that are only in the log */

    int fd;
    size_t size;       /* of what is committed */
    size_t compact_at; /* a size */
    GString *pending;
    bool urgent;
};

void journal_free(struct journal *journal)
{
    g_free(journal->dir);
    g_free(journal->path);
    g_free(journal->id);
    json_decref(journal->entries);
    json_decref(journal->retired);
    g_string_free(journal->history, TRUE);
    g_string_free(journal->pending, TRUE);
    fd_close(&journal->fd);
    g_free(journal);
}

static void append_line(GString *text, const json_t *line)
{
    g_autoptr(GBytes) bytes = json_to_bytes(line);

    g_string_append_len(text, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    g_string_append_c(text, '\n');
}

static void append_new_line(GString *text, json_t *line)
{
    append_line(text, line);
    json_decref(line);
}

static void apply(struct journal *journal, const json_t *line)
{
    const char *token = json_get_text(line, "token");
    json_t *fields = json_object_get(line, "set");

    if (!token) {
        journal->position.epoch = json_get_int(line, "epoch");
        journal->position.after = json_get_int(line, "after");
    } else if (fields) {
        if (!json_object_get(journal->entries, token))
            json_object_set_new(journal->entries, token, json_object());
        json_object_update(json_object_get(journal->entries, token), fields);
    } else {
        json_object_set_new(journal->retired, token, json_true());
        if (json_object_size(journal->retired) > RETIRED_KEPT)
            json_object_del(journal->retired,
                            json_object_iter_key(json_object_iter(journal->retired)));
        if (json_object_get(line, "retired"))
            append_line(journal->history, line);
        json_object_del(journal->entries, token);
    }
}

static void record(struct journal *journal, json_t *line, enum urgency urgency)
{
    apply(journal, line);
    append_new_line(journal->pending, line);
    journal->urgent |= urgency == JOURNAL_DURABLE;
}

static bool read_header(struct journal *journal, const json_t *line, GError **error)
{
    if (json_get_int(line, "format") != JOURNAL_FORMAT) {
        error_set(error, ERR_WRONG_VERSION, _("cannot read the journal %s"), journal->path);
        error_detail(error, _("It has format %d, and this release knows format %d."),
                     (int)json_get_int(line, "format"), JOURNAL_FORMAT);
        return false;
    }
    journal->id = g_strdup(json_get_text(line, "id"));
    return true;
}

static bool refuse_damage(const struct journal *journal, size_t line, GError **error)
{
    error_set(error, ERR_FILE, _("the journal %s is damaged at line %zu"), journal->path, line);
    error_hint(error, _("Move it away and start again. The site is then paused until an operator "
                        "resumes it, and no job runs twice."));
    return false;
}

/* Whether the gateway could have written it, as far as finding things again depends on that. */
static bool is_sound(const json_t *line)
{
    const char *token = json_get_text(line, "token");
    const json_t *fields = json_object_get(line, "set");
    const char *ordered = json_get_text(json_object_get(fields, "order"), "token");

    if (!token)
        return json_is_object(line) && !fields && json_get_int(line, "epoch") >= 0 &&
               json_get_int(line, "after") >= 0;
    return (!fields || json_is_object(fields)) && (!ordered || g_str_equal(ordered, token));
}

static bool replay(struct journal *journal, const char *text, size_t size, GError **error)
{
    size_t number = 1;

    for (const char *end; (end = memchr(text + journal->size, '\n', size - journal->size));
         number++) {
        const char *begin = text + journal->size;
        g_autoptr(json_t) line = json_loadb(begin, end - begin, 0, NULL);
        if (!is_sound(line))
            return refuse_damage(journal, number, error);
        if (number == 1 && !read_header(journal, line, error))
            return false;
        apply(journal, line);
        journal->size = end + 1 - text;
    }
    journal->committed = journal->position;
    return journal->id || refuse_damage(journal, 1, error);
}

static bool save_history(struct journal *journal, GError **error)
{
    if (journal->history->len == 0)
        return true;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *name = g_date_time_format(now, HISTORY_PREFIX "%Y-%m");
    g_autofree char *path = g_build_filename(journal->dir, name, NULL);
    auto_fd fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);

    if (fd < 0 || !fd_write_all(fd, journal->history->str, journal->history->len) || fsync(fd)) {
        error_set_errno(error, _("could not write %s"), path);
        if (fd >= 0 && ftruncate(fd, size) != 0)
            error_detail(error, _("Its last line may be cut short."));
        return false;
    }
    g_string_truncate(journal->history, 0);
    return true;
}

void journal_prune_history(const char *dir, time_t before)
{
    g_autoptr(GDir) files = g_dir_open(dir, 0, NULL);

    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        struct stat info;

        if (g_str_has_prefix(name, HISTORY_PREFIX) && stat(path, &info) == 0 &&
            info.st_mtime < before)
            unlink(path);
    }
}

static bool compact(struct journal *journal, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *token;
    json_t *value;

    append_new_line(text, json_pack("{s:i, s:s, s:I, s:I}", "format", JOURNAL_FORMAT, "id",
                                    journal->id, "epoch", (json_int_t)journal->position.epoch,
                                    "after", (json_int_t)journal->position.after));
    json_object_foreach (journal->retired, token, value)
        append_new_line(text, json_pack("{s:s}", "token", token));
    json_object_foreach (journal->entries, token, value)
        append_new_line(text, json_pack("{s:s, s:O}", "token", token, "set", value));
    if (!save_history(journal, error))
        return false;

    /* Even a failure may have replaced the file. Either one holds the same state. */
    fd_close(&journal->fd);
    bool replaced = settings_write(journal->path, text->str, error);
    struct stat info;
    if (stat(journal->path, &info) == 0)
        journal->size = info.st_size;
    return replaced;
}

struct journal *journal_open(const char *dir, enum journal_mode mode, GError **error)
{
    owned(journal) journal = g_new0(struct journal, 1);
    g_autofree char *text = NULL;
    size_t size;

    *journal = (struct journal){.dir = g_strdup(dir),
                                .path = g_build_filename(dir, "log", NULL),
                                .entries = json_object(),
                                .retired = json_object(),
                                .history = g_string_new(NULL),
                                .fd = -1,
                                .compact_at = COMPACT_BYTES,
                                .pending = g_string_new(NULL)};
    if (access(journal->path, F_OK) != 0 && errno == ENOENT) {
        journal->id = text_random_hex(16);
        return mode == JOURNAL_READ || compact(journal, error) ? g_steal_pointer(&journal) : NULL;
    }
    return g_file_get_contents(journal->path, &text, &size, error) &&
                   replay(journal, text, size, error) &&
                   (mode != JOURNAL_SEIZE || compact(journal, error))
               ? g_steal_pointer(&journal)
               : NULL;
}

const char *journal_id(const struct journal *journal)
{
    return journal->id;
}

struct journal_position journal_position(const struct journal *journal)
{
    return journal->committed;
}

void journal_move(struct journal *journal, struct journal_position position)
{
    if (position.epoch != journal->position.epoch || position.after != journal->position.after)
        record(journal,
               json_pack("{s:I, s:I}", "epoch", (json_int_t)position.epoch, "after",
                         (json_int_t)position.after),
               JOURNAL_DURABLE);
}

json_t *journal_entries(const struct journal *journal)
{
    return journal->entries;
}

void journal_update(struct journal *journal, const char *token, json_t *fields,
                    enum urgency urgency)
{
    record(journal, json_pack("{s:s, s:o}", "token", token, "set", fields), urgency);
}

void journal_retire(struct journal *journal, const char *token, json_t *summary)
{
    record(journal, json_pack("{s:s, s:o}", "token", token, "retired", summary), JOURNAL_LAZY);
}

bool journal_was_retired(const struct journal *journal, const char *token)
{
    return json_object_get(journal->retired, token) != NULL;
}

const char *journal_recent_history(const struct journal *journal)
{
    return journal->history->str;
}

GStrv journal_history_files(const struct journal *journal, int64_t since)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(MAX(since, 0) / 1000);
    g_autofree char *first = g_date_time_format(moment, HISTORY_PREFIX "%Y-%m");
    g_autoptr(GDir) dir = g_dir_open(journal->dir, 0, NULL);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(journal->dir, name, NULL);

        if (g_str_has_prefix(name, HISTORY_PREFIX) && strcmp(name, first) >= 0)
            g_strv_builder_add(paths, path);
    }
    return g_strv_builder_end(paths);
}

bool journal_is_blank(const struct journal *journal)
{
    return json_object_size(journal->entries) + json_object_size(journal->retired) == 0;
}

/* Opening cuts off whatever a crash or a failed commit left behind. */
static bool write_pending(struct journal *journal)
{
    if (journal->fd < 0) {
        journal->fd = open(journal->path, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (journal->fd < 0 || ftruncate(journal->fd, (off_t)journal->size) != 0)
            return false;
    }
    return fd_write_all(journal->fd, journal->pending->str, journal->pending->len) &&
           (!journal->urgent || fdatasync(journal->fd) == 0);
}

bool journal_commit(struct journal *journal, GError **error)
{
    if (journal->pending->len == 0)
        return true;
    if (!write_pending(journal)) {
        fd_close(&journal->fd);
        return fail_errno(error, _("could not write the journal %s"), journal->path);
    }
    journal->size += journal->pending->len;
    journal->committed = journal->position;
    journal->urgent = false;
    g_string_truncate(journal->pending, 0);

    /* A compaction that fails costs only room, and is tried again later. */
    if (journal->size > journal->compact_at) {
        compact(journal, NULL);
        journal->compact_at = journal->size + MAX(journal->size, COMPACT_BYTES);
    }
    return true;
}
