/* Whatever an operator changes is an action, unless it is named here as everyday work. So a
 * new route is recorded without anyone thinking of it. */
#include "metasched/api/audit.h"

#include "common/log.h"
#include "common/units.h"
#include "metasched/api/gate.h"
#include "metasched/api/refusals.h"
#include "metasched/api/routes.h"
#include "metasched/store/audit.h"
#include "security/outside.h"
#include "security/redaction.h"

enum { REQUEST_MAX_BYTES = 128 * 1024, PARAMETER_MAX_BYTES = 200 };

/* These submit the caller's own jobs and files. */
static const char *const everyday[] = {"/v1/jobs", "/v1/chunks", "/v1/filesets", NULL};

static char *describe_credential(const struct credential *credential)
{
    return credential->kind == CREDENTIAL_NONE
               ? NULL
               : g_strdup_printf("%s %.16s", credential_name(credential), credential->fingerprint);
}

/* Whoever shows no credential has not tried to sign in. */
static const char *find_cause(const struct call *call)
{
    if (call->refusal || !call->failure)
        return call->refusal;
    const enum error_code code = error_code(call->failure);

    return code == ERR_INVITATION_REFUSED ||
                   (code == ERR_UNAUTHENTICATED && call->credential.kind != CREDENTIAL_NONE)
               ? call->failure->message
               : NULL;
}

void audit_reply(const struct call *call)
{
    const char *cause = find_cause(call);

    if (!cause)
        return;
    const char *name = call->certificate ? call->certificate->subject.name : call->caller.name;
    g_autofree char *actor = call->chain ? chain_subject(call->chain) : g_strdup(name);
    g_autofree char *action = g_strjoin(" ", call->route->method, call->route->path, NULL);
    g_autofree char *credential = describe_credential(&call->credential);

    refusals_note(call->centre->refusals, &(struct refusal){*actor ? actor : NULL, credential,
                                                            call->address, action, cause});
}

static bool is_action(const struct call *call)
{
    const struct route *route = call->route;

    return call->caller.is_operator && route_changes(route) &&
           !(g_str_equal(route->method, "POST") && g_strv_contains(everyday, route->path));
}

/* Such as "POST /v1/users/alice/revoke". */
static char *describe_action(const struct call *call)
{
    const char *path = call->route->path;

    if (!call->parameter)
        return g_strjoin(" ", call->route->method, path, NULL);
    g_autofree char *parameter = text_abridge(call->parameter, PARAMETER_MAX_BYTES);

    return g_strdup_printf("%s %.*s%s%s", call->route->method, (int)strcspn(path, "{"), path,
                           parameter, strchr(path, '}') + 1);
}

/* The body and the query as one object, or NULL if they are empty. */
static json_t *describe_request(struct call *call)
{
    g_autoptr(json_t) all = json_is_object(call->json) ? json_copy(call->json) : json_object();
    GHashTableIter iterator;
    void *name, *value;

    g_hash_table_iter_init(&iterator, call->query);
    while (g_hash_table_iter_next(&iterator, &name, &value))
        json_object_set_new(all, name, json_string(value));
    if (json_object_size(all) == 0)
        return NULL;
    /* A setting's name is in the path, and its value in the body. */
    const bool secret =
        g_str_has_prefix(call->route->path, "/v1/settings/") && name_is_secret(call->parameter);
    g_autoptr(json_t) shown = json_redact(all, &call->audit.withheld);

    if (!secret && json_dumpb(shown, NULL, 0, JSON_COMPACT) <= REQUEST_MAX_BYTES)
        return g_steal_pointer(&shown);
    call->audit.withheld = true;
    return json_pack("{s:s}", "body", "(withheld)");
}

static void add_job(json_t *numbers, const char *text)
{
    struct job_id id;

    if (text && job_id_parse(text, &id, NULL))
        json_array_append_new(numbers, json_integer(id.number));
}

static json_t *named_jobs(const struct call *call)
{
    const json_t *ids = json_object_get(call->json, "ids");
    json_t *numbers = json_array();

    if (!g_str_has_prefix(call->route->path, "/v1/jobs/"))
        return numbers;
    add_job(numbers, call->parameter);
    for (size_t i = 0; i < MIN(json_array_size(ids), CALL_MAX_IDS); i++)
        add_job(numbers, json_string_value(json_array_get(ids, i)));
    return numbers;
}

static bool begin(struct call *call, GError **error)
{
    g_autofree char *credential = describe_credential(&call->credential);
    g_autofree char *action = describe_action(call);
    g_autoptr(json_t) request = describe_request(call);
    g_autoptr(json_t) jobs = named_jobs(call);
    struct audit_action record = {call->caller.name, credential, call->address, action,
                                  request,           jobs};

    if (g_str_has_prefix(call->route->path, "/v1/reservations/{id}"))
        parse_integer(call->parameter, 1, INT64_MAX, &record.reservation, NULL);
    return audit_begin(call->store, &record, &call->audit.record, error);
}

static void end(const struct call *call, const GError *failure)
{
    g_autoptr(GError) trouble = NULL;

    if (!audit_end(call->store, call->audit.record, failure, call->audit.withheld, &trouble))
        log_warning(NULL, NULL,
                    "the audit log lacks the outcome of record %" G_GINT64_FORMAT ": %s",
                    call->audit.record, trouble->message);
}

bool audit_handle(struct call *call, GError **error)
{
    if (!call->audit.record && is_action(call) && !begin(call, error))
        return false;
    const bool handled = call->route->handle(call, error);

    /* One that lost the database may have committed, and one that is parked runs again. */
    if (call->audit.record && (handled ? call->reply != NULL : !error_is_transient(*error)))
        end(call, handled ? NULL : *error);
    return handled;
}
