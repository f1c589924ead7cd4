/* Whether the centre serves, who leads, what is unhealthy, and how a recovery went. */
#include "metasched/api/handlers.h"
#include "metasched/api/waiting.h"
#include "metasched/store/notifications.h"
#include "metasched/store/recovery.h"
#include "metasched/store/services.h"

enum { PAGE_MAX_RUNS = 5000 };

bool show_health(struct call *call, G_GNUC_UNUSED GError **error)
{
    return reply(call, json_pack("{s:b}", "alive", true));
}

/* Jobs are accepted without a scheduler, so its absence is no reason to turn callers away. */
bool show_readiness(struct call *call, GError **error)
{
    bool scheduled;

    return leader_exists(call->store, &scheduled, error) &&
           reply(call, json_pack("{s:b}", "ready", true));
}

/* Takes `message`. */
static void add_problem(json_t *problems, const char *kind, const char *name, json_t *message)
{
    json_array_append_new(
        problems, json_pack("{s:s, s:s?, s:o}", "kind", kind, "name", name, "message", message));
}

/* Returns the leader's name, or NULL. */
static const char *judge_services(const json_t *services, json_t *problems)
{
    const char *leader = NULL;

    for (size_t i = 0; i < json_array_size(services); i++) {
        const json_t *service = json_array_get(services, i);
        const char *name = json_get_text(service, "name");

        if (g_str_equal(json_get_text(service, "state"), "leading"))
            leader = name;
        if (g_str_equal(json_get_text(service, "state"), "silent"))
            add_problem(problems, json_get_text(service, "kind"), name,
                        json_sprintf(_("%s has died or is frozen"), name));
    }
    if (!leader)
        add_problem(problems, "scheduler", NULL,
                    json_string(_("no scheduler leads, so no job is started")));
    return leader;
}

/* Returns how many there are in each state. */
static json_t *judge_sites(const GPtrArray *sites, json_t *problems)
{
    json_t *counts = json_object();

    for (size_t i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        const char *state = site_state_names[site->state];

        json_object_set_new(counts, state, json_integer(json_get_int(counts, state) + 1));
        if (site->state != SITE_UP && site->state != SITE_DRAINING)
            add_problem(problems, "site", site->name,
                        json_sprintf(_("site %s is %s: %s"), site->name, state, site->reason));
    }
    return counts;
}

bool show_status(struct call *call, GError **error)
{
    struct tunables settings;
    g_autoptr(GPtrArray) sites = sites_now(call->store, NULL, FLEET_CAPACITY, &settings, error);
    g_autoptr(json_t) services = sites ? services_list(call->store, error) : NULL;
    g_autoptr(json_t) database = services ? database_describe(call->store, error) : NULL;
    g_autoptr(json_t) recovery = database ? recovery_describe(call->store, error) : NULL;
    g_autoptr(json_t) mail = recovery ? notifications_mail_trouble(call->store, error) : NULL;
    g_autoptr(json_t) problems = json_array();

    if (!mail)
        return false;
    if (json_is_object(mail))
        add_problem(problems, "mail", NULL,
                    json_sprintf(_("no mail is being sent: %s"), json_get_text(mail, "error")));
    if (json_is_null(json_object_get(recovery, "compared_at")))
        add_problem(problems, "recovery", NULL,
                    json_string(_("no job is started until every site has told what it ran; "
                                  "\"grid admin recovery\" names those that are awaited")));
    if (json_get_bool(database, "synchronous") && json_get_int(database, "replicas") == 0)
        add_problem(problems, "database", NULL,
                    json_string(_("the database has no replica, and every commit waits for one")));
    const char *leader = judge_services(services, problems);
    json_t *counts = judge_sites(sites, problems);

    return reply(call, json_pack("{s:b, s:s?, s:o, s:O, s:O, s:o, s:O}", "healthy",
                                 json_array_size(problems) == 0, "leader", leader, "urls",
                                 json_from_strings(call->centre->urls), "services", services,
                                 "database", database, "sites", counts, "problems", problems));
}

bool show_recovery(struct call *call, GError **error)
{
    int64_t limit = PAGE_MAX_RUNS;
    g_autoptr(json_t) recovery = query_int(call, "limit", 1, PAGE_MAX_RUNS, &limit, error)
                                     ? recovery_describe(call->store, error)
                                     : NULL;
    g_autoptr(json_t) runs =
        recovery ? recovery_runs(call->store, query_text(call, "after"), (int)limit, error) : NULL;

    return runs &&
           reply(call, json_pack("{s:O, s:O, s:s?}", "recovery", recovery, "runs", runs, "next",
                                 json_get_text(json_array_get(runs, (size_t)limit - 1), "token")));
}
