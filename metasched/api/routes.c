/* The table of routes. A route names the roles that may call it, and all others are refused. */
#include "metasched/api/routes.h"

#include "common/bundle.h"
#include "common/http.h"
#include "metasched/api/audit.h"
#include "metasched/api/gate.h"
#include "metasched/api/handlers.h"

enum { SMALL_BODY_BYTES = 256 * 1024 };

enum {
    PEOPLE = ROLE_USER | ROLE_OPERATOR,
    MEMBERS = PEOPLE | ROLE_SITE,
    ANYONE = MEMBERS | ROLE_NOBODY,
};

static const char *const list_query[] = {"all",    "state",   "user",    "name",  "site",
                                         "queue",  "account", "after",   "limit", "array",
                                         "search", "order",   "compact", NULL};
static const char *const file_query[] = {"path", "stream", NULL};
static const char *const notification_query[] = {"state", "user", "after", "limit", NULL};
static const char *const load_query[] = {"from", "to", "step_s", "site", NULL};
static const char *const output_query[] = {"attempt", "stdout", "stderr", "follow", "wait_s", NULL};
static const char *const results_query[] = {"state", "from", "to", NULL};
static const char *const page_query[] = {"all", "after", "limit", NULL};
static const char *const recovery_query[] = {"after", "limit", NULL};
static const char *const audit_query[] = {"kind", "outcome", "actor", "address", "search",
                                          "from", "to",      "after", "limit",   NULL};
static const char *const version_query[] = {"version", NULL};
static const char *const callback_query[] = {"code", "state", "error", NULL};
static const char *const user_query[] = {"user", NULL};
static const char *const usage_query[] = {"by",   "from",    "to",   "zone",
                                          "user", "account", "site", NULL};
static const char *const price_query[] = {"account", "site", NULL};
static const char *const wait_query[] = {"wait_s", NULL};
static const char *const timeline_query[] = {"from", "step_s", "steps", NULL};

