/* Sends an action page by page. */
#include "cli/compat/control.h"

#include "cli/query.h"

static json_t *state_list(unsigned states)
{
    json_t *names = states ? json_array() : NULL;

    for (enum job_state state = 0; job_state_names[state]; state++)
        if (states & 1U << state)
            json_array_append_new(names, json_string(job_state_names[state]));
    return names;
}

json_t *control_act(struct client *client, const char *action, const json_t *ids, unsigned states,
                    GError **error)
{
    g_autofree char *path = route("jobs", action, NULL);
    g_autoptr(json_t) refused = json_array();

    for (size_t start = 0; start < json_array_size(ids); start += IDS_PER_REQUEST) {
        g_autoptr(json_t) reply = client_send(
            client, "POST", path,
            json_pack("{so so*}", "ids", query_id_page(ids, start), "states", state_list(states)),
            g_str_equal(action, "requeue") ? REPEAT_UNSAFE : REPEAT_SAFE, error);

        if (!reply)
            return NULL;
        json_array_extend(refused, json_object_get(reply, "refused"));
    }
    return g_steal_pointer(&refused);
}

bool control_refusal_is(const json_t *refusal, enum error_code code)
{
    g_autoptr(GError) error = NULL;

    error_from_json(&error, refusal);
    return error_code(error) == code;
}

const char *control_refusal_text(const json_t *refusal)
{
    return control_refusal_is(refusal, ERR_NOT_FOUND)
               ? "Invalid job id specified"
               : json_get_text(json_object_get(refusal, "error"), "message");
}
