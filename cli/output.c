/* The offsets travel with each request, so a retry neither repeats nor loses a byte. */
#include "cli/output.h"

#include "cli/query.h"
#include "common/command.h"

enum { SITE_ANSWER_S = 10 };

struct stream {
    const char *field;
    enum file_kind kind;
    int64_t offset;
};

struct position {
    int64_t attempt;
    struct stream streams[2];
    int64_t news_us; /* when bytes last came */
};

static json_t *ask(struct client *client, const char *id, const struct position *position,
                   enum output_extent extent, GError **error)
{
    bool follow = extent == OUTPUT_TO_THE_END;
    g_autofree char *base = route("jobs", id, "output");
    g_autofree char *path = g_strdup_printf(
        "%s?attempt=%" G_GINT64_FORMAT "&stdout=%" G_GINT64_FORMAT "&stderr=%" G_GINT64_FORMAT
        "&follow=%s&wait_s=%d",
        base, position->attempt, position->streams[0].offset, position->streams[1].offset,
        follow ? "true" : "false", follow ? HTTP_MAX_WAIT_S : SITE_ANSWER_S);

    return client_get(client, path, error);
}

static bool write_reply(const char *id, const json_t *reply, struct position *position,
                        const struct output_sink *sink, GError **error)
{
    int64_t attempt = json_get_int(reply, "attempt");

    if (attempt != position->attempt) {
        if (position->streams[0].offset || position->streams[1].offset)
            print_note(_("the job has started again; this is the output of attempt %d"),
                       (int)attempt);
        position->attempt = attempt;
        position->streams[0].offset = position->streams[1].offset = 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(position->streams); i++) {
        struct stream *stream = &position->streams[i];
        g_autoptr(GBytes) data = json_get_bytes(json_object_get(reply, stream->field));
        gsize size = data ? g_bytes_get_size(data) : 0;

        if (size == 0)
            continue;
        if (!sink->write(id, stream->kind, data, sink->context, error))
            return false;
        stream->offset += (int64_t)size;
        position->news_us = g_get_monotonic_time();
    }
    return true;
}

bool output_read(struct client *client, const char *id, enum output_extent extent,
                 const struct output_sink *sink, GError **error)
{
    struct position position = {
        0, {{"stdout", FILE_STDOUT}, {"stderr", FILE_STDERR}}, g_get_monotonic_time()};
    int64_t renewed_us = position.news_us;

    if (extent == OUTPUT_TO_THE_END)
        client_set_patience(client, PATIENCE_ENDLESS);
    for (;;) {
        g_autoptr(json_t) reply = ask(client, id, &position, extent, error);

        if (!reply && client_recover(client, error))
            continue;
        if (!reply || !write_reply(id, reply, &position, sink, error))
            return false;
        if (json_get_bool(reply, "done"))
            return true;

        int64_t now = g_get_monotonic_time();
        if (extent == OUTPUT_SO_FAR && !json_get_bool(reply, "more")) {
            if (position.attempt == 0)
                print_note(_("job %s has not started; -f waits for its output"), id);
            return true;
        }
        if (extent == OUTPUT_SO_FAR && now - position.news_us >= SITE_ANSWER_S * G_USEC_PER_SEC) {
            error_set(error, ERR_TIMED_OUT, _("could not get job %s's latest output from its site"),
                      id);
            error_hint(error, _("See `grid sites`. With -f, this waits for the site."));
            return false;
        }
        if (now - renewed_us > G_USEC_PER_SEC) {
            client_renew(client);
            renewed_us = now;
        }
    }
}

bool output_write_files(G_GNUC_UNUSED const char *id, enum file_kind stream, GBytes *data,
                        void *context, GError **error)
{
    const struct output_files *files = context;
    FILE *file = stream == FILE_STDOUT ? files->out : files->err;
    const size_t size = g_bytes_get_size(data);

    return (fwrite(g_bytes_get_data(data, NULL), 1, size, file) == size && fflush(file) == 0) ||
           fail_errno(error, _("could not write the job's output"));
}

bool output_copy(struct client *client, const char *id, enum output_extent extent, FILE *out,
                 FILE *err, GError **error)
{
    struct output_files files = {out, err};
    const struct output_sink sink = {output_write_files, &files};

    return output_read(client, id, extent, &sink, error);
}
