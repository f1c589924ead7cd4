/* Reading a batch file. Blank lines and lines that begin with # are skipped, but counted. */
#include "cli/submit/batch.h"

#include "common/text.h"

enum { BATCH_MAX_BYTES = HTTP_MAX_BODY };

struct line {
    int number;
    const char *text;
    size_t length;
};

static void name_line(const char *path, int line, GError **error)
{
    g_prefix_error(error, _("%s: line %d: "), g_str_equal(path, "-") ? _("standard input") : path,
                   line);
}

void batch_blame(const struct submission *submission, const char *path, GError **error)
{
    int line = submission_line(submission, error_index(*error));

    if (line)
        name_line(path, line, error);
}

/* "script" is a path, or a list of the path and its arguments. */
static GStrv read_words(struct reader *reader, const char *field)
{
    const json_t *value = json_object_get(reader->object, field);

    if (json_is_string(value) && g_str_equal(field, "script")) {
        char *words[] = {(char *)reader_text(reader, field, PATH_MAX), NULL};
        return g_strdupv(words);
    }
    if (json_is_string(value))
        reader_reject(reader, field, _("must be a list, such as [\"sh\", \"-c\", \"...\"]"));
    return reader_strings(reader, field, SPEC_MAX_ARGUMENTS, SPEC_MAX_STRING_BYTES);
}

static bool add_line(struct submission *submission, const struct line *line,
                     const struct options *defaults, GError **error)
{
    g_autoptr(json_t) object = json_parse(line->text, line->length, error);

    if (!json_is_object(object)) {
        if (object)
            error_set(error, ERR_INVALID_INPUT, _("expected a JSON object"));
        error_hint(error,
                   _("Write each job on one line, as in {\"command\": [\"echo\", \"hi\"]}."));
        return false;
    }

    struct reader reader = reader_begin(object, error);
    g_auto(GStrv) command = read_words(&reader, "command");
    g_auto(GStrv) script = read_words(&reader, "script");
    g_auto(GStrv) app = read_words(&reader, "app");
    auto_options options = {0};

    options_read(&options, defaults, &reader);
    if (!reader_end(&reader, UNKNOWN_REFUSED))
        return false;
    if (!!command[0] + !!script[0] + !!app[0] != 1)
        return fail(error, ERR_INVALID_INPUT,
                    _("a job needs either \"command\" or \"script\" or \"app\""));

    const struct work work = command[0]  ? (struct work){WORK_COMMAND, command, line->number}
                             : script[0] ? (struct work){WORK_SCRIPT, script, line->number}
                                         : (struct work){WORK_APPLICATION, app, line->number};
    return submission_add(submission, &work, &options, error);
}

static GArray *split_lines(const GString *text, const char *path, GError **error)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct line));
    const char *end = text->str + text->len;
    struct line line = {0};

    for (const char *at = text->str; at < end; at = line.text + line.length + 1) {
        const char *newline = memchr(at, '\n', end - at);

        line.number++;
        line.text = at + strspn(at, " \t\r");
        line.length = (newline ? newline : end) - line.text;
        if (line.length == 0 || *line.text == '#')
            continue;
        if (lines->len == BATCH_MAX_JOBS) {
            error_set(error, ERR_TOO_LARGE, _("%s has more than %d jobs"), path, BATCH_MAX_JOBS);
            error_hint(error, _("Split the batch."));
            return NULL;
        }
        g_array_append_val(lines, line);
    }
    if (lines->len == 0) {
        error_set(error, ERR_INVALID_INPUT, _("%s has no jobs"), path);
        return NULL;
    }
    return g_steal_pointer(&lines);
}

bool batch_load(struct submission *submission, const char *path, const struct options *defaults,
                GError **error)
{
    owned(spec) trial = spec_new();

    /* A fault of the command line is not the first line's. */
    if (!options_apply(defaults, trial, error))
        return false;

    g_autoptr(GString) text = text_read_file(path, BATCH_MAX_BYTES, error);
    g_autoptr(GArray) lines = text ? split_lines(text, path, error) : NULL;
    if (!lines)
        return false;
    for (guint i = 0; i < lines->len; i++) {
        const struct line *line = &g_array_index(lines, struct line, i);

        if (!add_line(submission, line, defaults, error)) {
            name_line(path, line->number, error);
            return false;
        }
    }
    return true;
}
