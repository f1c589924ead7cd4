/* Replies, parking and query parameters. A parameter that is absent leaves its value alone. */
#include "metasched/api/call.h"

#include "common/units.h"
#include "metasched/api/errands.h"

#include <microhttpd.h>

#ifdef GRIDSPAN_TCMALLOC
#include <gperftools/malloc_extension_c.h>
#endif

enum { LARGE_JSON_BYTES = 4 << 20 };

struct call *call_new(const struct centre *centre, struct MHD_Connection *connection)
{
    struct call *call = g_new0(struct call, 1);

    call->centre = centre;
    call->connection = connection;
    call->query = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    call->body = g_byte_array_new();
    call->reply_status = MHD_HTTP_OK;
    call->reply_headers = g_ptr_array_new_with_free_func(g_free);
    return call;
}

static void give_memory_back(void)
{
#ifdef GRIDSPAN_TCMALLOC
    MallocExtension_ReleaseFreeMemory();
#endif
}

void call_free(struct call *call)
{
    const bool was_large = call->json && call->body->len > LARGE_JSON_BYTES;

    g_free(call->parameter);
    g_free(call->refusal);
    g_free(call->credential.heritage.certificate);
    g_clear_pointer(&call->errand, errand_free);
    g_hash_table_unref(call->query);
    g_ptr_array_unref(call->reply_headers);
    g_byte_array_unref(call->body);
    json_decref(call->json);
    json_decref(call->memo);
    g_bytes_unref(call->reply);
    g_clear_error(&call->failure);
    g_free(call);

    /* Parsed, it took ten times its size, which the allocator would keep for good. */
    if (was_large)
        give_memory_back();
}

bool reply(struct call *call, json_t *json)
{
    if (!json)
        return false;
    call->reply = json_to_bytes(json);
    call->reply_type = "application/json";
    json_decref(json);
    return true;
}

bool reply_field(struct call *call, const char *field, json_t *json)
{
    return json && reply(call, json_pack("{s:o}", field, json));
}

bool reply_done(struct call *call)
{
    return reply(call, json_object());
}

void reply_header(struct call *call, const char *name, const char *value)
{
    g_ptr_array_add(call->reply_headers, g_strdup(name));
    g_ptr_array_add(call->reply_headers, g_strdup(value));
}

const char *request_header(const struct call *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

bool call_park(struct call *call, enum topic_kind kind, int64_t id, int64_t wait_ms)
{
    call->topic = topic_of(kind, id);
    call->wait_until = call->arrived + wait_ms * G_TIME_SPAN_MILLISECOND;
    return g_get_monotonic_time() < call->wait_until;
}

const char *query_text(const struct call *call, const char *name)
{
    return g_hash_table_lookup(call->query, name);
}

bool query_int(const struct call *call, const char *name, int64_t min, int64_t max, int64_t *value,
               GError **error)
{
    if (!query_text(call, name) || parse_integer(query_text(call, name), min, max, value, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

bool query_time(const struct call *call, const char *name, int64_t *time, GError **error)
{
    if (!query_text(call, name) || parse_time(query_text(call, name), time, error))
        return true;
    g_prefix_error(error, "%s: ", name);
    return false;
}

bool query_states(const struct call *call, unsigned *states, GError **error)
{
    const char *list = query_text(call, "state");
    g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);

    if (names[0])
        *states = 0;
    for (char **name = names; *name; name++) {
        const int state = enum_from_name(job_state_names, *name);

        if (state < 0) {
            g_autofree char *choices = g_strjoinv(", ", (char **)job_state_names);

            error_set(error, ERR_INVALID_INPUT, _("\"%.100s\" is not a job's state"), *name);
            error_hint(error, _("The states are: %s."), choices);
            return false;
        }
        *states |= 1U << state;
    }
    return true;
}

bool query_bool(const struct call *call, const char *name, bool *value, GError **error)
{
    static const char *const words[] = {"false", "true", "0", "1", NULL};
    const int word = enum_from_name(words, query_text(call, name));

    if (word >= 0)
        *value = word % 2;
    return word >= 0 || !query_text(call, name) ||
           fail(error, ERR_INVALID_INPUT, _("\"%s\" must be true or false"), name);
}

GArray *read_job_ids(struct reader *in)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(struct job_id));
    g_auto(GStrv) texts = reader_strings(in, "ids", CALL_MAX_IDS, JOB_ID_SIZE);
    struct job_id id;

    reader_require(in, "ids");
    for (char **text = texts; *text; text++)
        if (job_id_parse(*text, &id, NULL))
            g_array_append_val(ids, id);
        else
            reader_reject(in, "ids", _("holds \"%s\", which is not a job id"), *text);
    return ids;
}
