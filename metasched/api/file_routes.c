/* Uploading and downloading file sets, and jobs' results. */
#include "common/bundle.h"
#include "metasched/api/handlers.h"
#include "metasched/store/allowance.h"
#include "metasched/store/files.h"
#include "metasched/store/results.h"

/* A site's uploads are results, which are never refused for their size. */
static bool check_room(const struct call *call, int64_t bytes, GError **error)
{
    struct allowance allowance;

    return call->caller.kind == MEMBER_SITE ||
           (allowance_load(call->store, &call->caller, NULL, &allowance, error) &&
            allowance_check_bytes(&allowance, bytes, error));
}

static int64_t size_of(const GPtrArray *chunks)
{
    int64_t bytes = 0;

    for (size_t i = 0; i < chunks->len; i++)
        bytes += (int64_t)g_bytes_get_size(chunks->pdata[i]);
    return bytes;
}

bool put_chunks(struct call *call, GError **error)
{
    g_autoptr(GBytes) bundle = g_bytes_new_static(call->body->data, call->body->len);
    g_autoptr(GPtrArray) chunks = bundle_split(bundle, error);

    return chunks && check_room(call, size_of(chunks), error) &&
           chunks_put(call->store, &call->caller, chunks, error) && reply_done(call);
}

bool put_file_set(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    const json_t *files = reader_array(&in, "files", MANIFEST_MAX_FILES);
    g_autoptr(GPtrArray) chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    read_inline_chunks(&in, chunks);
    if (!reader_end(&in, call->caller.kind == MEMBER_SITE ? UNKNOWN_IGNORED : UNKNOWN_REFUSED) ||
        !check_room(call, call->body->len, error))
        return false;
    g_autoptr(json_t) made = file_set_upload(call->store, &call->caller, files, chunks, error);
    const int64_t missing = json_get_int(made, "missing_bytes");

    /* An upload that could not be finished is refused before it begins. */
    json_object_del(made, "missing_bytes");
    return made && (!missing || check_room(call, missing + call->body->len, error)) &&
           reply(call, g_steal_pointer(&made));
}

bool get_file_set(struct call *call, GError **error)
{
    return file_set_check_reader(call->store, &call->caller, call->parameter, error) &&
           reply(call, file_set_files(call->store, call->parameter, error));
}

static bool reply_chunks(struct call *call, const GPtrArray *chunks)
{
    if (!chunks)
        return false;
    GByteArray *bundle = g_byte_array_new();

    for (size_t i = 0; i < chunks->len; i++)
        bundle_append(bundle, g_bytes_get_data(chunks->pdata[i], NULL),
                      g_bytes_get_size(chunks->pdata[i]));
    call->reply = g_byte_array_free_to_bytes(bundle);
    call->reply_type = BUNDLE_TYPE;
    return true;
}

bool get_chunks(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);

    reader_require(&in, "hashes");
    g_auto(GStrv) hashes = reader_strings(&in, "hashes", BUNDLE_MAX_CHUNKS, HASH_LENGTH);

    if (!reader_end(&in, UNKNOWN_REFUSED) ||
        !file_set_check_reader(call->store, &call->caller, call->parameter, error))
        return false;
    g_autoptr(json_t) wanted = json_from_strings(hashes);
    g_autoptr(GPtrArray) chunks = file_set_chunks(call->store, call->parameter, wanted, error);

    return reply_chunks(call, chunks);
}

bool list_results(struct call *call, GError **error)
{
    struct result_filter filter = {.states = ~0U, .from = NO_ELEMENT, .to = INT32_MAX};

    return job_id_parse(call->parameter, &filter.job, error) &&
           query_states(call, &filter.states, error) &&
           query_int(call, "from", NO_ELEMENT, INT32_MAX, &filter.from, error) &&
           query_int(call, "to", NO_ELEMENT, INT32_MAX, &filter.to, error) &&
           reply_field(call, "results", results_list(call->store, &call->caller, &filter, error));
}

bool get_result_chunks(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    g_auto(GStrv) sets = reader_strings(&in, "sets", BUNDLE_MAX_CHUNKS, HASH_LENGTH);
    g_auto(GStrv) hashes = reader_strings(&in, "hashes", BUNDLE_MAX_CHUNKS, HASH_LENGTH);
    struct job_id id;

    if (g_strv_length(sets) != g_strv_length(hashes))
        reader_reject(&in, "sets", _("must have an entry for each of \"hashes\""));
    if (!reader_end(&in, UNKNOWN_REFUSED) || !job_id_parse(call->parameter, &id, error))
        return false;
    g_autoptr(json_t) set_list = json_from_strings(sets);
    g_autoptr(json_t) hash_list = json_from_strings(hashes);
    g_autoptr(GPtrArray) chunks =
        results_chunks(call->store, &call->caller, id, set_list, hash_list, error);

    return reply_chunks(call, chunks);
}
