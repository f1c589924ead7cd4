/* Jobs of one shape wait for one reason, which is found once. */
#include "metasched/api/waiting.h"

#include "common/job.h"
#include "info-service/enclave.h"
#include "info-service/prospects.h"
#include "metasched/api/licence_terms.h"
#include "metasched/store/allowance.h"
#include "metasched/store/licences.h"
#include "metasched/store/money.h"
#include "metasched/store/obstacle.h"
#include "metasched/store/outlook.h"
#include "metasched/store/services.h"
#include "metasched/store/transitions.h"

#define SEE_WHY N_("; \"grid why\" says more")
#define STORAGE_FULL N_("its user's storage at the centre is full; \"grid why\" says more")

GPtrArray *sites_now(struct store *store, const json_t *ids, enum fleet_detail detail,
                     struct tunables *settings, GError **error)
{
    return live_settings_load(store, settings, error)
               ? fleet_load(store, ids, detail, settings->site_timeout_s, error)
               : NULL;
}

/* NULL if the reservation's window is open. */
static char *explain_closed(const GPtrArray *enclaves, int64_t reservation)
{
    int64_t opening = INT64_MAX;

    for (size_t i = 0; i < enclaves->len; i++)
        opening = MIN(opening, ((struct site *)enclaves->pdata[i])->part->start);
    if (enclaves->len == 0)
        return g_strdup_printf(_("reservation %ld has no room; \"grid reservations %ld\" says why"),
                               (long)reservation, (long)reservation);
    if (opening <= time_now())
        return NULL;
    g_autofree char *wait = format_duration((opening - time_now() + 999) / 1000);

    return g_strdup_printf(_("reservation %ld opens in %s"), (long)reservation, wait);
}

static json_t *find_reason(const GPtrArray *sites, const json_t *licences, bool scheduled,
                           const json_t *job)
{
    g_autoptr(json_t) steered = json_copy(json_object_get(job, "request"));
    auto_request request;

    json_object_update(steered, json_object_get(job, "course"));
    request_from_json(steered, UNKNOWN_IGNORED, &request, NULL);
    request_exclude(&request, json_object_get(job, "refused_by"));
    licence_terms_narrow(licences, sites, &request);
    request.user = json_get_text(job, "user");
    request.account = json_get_text(job, "account");
    request.queue = json_get_text(job, "queue");
    g_autoptr(GPtrArray) places = places_for(sites, &request);
    g_autofree char *obstacle =
        request.reservation ? explain_closed(places, request.reservation) : NULL;

    if (!obstacle)
        obstacle = prospects_obstacle(places, &request);
    if (!obstacle)
        obstacle = scheduled ? licence_terms_shortage(licences, &request)
                             : g_strdup(_("no scheduler is running"));
    if (!obstacle)
        obstacle = g_strconcat(_("it waits for its turn"), _(SEE_WHY), NULL);
    return json_from_text(obstacle);
}

json_t *reason_beside_forecast(const json_t *job)
{
    const char *reason = json_get_text(job, "reason");

    return reason && g_str_has_suffix(reason, _(SEE_WHY))
               ? json_stringn(reason, strlen(reason) - strlen(_(SEE_WHY)))
               : json_from_text(reason);
}

static bool any_asks(const json_t *jobs, const char *field)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *asked =
            json_object_get(json_object_get(json_array_get(jobs, i), "request"), field);

        if (json_is_string(asked) || json_object_size(asked) > 0)
            return true;
    }
    return false;
}

static bool explain_pending(struct store *store, const json_t *pending, GError **error)
{
    const struct outlook *outlook = outlook_get(
        store, any_asks(pending, "reservation") ? OUTLOOK_ENCLAVES : OUTLOOK_PLAIN, error);

    if (!outlook)
        return false;
    g_autoptr(json_t) licences =
        any_asks(pending, "licences") ? licences_in_use(store, error) : json_array();
    g_autoptr(json_t) full_users = licences ? full_users_load(store, error) : NULL;
    g_autoptr(json_t) exhausted = full_users ? exhausted_accounts_load(store, error) : NULL;
    g_autoptr(json_t) by_shape = json_object();
    bool scheduled;

    if (!exhausted || !leader_exists(store, &scheduled, error))
        return false;
    for (size_t i = 0; i < json_array_size(pending); i++) {
        json_t *job = json_array_get(pending, i);
        g_autoptr(json_t) shape = json_pack(
            "[O, O, O, O, O, O]", json_object_get(job, "request"), json_object_get(job, "course"),
            json_object_get(job, "user"), json_object_get(job, "account"),
            json_object_get(job, "queue"), json_object_get(job, "refused_by"));
        g_autofree char *key = json_dumps(shape, JSON_COMPACT);

        const char *budget = json_get_text(exhausted, json_get_text(job, "account"));

        if (budget && !json_object_get(by_shape, key))
            json_object_set_new(by_shape, key,
                                json_sprintf(_("the budget of account \"%s\" is used up"), budget));
        if (!json_object_get(by_shape, key))
            json_object_set_new(by_shape, key,
                                json_object_get(full_users, json_get_text(job, "user"))
                                    ? json_string(_(STORAGE_FULL))
                                    : find_reason(outlook->sites, licences, scheduled, job));
        json_object_set(job, "reason", json_object_get(by_shape, key));
    }
    return true;
}

/* What keeps a job from the scheduler: a parent, or its array's limit. NULL if neither does. */
static char *explain_gate(const json_t *job)
{
    const json_t *throttle = json_object_get(job, "throttle");
    const struct tally tally = tally_from_json(json_object_get(throttle, "counts"));
    const long limit = json_get_int(throttle, "limit");

    if (json_is_object(json_object_get(job, "obstacle"))) {
        const struct obstacle obstacle = obstacle_from_json(json_object_get(job, "obstacle"));

        return obstacle_describe(&obstacle);
    }
    if (!limit || tally_between(&tally, JOB_DISPATCHED, JOB_SUSPENDED) < limit)
        return NULL;
    return g_strdup_printf(
        _("the array is at its limit of %ld at once; \"grid modify --array-limit\" changes it"),
        limit);
}

json_t *explain_jobs(struct store *store, json_t *jobs, GError **error)
{
    g_autoptr(json_t) all = jobs;
    g_autoptr(json_t) whole = json_array();
    g_autoptr(json_t) pending = json_array();

    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *job = json_array_get(all, i);
        const char *state = json_get_text(job, "state");

        if (!state)
            continue;
        g_autofree char *reason = explain_gate(job);

        json_array_append(whole, job);
        if (reason)
            json_object_set_new(job, "reason", json_from_text(reason));
        else if (g_str_equal(state, job_state_names[JOB_PENDING]))
            json_array_append(pending, job);
    }
    if (json_array_size(pending) > 0 && !explain_pending(store, pending, error))
        return NULL;
    for (size_t i = 0; i < json_array_size(whole); i++) {
        json_object_del(json_array_get(whole, i), "refused_by");
        json_object_del(json_array_get(whole, i), "course");
        json_object_del(json_array_get(whole, i), "throttle");
        json_object_del(json_array_get(whole, i), "obstacle");
    }
    return g_steal_pointer(&all);
}
