/* What a user has at the centre, and making it less. */
#include "metasched/api/handlers.h"
#include "metasched/api/waiting.h"
#include "metasched/store/allowance.h"
#include "metasched/store/expiry.h"
#include "metasched/store/jobs.h"
#include "metasched/store/live_settings.h"
#include "metasched/store/members.h"

bool show_limits(struct call *call, GError **error)
{
    const char *name = query_text(call, "user");
    struct member user = call->caller;
    struct tunables settings;
    struct allowance allowance;

    if (name && !user.is_operator && !g_str_equal(name, user.name))
        return fail(error, ERR_FORBIDDEN, _("only operators may see other users' limits"));
    if ((name && !member_find(call->store, MEMBER_USER, name, &user, error)) ||
        !live_settings_load(call->store, &settings, error) ||
        !allowance_load(call->store, &user, &settings, &allowance, error))
        return false;
    json_t *limits = allowance_to_json(&allowance);

    json_object_set_new(limits, "results_kept_s", json_integer(settings.retention.results_s));
    return reply(call, limits);
}

bool discard_jobs(struct call *call, GError **error)
{
    struct reader in = reader_begin(call->json, error);
    g_autoptr(GArray) ids = read_job_ids(&in);
    g_autoptr(json_t) outcome = reader_end(&in, UNKNOWN_REFUSED)
                                    ? jobs_discard(call->store, &call->caller, ids, error)
                                    : NULL;
    json_t *jobs =
        outcome ? explain_jobs(call->store, jobs_get(call->store, &call->caller, ids, error), error)
                : NULL;

    return json_object_set_new(outcome, "jobs", jobs) == 0 &&
           reply(call, g_steal_pointer(&outcome));
}
