/* S3: a large file goes in parts, which the note lists. Each request bears the SHA-256 of its
 * body, so the server refuses what was damaged on the way. */
#include "adapters/xml.h"
#include "gateway/urls/faults.h"
#include "gateway/urls/pump.h"
#include "gateway/urls/put.h"

enum { PART_MIN_BYTES = 16 << 20, MAX_PARTS = 10000, NOT_FOUND = 404 };

static int64_t part_bytes(const struct put *put)
{
    return MAX(PART_MIN_BYTES, put->size / MAX_PARTS + 1);
}

static bool send_range(const struct put *put, const char *query, int64_t from,
                       struct answer *answer, GError **error)
{
    const int64_t length = MIN(part_bytes(put), put->size - from);
    g_autofree char *hash =
        pump_run(&(struct pump){put->fd, from, length, -1, &put->haul->stop}, error);
    const struct ask ask = {METHOD_PUT,   put->suffix,      query,         .fd = put->fd,
                            .from = from, .length = length, .sha256 = hash};

    return hash && link_ask(put->link, &ask, answer, error);
}

static struct element *post(const struct put *put, const char *query, const char *text,
                            const char *result, struct answer *answer, GError **error)
{
    if (!link_ask(put->link, &(struct ask){METHOD_POST, put->suffix, query, .text = text}, answer,
                  error))
        return NULL;
    struct element *element = xml_parse(answer->body->str, result, NULL);
    if (!element)
        fault_from_answer(answer, error);
    return element;
}

/* libcurl signs the query as it is written, so it has its = and is in order. */
static bool begin(const struct put *put, struct answer *answer, GError **error)
{
    owned(element) result =
        post(put, "uploads=", "", "InitiateMultipartUploadResult", answer, error);

    if (!result)
        return false;
    g_autofree char *id = g_uri_escape_string(element_child_text(result, "UploadId"), NULL, FALSE);
    json_object_set_new(put->note, "partial", json_pack("{s:s, s:[]}", "id", id, "etags"));
    haul_write_note(put->haul, put->note);
    return true;
}

static bool send_parts(const struct put *put, const char *id, json_t *etags, struct answer *answer,
                       GError **error)
{
    for (size_t done = json_array_size(etags); (int64_t)done * part_bytes(put) < put->size;
         done++) {
        g_autofree char *query = g_strdup_printf("partNumber=%zu&uploadId=%s", done + 1, id);

        if (!send_range(put, query, (int64_t)done * part_bytes(put), answer, error))
            return false;
        json_array_append_new(etags, json_string(answer->etag ? answer->etag : ""));
        haul_write_note(put->haul, put->note);
        haul_advance(put->haul, (int64_t)(done + 1) * part_bytes(put));
    }
    return true;
}

static bool complete(const struct put *put, const char *id, const json_t *etags,
                     struct answer *answer, GError **error)
{
    g_autoptr(GString) list = g_string_new("<CompleteMultipartUpload>");
    g_autofree char *query = g_strconcat("uploadId=", id, NULL);

    for (size_t i = 0; i < json_array_size(etags); i++) {
        g_autofree char *part =
            g_markup_printf_escaped("<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>",
                                    i + 1, json_string_value(json_array_get(etags, i)));
        g_string_append(list, part);
    }
    g_string_append(list, "</CompleteMultipartUpload>");
    owned(element) result =
        post(put, query, list->str, "CompleteMultipartUploadResult", answer, error);
    return result;
}

static bool send_file(const struct put *put, GError **error)
{
    auto_answer answer = {0};

    if (put->size <= PART_MIN_BYTES)
        return send_range(put, NULL, 0, &answer, error);
    if (!json_object_get(put->note, "partial") && !begin(put, &answer, error))
        return false;
    const json_t *partial = json_object_get(put->note, "partial");
    const char *id = json_get_text(partial, "id");
    json_t *etags = json_object_get(partial, "etags");

    if (send_parts(put, id, etags, &answer, error) && complete(put, id, etags, &answer, error))
        return true;

    /* It has expired, or was completed and the answer lost. */
    if (answer.status == NOT_FOUND) {
        json_object_del(put->note, "partial");
        haul_write_note(put->haul, put->note);
        error_recode(error, FAULT_PASSING);
    }
    return false;
}

static void abandon(const struct put *put)
{
    const char *id = json_get_text(json_object_get(put->note, "partial"), "id");
    g_autofree char *query = g_strconcat("uploadId=", id, NULL);
    auto_answer answer = {0};

    if (id)
        link_ask(put->link, &(struct ask){METHOD_DELETE, put->suffix, query}, &answer, NULL);
}

const struct put_ops s3_put = {send_file, abandon};