/* A fixed path stands before a pattern that would match it too. */
static const struct route routes[] = {
    {"GET", "/v1/authority", get_authority, ANYONE},
    {"POST", "/v1/enrol", enrol, ANYONE, BODY_JSON},
    {"POST", "/v1/renew", renew, MEMBERS, BODY_JSON},
    {"GET", "/v1/whoami", whoami, MEMBERS},
    {"GET", "/v1/limits", show_limits, PEOPLE, BODY_NONE, user_query},

    {"POST", "/v1/sign-in-links", add_link, PEOPLE},
    {"POST", "/v1/session", begin_session, ANYONE, BODY_JSON},
    {"DELETE", "/v1/session", end_session, PEOPLE},
    {"DELETE", "/v1/sessions", end_all_sessions, PEOPLE},
    {"GET", "/v1/tokens", list_tokens, PEOPLE, BODY_NONE, user_query},
    {"POST", "/v1/tokens", add_token, PEOPLE, BODY_JSON},
    {"DELETE", "/v1/tokens/{name}", remove_token, PEOPLE, BODY_NONE, user_query},
    {"GET", "/v1/authorities", list_authorities, ROLE_OPERATOR},
    {"POST", "/v1/authorities", put_authority, ROLE_OPERATOR, BODY_LARGE_JSON},
    {"PUT", "/v1/authorities/{name}", put_authority, ROLE_OPERATOR, BODY_LARGE_JSON},
    {"DELETE", "/v1/authorities/{name}", remove_authority, ROLE_OPERATOR},
    {"POST", "/v1/authorities/{name}/crls", put_crls, ROLE_OPERATOR, BODY_LARGE_JSON},
    {"GET", "/v1/providers", list_providers, ANYONE},
    {"POST", "/v1/providers", add_provider, ROLE_OPERATOR, BODY_JSON},
    {"GET", "/v1/providers/{name}", show_provider, ROLE_OPERATOR},
    {"PATCH", "/v1/providers/{name}", change_provider, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/providers/{name}", remove_provider, ROLE_OPERATOR},
    {"GET", "/v1/providers/{name}/sign-in", begin_browser_sign_in, ANYONE},
    {"GET", "/v1/providers/{name}/callback", finish_browser_sign_in, ANYONE, BODY_NONE,
     callback_query},
    {"POST", "/v1/providers/{name}/device", begin_device_sign_in, ANYONE},
    {"POST", "/v1/providers/{name}/token", finish_device_sign_in, ANYONE, BODY_JSON},
    {"GET", "/v1/identities", list_identities, ROLE_OPERATOR},
    {"POST", "/v1/identities", add_identity, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/identities/{id}", remove_identity, ROLE_OPERATOR},

    {"GET", "/v1/jobs", list_jobs, PEOPLE, BODY_NONE, list_query},
    {"POST", "/v1/jobs", expand_and_submit_jobs, PEOPLE, BODY_LARGE_JSON},
    {"POST", "/v1/jobs/wait", wait_for_jobs, PEOPLE, BODY_JSON},
    {"POST", "/v1/jobs/cancel", cancel_jobs, PEOPLE, BODY_JSON},
    {"POST", "/v1/jobs/hold", hold_jobs, PEOPLE, BODY_JSON},
    {"POST", "/v1/jobs/release", release_jobs, PEOPLE, BODY_JSON},
    {"POST", "/v1/jobs/requeue", requeue_jobs, PEOPLE, BODY_JSON},
    {"POST", "/v1/jobs/discard", discard_jobs, PEOPLE, BODY_JSON},
    {"GET", "/v1/jobs/{id}", show_job, PEOPLE},
    {"PATCH", "/v1/jobs/{id}", modify_job, PEOPLE, BODY_JSON},
    {"POST", "/v1/jobs/{id}/signal", signal_job, PEOPLE, BODY_JSON},
    {"POST", "/v1/jobs/{id}/migrate", migrate_job, PEOPLE, BODY_JSON},
    {"GET", "/v1/jobs/{id}/why", explain_job, PEOPLE},
    {"GET", "/v1/jobs/{id}/output", read_output, PEOPLE, BODY_NONE, output_query},
    {"GET", "/v1/jobs/{id}/results", list_results, PEOPLE, BODY_NONE, results_query},
    {"POST", "/v1/jobs/{id}/chunks", get_result_chunks, PEOPLE, BODY_LARGE_JSON},
    {"GET", "/v1/jobs/{id}/file", download_result, PEOPLE, BODY_NONE, file_query},
    {"POST", "/v1/scripts/inspect", inspect_script, PEOPLE, BODY_LARGE_JSON},

    {"GET", "/v1/reservations", list_reservations, PEOPLE, BODY_NONE, page_query},
    {"POST", "/v1/reservations", add_reservation, PEOPLE, BODY_JSON},
    {"GET", "/v1/reservations/{id}", show_reservation, PEOPLE, BODY_NONE, wait_query},
    {"PATCH", "/v1/reservations/{id}", change_reservation, PEOPLE, BODY_JSON},
    {"DELETE", "/v1/reservations/{id}", remove_reservation, PEOPLE},
    {"GET", "/v1/timeline", show_timeline, PEOPLE, BODY_NONE, timeline_query},

    {"GET", "/v1/destinations", list_destinations, PEOPLE},
    {"POST", "/v1/destinations", add_destination, PEOPLE, BODY_JSON},
    {"DELETE", "/v1/destinations/{name}", remove_destination, PEOPLE},
    {"POST", "/v1/destinations/{name}/test", test_destination, PEOPLE},
    {"GET", "/v1/notifications", list_notifications, PEOPLE, BODY_NONE, notification_query},

    {"POST", "/v1/chunks", put_chunks, MEMBERS, BODY_BUNDLE},
    {"POST", "/v1/filesets", put_file_set, MEMBERS, BODY_LARGE_JSON},
    {"GET", "/v1/filesets/{id}", get_file_set, MEMBERS},
    {"POST", "/v1/filesets/{id}/chunks", get_chunks, MEMBERS, BODY_LARGE_JSON},

    {"GET", "/v1/load", show_load, PEOPLE, BODY_NONE, load_query},
    {"GET", "/v1/sites", list_sites, PEOPLE},
    {"POST", "/v1/sites", add_site, ROLE_OPERATOR, BODY_JSON},
    {"GET", "/v1/sites/{name}", show_site, PEOPLE},
    {"PATCH", "/v1/sites/{name}", change_site, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/sites/{name}", remove_site, ROLE_OPERATOR},
    {"POST", "/v1/sites/{name}/invite", invite_site, ROLE_OPERATOR},
    {"POST", "/v1/sites/{name}/revoke", revoke_site, ROLE_OPERATOR},
    {"POST", "/v1/sites/{name}/drain", drain_site, ROLE_OPERATOR},
    {"POST", "/v1/sites/{name}/resume", resume_site, ROLE_OPERATOR},
    {"POST", "/v1/sites/{name}/abandon", abandon_site, ROLE_OPERATOR},

    {"GET", "/v1/users", list_users, ROLE_OPERATOR},
    {"POST", "/v1/users", add_user, ROLE_OPERATOR, BODY_JSON},
    {"PATCH", "/v1/users/{name}", change_user, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/users/{name}", remove_user, ROLE_OPERATOR},
    {"POST", "/v1/users/{name}/invite", invite_user, ROLE_OPERATOR},
    {"POST", "/v1/users/{name}/revoke", revoke_user, ROLE_OPERATOR},

    {"GET", "/v1/accounts", list_accounts, ROLE_OPERATOR},
    {"POST", "/v1/accounts", add_account, ROLE_OPERATOR, BODY_JSON},
    {"PATCH", "/v1/accounts/{name}", change_account, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/accounts/{name}", remove_account, ROLE_OPERATOR},
    {"GET", "/v1/queues", list_queues, PEOPLE},
    {"POST", "/v1/queues", add_queue, ROLE_OPERATOR, BODY_JSON},
    {"PATCH", "/v1/queues/{name}", change_queue, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/queues/{name}", remove_queue, ROLE_OPERATOR},
    {"GET", "/v1/licences", list_licences, PEOPLE},
    {"POST", "/v1/licences", add_licence, ROLE_OPERATOR, BODY_JSON},
    {"PATCH", "/v1/licences/{name}", change_licence, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/licences/{name}", remove_licence, ROLE_OPERATOR},
    {"GET", "/v1/shares", show_shares, PEOPLE},

    {"GET", "/v1/usage", show_usage, PEOPLE, BODY_NONE, usage_query},
    {"GET", "/v1/budgets", list_budgets, PEOPLE},
    {"GET", "/v1/prices", list_prices, PEOPLE},
    {"PUT", "/v1/prices", set_price, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/prices", remove_price, ROLE_OPERATOR, BODY_NONE, price_query},
    {"GET", "/v1/value", show_value, ROLE_OPERATOR},
    {"PUT", "/v1/value/criteria", set_criteria, ROLE_OPERATOR, BODY_JSON},
    {"PUT", "/v1/value/scores", import_scores, ROLE_OPERATOR, BODY_LARGE_JSON},

    {"GET", "/v1/applications", list_applications, PEOPLE},
    {"POST", "/v1/applications", add_application, ROLE_OPERATOR, BODY_JSON},
    {"GET", "/v1/applications/{name}", show_application, PEOPLE, BODY_NONE, version_query},
    {"PATCH", "/v1/applications/{name}", change_application, ROLE_OPERATOR, BODY_JSON},
    {"DELETE", "/v1/applications/{name}", remove_application, ROLE_OPERATOR, BODY_NONE,
     version_query},
    {"POST", "/v1/applications/{name}/check", check_application, PEOPLE, BODY_LARGE_JSON},

    {"GET", "/v1/health", show_health, ANYONE},
    {"GET", "/v1/ready", show_readiness, ANYONE},
    {"GET", "/v1/metrics", show_metrics, ROLE_OPERATOR},
    {"GET", "/v1/audit", list_audit, ROLE_OPERATOR, BODY_NONE, audit_query},
    {"GET", "/v1/status", show_status, ROLE_OPERATOR},
    {"GET", "/v1/recovery", show_recovery, ROLE_OPERATOR, BODY_NONE, recovery_query},
    {"GET", "/v1/settings", list_settings, ROLE_OPERATOR},
    {"GET", "/v1/settings/{name}", get_setting, ROLE_OPERATOR},
    {"PUT", "/v1/settings/{name}", set_setting, ROLE_OPERATOR, BODY_JSON},

    {"POST", "/v1/gateway/hello", gateway_hello, ROLE_SITE, BODY_JSON},
    {"POST", "/v1/gateway/orders", gateway_orders, ROLE_SITE, BODY_JSON},
    {"POST", "/v1/gateway/report", gateway_report, ROLE_SITE, BODY_LARGE_JSON},
    {"POST", "/v1/gateway/output", gateway_output, ROLE_SITE, BODY_LARGE_JSON},
    {"POST", "/v1/gateway/history", gateway_history, ROLE_SITE, BODY_LARGE_JSON},
    {"POST", "/v1/gateway/leave", gateway_leave, ROLE_SITE},

    {"GET", "/", get_portal, ANYONE},
    {"GET", "/portal/{name}", get_portal_file, ANYONE},
    {"GET", "/portal/pages/{name}", get_portal_page, ANYONE},
};

/* `parameter` gets the part of `path` that stands for the pattern's {...}, still escaped. */
static bool matches(const char *pattern, const char *path, char **parameter)
{
    const size_t fixed = strcspn(pattern, "{");

    if (!pattern[fixed])
        return g_str_equal(pattern, path);
    if (strncmp(pattern, path, fixed) != 0)
        return false;
    const size_t length = strcspn(path + fixed, "/");

    if (length == 0 || !g_str_equal(strchr(pattern, '}') + 1, path + fixed + length))
        return false;
    *parameter = g_strndup(path + fixed, length);
    return true;
}

static bool refuse_method(struct call *call, const char *method, const char *pattern,
                          GError **error)
{
    g_autoptr(GString) allowed = g_string_new(NULL);

    for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++)
        if (g_str_equal(route->path, pattern))
            g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "",
                                   g_str_equal(route->method, "GET") ? "GET, HEAD" : route->method);
    reply_header(call, "Allow", allowed->str);
    return fail(error, ERR_WRONG_METHOD, _("%s does not take %.20s"), pattern, method);
}

bool route_match(struct call *call, const char *method, const char *path, GError **error)
{
    /* The server leaves the body out of its reply to a HEAD. */
    const char *wanted = g_str_equal(method, "HEAD") ? "GET" : method;
    const char *known = NULL;

    for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        g_autofree char *parameter = NULL;

        if ((known && !g_str_equal(known, route->path)) || !matches(route->path, path, &parameter))
            continue;
        known = route->path;
        if (!g_str_equal(route->method, wanted))
            continue;
        call->route = route;
        call->parameter = g_uri_unescape_string(parameter, NULL);
        return !parameter || (call->parameter && g_utf8_validate(call->parameter, -1, NULL)) ||
               fail(error, ERR_INVALID_INPUT, _("the path is not escaped UTF-8"));
    }
    if (known)
        return refuse_method(call, method, known, error);
    return fail(error, ERR_NOT_FOUND, _("there is no route \"%.200s\""), path);
}

size_t route_body_limit(const struct route *route)
{
    if (route->body == BODY_BUNDLE)
        return BUNDLE_MAX_BYTES;
    return route->body == BODY_LARGE_JSON ? HTTP_MAX_BODY : SMALL_BODY_BYTES;
}

bool route_changes(const struct route *route)
{
    static const handler readers[] = {wait_for_jobs, get_result_chunks, get_chunks,
                                      check_application, inspect_script};

    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (route->handle == readers[i])
            return false;
    return !g_str_equal(route->method, "GET");
}

bool route_needs_store(const struct route *route)
{
    return route->handle != show_health;
}

static bool check_query(const struct call *call, GError **error)
{
    GHashTableIter iterator;
    void *name;

    if (call->route->query == callback_query) /* providers add parameters of their own */
        return true;
    g_hash_table_iter_init(&iterator, call->query);
    while (g_hash_table_iter_next(&iterator, &name, NULL))
        if (!call->route->query || !g_strv_contains(call->route->query, name))
            return fail(error, ERR_INVALID_INPUT, _("unknown query parameter \"%.100s\""),
                        (const char *)name);
    return true;
}

static bool read_body(struct call *call, GError **error)
{
    if (call->route->body == BODY_BUNDLE)
        return true;
    call->json = call->body->len ? json_parse((char *)call->body->data, call->body->len, error)
                                 : json_object();
    if (!call->json || call->route->body != BODY_NONE || call->route->roles == ROLE_SITE)
        return call->json != NULL;
    struct reader in = reader_begin(call->json, error);

    return reader_end(&in, UNKNOWN_REFUSED);
}

bool route_run(struct call *call, GError **error)
{
    return gate_admit(call, error) &&
           (call->runs > 0 || (check_query(call, error) && read_body(call, error))) &&
           audit_handle(call, error);
}

json_t *routes_describe(void)
{
    json_t *list = json_array();

    for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        json_t *roles = json_array();

        for (enum role role = ROLE_NOBODY; role <= ROLE_SITE; role <<= 1)
            if (route->roles & role)
                json_array_append_new(roles, json_string(role_name(role)));
        json_array_append_new(list, json_pack("{s:s, s:s, s:o, s:o}", "method", route->method,
                                              "path", route->path, "roles", roles, "query",
                                              json_from_strings((char *const *)route->query)));
    }
    return list;
}
