/* Live output is a prefix of the stored result, so a reader's offsets hold across the change. */
#include "metasched/store/output.h"

#include "common/manifest.h"
#include "common/protocol.h"
#include "metasched/store/expiry.h"
#include "metasched/store/files.h"
#include "metasched/store/jobs.h"
#include "metasched/store/sql.h"
#include "metasched/store/wake.h"

#define LIVE_SIZE(stream)                                                                          \
    "coalesce((SELECT max(stop) FROM live_output l WHERE l.token = a.token"                        \
    " AND stream = '" stream "'), 0) AS " stream
#define LIVE_SIZES LIVE_SIZE("stdout") ", " LIVE_SIZE("stderr")

const char *const stream_names[] = {"stdout", "stderr", NULL};

void output_clear(struct output *output)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        g_clear_pointer(&output->data[stream], g_bytes_unref);
}

static GBytes *read_live(struct store *store, const char *token, enum stream stream, int64_t offset,
                         GError **error)
{
    g_autoptr(GPtrArray) joined =
        sql_blobs(store, error,
                  "SELECT substr(string_agg(data, '' ORDER BY stop), ($3 - min(stop - "
                  "length(data)))::int + 1, $4)"
                  " FROM live_output WHERE token = $1 AND stream = $2 AND stop > $3::bigint"
                  " AND stop - length(data) < $3 + $4::int",
                  "ssin", token, stream_names[stream], offset, CHUNK_SIZE);

    return joined ? g_bytes_ref(joined->pdata[0]) : NULL;
}

static bool read_stream(struct store *store, const json_t *row, enum stream stream, int64_t offset,
                        struct output *output, GError **error)
{
    const json_t *file = json_object_get(json_object_get(row, "streams"), stream_names[stream]);
    const int64_t size =
        file ? json_get_int(file, "size") : json_get_int(row, stream_names[stream]);

    if (offset >= size)
        output->data[stream] = g_bytes_new(NULL, 0);
    else if (file)
        output->data[stream] =
            file_read_piece(store, json_get_text(row, "outputs"), file, offset, error);
    else
        output->data[stream] = read_live(store, json_get_text(row, "token"), stream, offset, error);
    if (!output->data[stream])
        return false;
    output->unread |= size - (int64_t)g_bytes_get_size(output->data[stream]) > offset;
    return true;
}

static bool ask_site(struct store *store, const json_t *row, GError **error)
{
    wake_note(store, TOPIC_SITE, json_get_int(row, "site_id"));
    return sql_run(
        store, error,
        "UPDATE attempts SET follow = follow + 1, followed_at = now(), order_number = NULL"
        " WHERE token = $1 AND outcome IS NULL",
        "s", json_get_text(row, "token"));
}

bool output_read(struct store *store, const struct member *viewer, const struct output_query *query,
                 struct output *output, GError **error)
{
    g_autoptr(json_t) row = sql_row(
        store, error,
        "SELECT state, e.attempts, a.token, site_id, outputs, streams, " LIVE_SIZES ","
        " phase IN ('running', 'exited') AS writing, follow > follow_answered AS unanswered,"
        " followed_at > now() - $4 * interval '1s' AS followed, is_array,"
        " j.id AS source, expired_at AS removed_at"
        " FROM element_at($2, $3) e JOIN jobs j ON j.id = e.job_id"
        " LEFT JOIN attempts a"
        "  ON (a.job_id, a.element, a.number) = (e.job_id, e.element, e.attempts)"
        " LEFT JOIN file_sets f ON f.id = outputs"
        " WHERE ($1::bigint = 0 OR user_id = $1)",
        "iinn", viewer_limit(viewer), query->job.number, query->job.element, FOLLOW_LEASE_S / 2);
    const bool writing = json_get_bool(row, "writing");
    const bool ask = writing && (query->refresh || !json_get_bool(row, "followed"));

    *output = (struct output){.attempt = (int)json_get_int(row, "attempts"),
                              .state = row_enum(row, "state", job_state_names),
                              .expected = ask || (writing && json_get_bool(row, "unanswered"))};
    if (json_is_null(row))
        job_not_found(query->job, error);
    if (json_get_bool(row, "is_array") && query->job.element == NO_ELEMENT)
        return fail(error, ERR_INVALID_INPUT, _("job %s is an array: name one of its elements"),
                    job_id_format(query->job).text);
    if (!json_is_object(row) || !check_not_expired(row, error) ||
        (ask && !ask_site(store, row, error)))
        return false;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (!read_stream(store, row, stream,
                         query->attempt == output->attempt ? query->offsets[stream] : 0, output,
                         error))
            return false;
    return true;
}

static bool append_stream(struct store *store, const struct output_post *post, enum stream stream,
                          int64_t *size, GError **error)
{
    const int64_t given = post->data[stream] ? (int64_t)g_bytes_get_size(post->data[stream]) : 0;
    const int64_t known = *size - post->offsets[stream];
    const int64_t fresh = MIN(given - known, LIVE_OUTPUT_MAX_BYTES - *size);

    if (known < 0 || fresh <= 0)
        return true;
    g_autoptr(GBytes) piece =
        g_bytes_new_from_bytes(post->data[stream], (gsize)known, (gsize)fresh);

    *size += fresh;
    return sql_run(store, error, "INSERT INTO live_output VALUES ($1, $2, $3, $4)", "ssix",
                   post->token, stream_names[stream], *size, piece);
}

bool output_append(struct store *store, const struct member *site, const struct output_post *post,
                   int64_t sizes[static STREAM_COUNT], GError **error)
{
    owned(transaction) transaction = transaction_begin(store, error);
    g_autoptr(json_t) attempt =
        transaction ? sql_row(store, error,
                              "SELECT job_id, order_number IS NULL AS due FROM attempts"
                              " WHERE token = $1 AND site_id = $2"
                              " AND outcome IS NULL FOR NO KEY UPDATE",
                              "si", post->token, site->id)
                    : NULL;

    if (json_is_null(attempt))
        return fail(error, ERR_NOT_FOUND, _("the site has no live attempt \"%s\""), post->token);
    g_autoptr(json_t) stored =
        attempt ? sql_row(store, error, "SELECT " LIVE_SIZES " FROM attempts a WHERE token = $1",
                          "s", post->token)
                : NULL;
    bool gap = false, full = false;

    if (!stored)
        return false;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        sizes[stream] = json_get_int(stored, stream_names[stream]);
        gap |= post->offsets[stream] > sizes[stream];
        if (!append_stream(store, post, stream, &sizes[stream], error))
            return false;
        full |= sizes[stream] == LIVE_OUTPUT_MAX_BYTES;
    }
    wake_note(store, TOPIC_JOB, json_get_int(attempt, "job_id"));
    if (json_get_bool(attempt, "due"))
        wake_note(store, TOPIC_SITE, site->id);
    return sql_run(store, error,
                   "UPDATE attempts SET follow_answered = least($2, follow)"
                   " WHERE token = $1 AND $3 AND follow_answered < $2::bigint",
                   "sib", post->token, post->follow, full || (post->caught_up && !gap)) &&
           transaction_commit(transaction, error);
}
