/* One file of a job's results, as a browser downloads it. A job can write anything, so the reply
 * is never of a type that a browser shows, and would have no origin if one did. */
#include "common/text.h"
#include "metasched/api/handlers.h"
#include "metasched/store/files.h"
#include "metasched/store/output.h"
#include "metasched/store/results.h"

enum { SAVED_NAME_MAX_BYTES = 250 };

/* Chromium holds back a file that ends in .out, as if it were a program. */
static char *saved_name(struct job_id job, const char *path, enum stream stream)
{
    if (!path)
        return g_strdup_printf("grid-%s.%s.txt", job_id_format(job).text,
                               stream == STREAM_STDOUT ? "out" : "err");
    g_autofree char *base = g_path_get_basename(path);

    return text_abridge(base, SAVED_NAME_MAX_BYTES);
}

/* RFC 6266: the exact name percent-encoded, after a plain one for clients that know only that. */
static char *disposition(const char *name)
{
    g_autofree char *exact = g_uri_escape_string(name, NULL, false);
    g_autofree char *plain =
        g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " .-+", '_');

    return g_strdup_printf("attachment; filename=\"%s\"; filename*=UTF-8''%s", plain, exact);
}

static bool begin_download(struct call *call, GError **error)
{
    const char *path = query_text(call, "path"), *stream_name = query_text(call, "stream");
    const int stream = enum_from_name(stream_names, stream_name);
    struct job_id job;

    if (path ? stream_name != NULL : stream < 0)
        return fail(error, ERR_INVALID_INPUT,
                    _("give either a \"path\", or a \"stream\" that is stdout or stderr"));
    if (!job_id_parse(call->parameter, &job, error))
        return false;
    call->memo = results_find_file(call->store, &call->caller, job, path, stream_name, error);
    if (!call->memo)
        return false;
    g_autofree char *name = saved_name(job, path, stream);
    g_autofree char *attachment = disposition(name);

    reply_header(call, "Content-Disposition", attachment);
    reply_header(call, "Content-Security-Policy", "sandbox; default-src 'none'");
    call->reply_type = "application/octet-stream";
    call->reply_length = json_get_int(json_object_get(call->memo, "file"), "size");
    return true;
}

bool download_result(struct call *call, GError **error)
{
    if (!call->memo && !begin_download(call, error))
        return false;
    call->reply =
        call->reply_length == 0
            ? g_bytes_new(NULL, 0)
            : file_read_piece(call->store, json_get_text(call->memo, "outputs"),
                              json_object_get(call->memo, "file"), call->reply_offset, error);
    return call->reply != NULL;
}
