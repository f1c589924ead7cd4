/* The offsets travel with each request, so a retry neither repeats nor loses a byte. */
#include "cli/output.h"

#include "cli/query.h"
#include "common/command.h"

enum { SITE_ANSWER_S = 10 };

struct stream {
    const char *field;
    FILE *file;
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

static bool write_reply(const json_t *reply, struct position *position, GError **error)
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
        const char *text = json_get_text(reply, stream->field);
        gsize size = 0;
        g_autofree guchar *data = text && *text ? g_base64_decode(text, &size) : NULL;

        if (size == 0)
            continue;
        if (fwrite(data, 1, size, stream->file) != size || fflush(stream->file) != 0)
            return fail_errno(error, _("could not write the job's output"));
        stream->offset += (int64_t)size;
        position->news_us = g_get_monotonic_time();
    }
    return true;
}

bool output_copy(struct client *client, const char *id, enum output_extent extent, FILE *out,
                 FILE *err, GError **error)
{
    struct position position = {0, {{"stdout", out}, {"stderr", err}}, g_get_monotonic_time()};
    int64_t renewed_us = position.news_us;

    if (extent == OUTPUT_TO_THE_END)
        client_set_patience(client, PATIENCE_ENDLESS);
    for (;;) {
        g_autoptr(json_t) reply = ask(client, id, &position, extent, error);

        if (!reply || !write_reply(reply, &position, error))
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
